#include <fmt/printf.h>

#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/lsf/commands/job_filter.hpp"
#include "dialects/lsf/commands/program.hpp"
#include "os/host.hpp"

namespace drover::frontend::lsf {
namespace {

using enum Takes;

std::string_view state_of(const JobStatus& status) {
  switch (status.state) {
    case State::queued:
    case State::waiting:
      return "PEND";
    case State::held:
      return "PSUSP";
    case State::running:
    case State::exiting:
      return "RUN";
    case State::suspended:
      return status.is_paused ? "USUSP" : "SSUSP";
    case State::succeeded:
      return "DONE";
    case State::failed:
    case State::cancelled:
      return "EXIT";
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string hosts_of(const JobStatus& status) {
  std::vector<std::string> hosts;
  for (const NodeShare& share :
       status.started ? status.allocation.value().shares : std::vector<NodeShare>{}) {
    hosts.push_back(share.slots > 1 ? fmt::format("{}*{}", share.slots, share.node) : share.node);
  }
  return join(hosts, ":");
}

void print_row(const std::array<std::string, 8>& cells, bool is_wide) {
  const auto& [id, user, state, queue, from, hosts, name, time] = cells;
  constexpr size_t kNameWidth = 10;
  const std::string shown =
      is_wide || name.size() <= kNameWidth ? name : "*" + name.substr(name.size() - kNameWidth + 1);
  print(fmt::sprintf(is_wide ? "%-7s %-7s %-5s %-10s %-11s %-11s %-10s %s\n"
                             : "%-7s %-7.7s %-5s %-10.10s %-11.11s %-11.11s %-10s %s\n",
                     id, user, state, queue, from, hosts.empty() && is_wide ? "   -" : hosts,
                     escape_bytes(shown), time));
}

Result<int> bjobs(const Arguments& arguments) {
  constexpr auto kOptions = std::to_array<OptionSpec>({{"a", nothing},
                                                       {"w", nothing},
                                                       {"r", nothing},
                                                       {"p", nothing},
                                                       {"d", nothing},
                                                       {"s", nothing},
                                                       {"noheader", nothing},
                                                       {"u"},
                                                       {"q"},
                                                       {"J"}});
  DROVER_TRY(const ParsedArguments words, parse_single_dash_options(arguments, kOptions));
  DROVER_TRY(JobFilter filter, JobFilter::from(words));
  std::string states;
  for (const auto& [option, names] : {std::pair("r", " RUN"),
                                      {"p", " PEND PSUSP"},
                                      {"s", " PSUSP SSUSP USUSP"},
                                      {"d", " DONE EXIT"}}) {
    states += words.has(option) ? names : "";
  }
  const bool with_ended = words.has("a") || words.has("d") || !filter.query.ids.empty();
  filter.query.ended_since =
      with_ended ? std::optional(os::now() - std::chrono::hours(1)) : std::nullopt;
  DROVER_TRY(Client client, connect());
  size_t rows = 0;
  DROVER_TRY(const auto unknown, for_each_row(client, filter.query, true, [&](const JobView& job) {
               const JobDefinition& definition = job.definition;
               if (!filter.admits(job) ||
                   (!states.empty() && !is_one_of(state_of(job.status), states)) ||
                   (!with_ended && has_ended(job.status.state))) {
                 return;
               }
               if (rows++ == 0 && !words.has("noheader")) {
                 print_row({"JOBID", "USER", "STAT", "QUEUE", "FROM_HOST", "EXEC_HOST", "JOB_NAME",
                            "SUBMIT_TIME"},
                           true);
               }
               print_row({std::to_string(value_of(job.id.number)), definition.owner,
                          std::string(state_of(job.status)), definition.spec.queue,
                          definition.submit_host, hosts_of(job.status), name_of(job),
                          format_local(definition.submitted, "%b %e %H:%M")},
                         words.has("w"));
             }));
  std::ranges::for_each(unknown, [](const JobId& id) {
    print_failure(fmt::format("Job <{}> is not found", to_string(id)));
  });
  if (rows == 0 && unknown.empty()) {
    print_failure(with_ended ? "No job found" : "No unfinished job found");
  }
  return unknown.empty() ? 0 : kFailure;
}

}  // namespace

constexpr Program kBjobs{
    "bjobs",
    R"(Usage: bjobs [-a | -r | -p | -s | -d] [-w] [-noheader] [-u user|all] [-q queue] [-J name] [ID...]
Lists your jobs. -a adds those that ended in the last hour.
)",
    bjobs};

}  // namespace drover::frontend::lsf
