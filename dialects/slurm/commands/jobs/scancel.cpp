#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

constexpr auto kScancelOptions = std::to_array<OptionSpec>({{"signal", value, 's'},
                                                            {"quiet", nothing, 'Q'},
                                                            {"verbose", nothing, 'v'},
                                                            {"batch", nothing, 'b'},
                                                            {"full", nothing, 'f'}});

/// The live jobs that the filter admits. The latest come first, so that no queued job starts in the
/// place of one that is cancelled.
Result<std::vector<JobId>> choose_jobs(Client& client, const JobFilter& filter,
                                       bool goes_by_member) {
  std::vector<JobId> ids;
  DROVER_CHECK(for_each_row(client, filter.query(), goes_by_member, [&](const JobView& job) {
    if (!has_ended(job.status.state) && filter.admits(job)) {
      ids.push_back(job.id);
    }
  }));
  std::ranges::sort(ids, std::greater{});
  return ids;
}

Result<int> scancel(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_with_filter_options(arguments, kScancelOptions));
  const bool has_filter = std::ranges::any_of(words.options, [](const Option& one) {
    return is_one_of(one.name, "user me partition states name account qos nodelist");
  });
  if (!has_filter && words.operands.empty()) {
    return fail(Fault::invalid, "No job identification provided");
  }
  Control change{Action::cancel};
  if (const auto signal = words.value('s')) {
    DROVER_TRY(change.signal, parse_signal(*signal));
    change.action = change.signal == Signal::kill ? Action::cancel : Action::signal;
    change.grace = Duration(0);
    if (!words.has('f')) {
      change.recipients = words.has('b') ? SignalTarget::shell : SignalTarget::steps;
    }
  }
  DROVER_TRY(const JobFilter filter, JobFilter::from(words));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const std::vector<JobId> ids,
             has_filter ? choose_jobs(client, filter, filter.names_states() || words.has('w'))
                        : filter.ids);
  return control_each(client, change, ids, [&](const JobId& id, const Error& error) {
    // As in Slurm, a job that has already gone is not an error. Nor is another user's job, if it
    // was not asked for by id or by user.
    const bool is_gone =
        error.fault == Fault::unknown_job ||
        (error.fault == Fault::wrong_state && (change.action == Action::cancel || has_filter));
    if ((is_gone && !words.has('v')) ||
        (error.fault == Fault::forbidden && filter.ids.empty() && filter.users.empty())) {
      return 0;
    }
    const int code = report_error(
        {error.fault, fmt::format("Kill job error on job id {}: {}", id_text(id), error.message)});
    return is_gone ? 0 : code;
  });
}

}  // namespace

constexpr Program kScancel{
    "scancel",
    R"(Usage: scancel [-s SIGNAL [-b | -f]] [-u user] [--me] [-p partition] [-t state] [-n name] [ID...]
Cancels jobs, or sends them a signal. An id is 12, 12_3 or 12_[3-5].
A signal goes to the job's steps; with -b to its script; with -f to each process that handles it.
)",
    scancel};

}  // namespace drover::frontend::slurm
