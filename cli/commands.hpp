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

enum class Exit : uint8_t { success = 0, failure = 1, usage = 2 };
enum class Format : uint8_t { text, json };

inline constexpr auto kRightAligned = Table::Align::right;

struct SubmitArgs {
  std::vector<ChosenOption> choices;
  std::vector<std::string> operands;
  std::optional<std::vector<std::string>> after_dashes;
  std::optional<std::string> from;
  bool dry_run = false;
  bool offline = false;
  bool chain = false;
};

struct JobsArgs {
  std::vector<JobId> ids;
  std::optional<std::string> user;
  std::optional<std::string> queue;
  std::optional<State> state;
  bool all = false;
  bool members = false;
};

Result<Exit> up(const NodeSize& size, Format format);
Exit print_up(const ClusterUp& cluster, Format format);
Result<Exit> down(Format format);
Result<Exit> status(Format format);
Result<Exit> nodes(Format format);
Result<Exit> queues(Format format);
Result<Exit> manage_nodes(NodeAction action, const std::vector<std::string>& nodes,
                          const std::string& note, Format format);

Result<Exit> submit(const SubmitArgs& args, Format format);
Result<Exit> run(const SubmitArgs& args, const NodeSize& size, Format format);

/// Runs an interactive job, and exits with the job's exit code.
Result<Exit> shell(const SubmitArgs& args);
Result<Exit> jobs(const JobsArgs& args, Format format);
Result<Exit> steps(const JobId& id, Format format);
Result<Exit> why(const JobId& id, Format format);
/// Cancels, holds, releases, requeues or boosts jobs. With no ids, it changes all of the caller's
/// jobs whose state allows it.
Result<Exit> control(const Control& change, const std::vector<JobId>& ids, Format format);
Result<Exit> alter(const std::vector<JobId>& ids, const std::vector<ChosenOption>& choices,
                   Format format);
Result<Exit> wait(const std::vector<JobId>& ids, Format format);
Result<Exit> logs(const JobId& id, bool follow, Format format);

Result<Exit> fetch(const JobId& id, const std::optional<std::string>& folder, Format format);
/// Tells the server that the owner has put the job's output in place by hand.
Result<Exit> confirm_delivery(const JobId& id, Format format);

}  // namespace drover::frontend
