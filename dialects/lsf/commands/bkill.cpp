#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/lsf/commands/job_filter.hpp"
#include "dialects/lsf/commands/program.hpp"

namespace drover::frontend::lsf {
namespace {

Result<int> bkill(const Arguments& arguments) {
  constexpr auto kOptions = std::to_array<OptionSpec>({{"s"}, {"u"}, {"q"}, {"J"}, {"g"}});
  DROVER_TRY(const ParsedArguments words, parse_single_dash_options(arguments, kOptions));
  if (words.operands.empty() && !words.has("J")) {
    return fail(Fault::invalid, "Job ID or one of '-J' or '0' must be specified");
  }
  Control change{words.has("s") ? Action::signal : Action::cancel};
  DROVER_TRY(change.signal, parse_signal(words.value("s").value_or("TERM")));
  DROVER_TRY(const JobFilter filter, JobFilter::from(words));
  DROVER_TRY(Client client, connect());
  std::vector<JobId> jobs;
  DROVER_TRY(const auto unknown,
             for_each_row(client, filter.query, words.value("J").value_or("").ends_with(']'),
                          [&](const JobView& job) {
                            if (filter.admits(job)) {
                              jobs.push_back(job.id);
                            }
                          }));
  int status = jobs.empty() && unknown.empty() ? print_failure("No matching job found") : 0;
  for (const JobId& id : unknown) {
    status = print_failure(fmt::format("Job <{}>: No matching job found", to_string(id)));
  }
  // The latest job goes first, so that no queued job starts in the place of one that is killed.
  std::ranges::reverse(jobs);
  DROVER_CHECK(control_jobs(client, change, jobs, [&](const JobId& id, const Result<Done>& reply) {
    if (reply) {
      print(fmt::format("Job <{}> is being {}\n", to_string(id),
                        words.has("s") ? "signaled" : "terminated"));
    } else {
      const bool has_finished = reply.error().fault == Fault::wrong_state && !words.has("s");
      status = print_failure(fmt::format(
          "Job <{}>: {}", to_string(id),
          has_finished ? "Job has already finished" : printable(reply.error().message)));
    }
  }));
  return status;
}

}  // namespace

constexpr Program kBkill{
    "bkill",
    R"(Usage: bkill [-s SIGNAL] [-u user] [-q queue] [-J name] [-g group] ID... | 0
Cancels jobs, or sends them a signal. 0 stands for all of yours.
)",
    bkill};

}  // namespace drover::frontend::lsf
