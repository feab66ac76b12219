#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/client.hpp"
#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend {

/// Waits until the job has ended, and returns an exit code that stands for its result.
Result<int> await_exit_code(Client& client, const JobId& job);

/// The parts in which bsub and sbatch differ. run_batch_command() does the rest.
struct BatchCommand {
  Result<ParsedArguments> (*parse)(const Arguments&, const std::string& place);
  /// Makes the job. It adds the options in the script's directives to the arguments, since they
  /// count for the command too.
  Result<Draft> (*draft)(ParsedArguments&, const Submitter&, Warnings&);
  /// Prints the new job's id in the scheduler's words.
  Result<> (*announce)(Client&, const JobId&, const ParsedArguments&);
  std::string_view wait_option;     ///< Makes the command wait, and exit as the job does.
  std::string_view refusal_suffix;  ///< Ends the message if the job is refused.
  /// If the command has such an option, it calls `test` in place of submitting the job.
  std::string_view test_option;
  Result<> (*test)(Client&, Draft, const Submitter&) = nullptr;
  Result<int> (*await)(Client&, const JobId&) = await_exit_code;
};

Result<int> run_batch_command(const BatchCommand& command, const Arguments& arguments);

/// What to do with a script whose directives are all for other schedulers.
enum class OtherDirectives : uint8_t { refuse, ignore };

/// The options in the script's lines that start with `prefix`, or nothing if it has no such line.
Result<std::optional<std::vector<Option>>> read_own_directives(const Script& script,
                                                               std::string_view prefix,
                                                               const OptionParser& parse,
                                                               OtherDirectives others,
                                                               Warnings& warnings);

/// Submits one job, and prints the server's warnings.
Result<JobId> submit_draft(Client& client, Draft draft, const Submitter& submitter);

}  // namespace drover::frontend
