#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/connection/posix/daemons.hpp"
#include "client/options/job_options.hpp"
#include "client/text/table.hpp"

// The subcommands of `drover` for jobs and for the cluster as a whole. CommandLine parses the
// arguments into these structs.
namespace drover::frontend {

enum class Exit : uint8_t { success = 0, failure = 1, usage = 2, timed_out = 124 };
enum class Format : uint8_t { text, json };

inline constexpr auto kRightAligned = Table::Align::right;

struct SubmitArgs {
  std::vector<ChosenOption> choices;
  std::vector<std::string> operands;
  std::optional<std::vector<std::string>> after_dashes;
  std::optional<std::string> from;
  std::optional<std::string> each;
  std::optional<std::string> each_line;
  bool dry_run = false;
  bool offline = false;
  bool chain = false;
};

struct JobsArgs {
  JobSelection selection;
  bool reads_ids = false;  ///< More ids come on standard input.
  bool all = false;
  bool members = false;

  [[nodiscard]] bool selects_anything() const;
};

struct ListingArgs {
  std::optional<std::string> sort;
  std::optional<std::string> columns;
  bool only_ids = false;
};

struct WaitArgs {
  bool any = false;
  bool each = false;
  std::optional<Duration> timeout;
};

struct LogsArgs {
  bool follows = false;
  std::optional<size_t> tail;
};

/// Runs `command` on the selection, with the ids from standard input. If those were to be the only
/// ones and there are none, it does nothing, where an empty selection would mean all jobs.
Result<Exit> with_selection(const JobsArgs& args,
                            const std::function<Result<Exit>(const JobSelection&)>& command);

Result<Exit> up(const NodeSize& size, Format format);
Exit print_up(const ClusterUp& cluster, Format format);
Result<Exit> down(Format format);
Result<Exit> status(Format format);
Result<Exit> nodes(const std::vector<std::string>& names, bool lists_each, Format format);
Result<Exit> queues(Format format);
/// Makes the request for each of the nodes that `names` select.
Result<Exit> manage_nodes(ManageNode request, const std::vector<std::string>& names, Format format);

Result<Exit> submit(const SubmitArgs& args, Format format);
Result<Exit> run(const SubmitArgs& args, const NodeSize& size, Format format);

/// Runs an interactive job, and exits with the job's exit code.
Result<Exit> shell(const SubmitArgs& args);
/// Runs a shell or a command inside a job that is running.
Result<Exit> shell_in_job(const JobId& id, const SubmitArgs& args);
Result<Exit> jobs(JobSelection selection, const JobsArgs& args, const ListingArgs& listing,
                  Format format);
Result<Exit> steps(const JobId& id, Format format);
Result<Exit> why(const JobSelection& selection, Format format);
/// Cancels, holds, releases, requeues or boosts jobs.
Result<Exit> control(const Control& change, const JobSelection& selection, Format format);
Result<Exit> alter(const JobSelection& selection, const std::vector<ChosenOption>& choices,
                   Format format);
Result<Exit> retry(const JobSelection& selection, const std::vector<ChosenOption>& choices,
                   bool holds, Format format);
Result<Exit> resubmit(const JobRange& range, const std::vector<ChosenOption>& choices,
                      Format format);
Result<Exit> print_script(const JobId& id, Format format);
Result<Exit> wait(const JobsArgs& args, const WaitArgs& how, Format format);
Result<Exit> logs(const JobSelection& selection, const LogsArgs& args, Format format);
Result<Exit> fetch(const JobId& id, const std::optional<std::string>& folder, Format format);
/// Tells the server that the owner has put the job's output in place by hand.
Result<Exit> confirm_delivery(const JobId& id, Format format);

}  // namespace drover::frontend
