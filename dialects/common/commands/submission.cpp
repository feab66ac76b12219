#include "dialects/common/commands/submission.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/text/terminal.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/registry.hpp"

namespace drover::frontend {

Result<int> run_batch_command(const BatchCommand& command, const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, command.parse(arguments, ""));
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Warnings warnings;
  Result<Draft> drafted = command.draft(words, submitter, warnings);
  // Warnings come before any error, since they may explain it.
  std::ranges::for_each(warnings, warn);
  DROVER_TRY(Draft draft, std::move(drafted));
  DROVER_TRY(Client client, connect());
  if (command.test != nullptr && words.has(command.test_option)) {
    return command.test(client, std::move(draft), submitter).map([] { return 0; });
  }
  const Result<JobId> job = submit_draft(client, std::move(draft), submitter);
  if (!job) {
    return fail(job.error().fault, "{}{}", job.error().message, command.refusal_suffix);
  }
  DROVER_CHECK(command.announce(client, *job, words));
  return words.has(command.wait_option) ? command.await(client, *job) : 0;
}

Result<std::optional<std::vector<Option>>> read_own_directives(const Script& script,
                                                               std::string_view prefix,
                                                               const OptionParser& parse,
                                                               OtherDirectives others,
                                                               Warnings& warnings) {
  DROVER_TRY(const auto directives, scan_directives(script, prefix, warnings));
  if (directives.empty()) {
    DROVER_CHECK(others == OtherDirectives::refuse ? refuse_other_directives(script) : Result<>{});
    return std::nullopt;
  }
  DROVER_TRY(std::vector<Option> options, options_of_directives(directives, parse, warnings));
  return options;
}

Result<JobId> submit_draft(Client& client, Draft draft, const Submitter& submitter) {
  SubmissionBuilder builder(submitter);
  DROVER_CHECK(builder.add(std::move(draft)));
  DROVER_TRY(const Submitted submitted, client.call<Submitted>(builder.take()));
  std::ranges::for_each(submitted.warnings, warn);
  return JobId{submitted.first};
}

Result<int> await_exit_code(Client& client, const JobId& job) {
  std::fflush(stdout);
  DROVER_CHECK(client.call<Done>(Await{{job}}));
  DROVER_TRY(const JobView ended, find_job(client, job));
  const Outcome& outcome = ended.status.outcome;
  if (ended.status.state == State::succeeded) {
    return 0;
  }
  if (outcome.reason != Reason::exited) {
    report(fmt::format("job {} {}", to_string(job), describe_end(ended.status)));
  }
  return std::max(outcome.exit_code.value_or(1), 1);
}

}  // namespace drover::frontend
