#include <array>
#include <limits>
#include <utility>

#include "client/connection/queries.hpp"
#include "dialects/slurm/commands/jobs/job_fields.hpp"
#include "dialects/slurm/commands/jobs/steps.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSqueueHelp = R"(Usage: squeue [OPTIONS]
Lists jobs as Slurm's squeue does. 'drover why ID' says more about why one waits.
  -j ids   -u users   --me   -p partitions   -t states|all   -n names   -A accounts   -q qos   -w nodes
  -h (no header)   -l (long)   -r (a line for each member)   -o '%.18i %t'   -O JobID,State   -S fields
  --start (expected starts)   -s (steps)   -i seconds (repeat)   --noconvert
)";

using enum Takes;
constexpr auto kSqueueOptions = std::to_array<OptionSpec>({{"jobs", glued_value, 'j'},
                                                           {"steps", glued_value, 's'},
                                                           {"users", value, 'u'},
                                                           {"me", nothing},
                                                           {"partitions", value, 'p'},
                                                           {"states", value, 't'},
                                                           {"name", value, 'n'},
                                                           {"accounts", value, 'A'},
                                                           {"qos", value, 'q'},
                                                           {"reservation", value, 'R'},
                                                           {"licenses", value, 'L'},
                                                           {"nodelist", value, 'w'},
                                                           {"node", value, 'w'},
                                                           {"nodes", value, 'w'},
                                                           {"clusters", value, 'M'},
                                                           {"noheader", nothing, 'h'},
                                                           {"long", nothing, 'l'},
                                                           {"array", nothing, 'r'},
                                                           {"format", value, 'o'},
                                                           {"Format", value, 'O'},
                                                           {"sort", value, 'S'},
                                                           {"start", nothing},
                                                           {"iterate", value, 'i'},
                                                           {"noconvert", nothing},
                                                           // These ask for what is always so.
                                                           {"all", nothing, 'a'},
                                                           {"hide", nothing},
                                                           {"only-job-state", nothing},
                                                           {"federation", nothing},
                                                           {"sibling", nothing},
                                                           {"local", nothing}});

constexpr std::string_view kSqueueVariables =
    "SQUEUE_ACCOUNT=accounts SQUEUE_ARRAY=array SQUEUE_FORMAT=format SQUEUE_FORMAT2=Format "
    "SQUEUE_LICENSES=licenses SQUEUE_NAMES=name SQUEUE_PARTITION=partitions SQUEUE_QOS=qos "
    "SQUEUE_SORT=sort SQUEUE_STATES=states SQUEUE_USERS=users SLURM_CLUSTERS=clusters";

std::string_view usual_job_format(const ParsedArguments& words) {
  if (words.has("start")) {
    return "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
  }
  return words.has('l') ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                        : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

template <class Subject>
void print_listing(const Listing<Subject>& listing, const ParsedArguments& words,
                   const Client& client) {
  if (!words.has('h')) {
    print_preamble(words, client.server_name());
    listing.print_header();
  }
  listing.print_lines();
}

Result<> list_jobs(const ParsedArguments& words, RowQuery query) {
  DROVER_TRY(auto listing, Listing<Row>::from(words, job_fields(), usual_job_format(words),
                                              words.has("start") ? "S" : "P,t"));
  query.adds_recent = !query.filter.states.empty();
  if (query.filter.states.empty()) {
    query.filter.states = words.has("start") ? std::vector<std::string_view>{"PD"}
                                             : std::vector<std::string_view>{"PD", "R", "S", "CG"};
  }
  query.groups_members = !words.has('r');
  query.insists_on_forecasts =
      words.has("start") || words.value('S').value_or("").find_first_of("pQS") != std::string::npos;
  query.needs_reasons = listing.uses("reason reasonlist");
  query.needs_parents = listing.uses("dependency");
  query.needs_steps = listing.uses("derivedec");

  DROVER_TRY(Client client, connect());
  DROVER_TRY(const auto unknown, visit_rows(client, query, [&](const Row& row) {
               // Slurm's last key is the priority, which is lowest for a job on hold.
               listing.add(row, row.status().state == State::held
                                    ? std::numeric_limits<int64_t>::max()
                                    : -row.spec().priority);
             }));
  if (query.filter.targets.ids.size() == 1 && !unknown.empty()) {
    return unknown_job(unknown.front());
  }
  print_listing(listing, words, client);
  return {};
}

Result<> list_steps(const ParsedArguments& words, const JobFilter& filter) {
  DROVER_TRY(auto listing,
             Listing<StepRow>::from(words, step_fields(), "%.15i %.8j %.9P %.8u %.9M %N", "P,i"));
  DROVER_TRY(Client client, connect());
  DROVER_CHECK(
      visit_running_steps(client, filter, [&](const StepRow& step) { listing.add(step); }));
  print_listing(listing, words, client);
  return {};
}

Result<int> squeue(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, parse_command(arguments, kSqueueOptions, kSqueueVariables));
  for (const std::string& ids : words.operands) {
    words.options.push_back({.value = ids, .name = "jobs"});
  }
  words.options.push_back({.value = words.value('s').value_or(""), .name = "jobs"});
  RowQuery query;
  DROVER_TRY(query.filter, JobFilter::from(words));
  DROVER_TRY(query.units, Units::from(words));
  return show_repeatedly(words, [&] {
    return words.has('s') ? list_steps(words, query.filter) : list_jobs(words, query);
  });
}

}  // namespace

constexpr Program kSqueue{"squeue", kSqueueHelp, squeue};

}  // namespace drover::frontend::slurm
