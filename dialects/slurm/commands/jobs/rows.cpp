#include "dialects/slurm/commands/jobs/rows.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "client/connection/queries.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr auto kSlurmStates =
    std::to_array<SlurmState>({{"PD", "PENDING"},
                               {"R", "RUNNING"},
                               {"S", "SUSPENDED"},
                               {"CG", "COMPLETING"},
                               {"CD", "COMPLETED"},
                               {"CA", "CANCELLED"},
                               {"F", "FAILED"},
                               {"TO", "TIMEOUT"},
                               {"NF", "NODE_FAIL"},
                               {"OOM", "OUT_OF_MEMORY"},
                               // No job is ever in the remaining states, but programs ask for them.
                               {"PR", "PREEMPTED"},
                               {"BF", "BOOT_FAIL"},
                               {"DL", "DEADLINE"},
                               {"CF", "CONFIGURING"},
                               {"RS", "RESIZING"},
                               {"RD", "RESV_DEL_HOLD"},
                               {"RQ", "REQUEUED"},
                               {"RF", "REQUEUE_FED"},
                               {"RH", "REQUEUE_HOLD"},
                               {"RV", "REVOKED"},
                               {"SI", "SIGNALING"},
                               {"SE", "SPECIAL_EXIT"},
                               {"SO", "STAGE_OUT"},
                               {"ST", "STOPPED"}});

std::string_view brief_failure(Reason reason) {
  static const std::map<Reason, std::string_view> kByReason = {
      {Reason::time_limit, "TO"}, {Reason::lost, "NF"}, {Reason::memory_limit, "OOM"}};
  const auto found = kByReason.find(reason);
  return found == kByReason.end() ? "F" : found->second;
}

std::string_view brief_state(const JobStatus& status) {
  switch (status.state) {
    case State::queued:
    case State::held:
    case State::waiting:
      return "PD";
    case State::running:
      return "R";
    case State::suspended:
      return "S";
    case State::exiting:
      return "CG";
    case State::succeeded:
      return "CD";
    case State::failed:
      return brief_failure(status.outcome.reason);
    case State::cancelled:
      return "CA";
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::vector<std::string> list_in(const ParsedArguments& words, std::string_view name) {
  std::vector<std::string> items;
  for (const Option& option : words.options) {
    for (const std::string_view item :
         option.name == name ? split(option.value, ',') : std::vector<std::string_view>{}) {
      items.emplace_back(item);
    }
  }
  return items;
}

bool is_absent_or_has(const std::vector<std::string>& list, std::string_view item) {
  return list.empty() || std::ranges::count(list, item) > 0;
}

void add_index(IndexSet& set, MemberIndex index) {
  if (set.ranges.empty() || set.ranges.back().last + 1 != index) {
    set.ranges.push_back({index, index});
  }
  set.ranges.back().last = index;
}

class RowBuilder {
 public:
  RowBuilder(Client& client, const JobFilter& filter, Grouping grouping,
             const std::function<void(const Row&)>& visit)
      : client_(&client), filter_(&filter), grouping_(grouping), visit_(&visit) {}

  Result<> add(JobView& job) {
    // Members that have not yet run share one row for each state.
    std::map<State, std::pair<JobView, IndexSet>> groups;
    DROVER_CHECK(for_each_member(*client_, job, [&](const JobView& member) {
      const State state = member.status.state;
      if (!filter_->admits(member)) {
        return;
      }
      if (is_whole_array(job) && grouping_ == Grouping::waiting_members &&
          member.status.attempts == 0) {
        const auto group = groups.contains(state)
                               ? groups.find(state)
                               : groups.try_emplace(state, member, IndexSet{}).first;
        add_index(group->second.second, member.id.index.value());
      } else {
        show(member, member.id.index ? std::to_string(*member.id.index) : "", false);
      }
    }));
    for (const auto& [state, group] : groups) {
      const bool is_group = group.second.size() > 1;
      show(
          group.first,
          to_string(ArraySpec{group.second, is_group ? job.definition.spec.array.value().max_running
                                                     : std::nullopt}),
          is_group);
    }
    return {};
  }

 private:
  void show(const JobView& job, std::string members, bool is_group) {
    const bool is_first =
        job.status.state == State::queued && queues_seen_.insert(job.definition.spec.queue).second;
    (*visit_)({&job, std::move(members), is_group, is_first, &client_->server_name(), now_});
  }

  Client* client_;
  const JobFilter* filter_;
  Grouping grouping_;
  const std::function<void(const Row&)>* visit_;
  std::set<std::string> queues_seen_;
  Time now_ = os::now();
};

}  // namespace

SlurmState state_of(const JobStatus& status) {
  return *std::ranges::find(kSlurmStates, brief_state(status), &SlurmState::brief);
}

std::string Row::id() const {
  return is_group ? fmt::format("{}_[{}]", value_of(job->id.number), members) : id_text(job->id);
}

Result<ParsedArguments> parse_with_filter_options(const Arguments& arguments,
                                                  std::span<const OptionSpec> own) {
  using enum Takes;
  std::vector<OptionSpec> all(own.begin(), own.end());
  all.insert(all.end(), {{"user", value, 'u'},
                         {"me", nothing},
                         {"partition", value, 'p'},
                         {"states", value, 't'},
                         {"name", value, 'n'},
                         {"account", value, 'A'},
                         {"qos", value, 'q'},
                         {"nodelist", value, 'w'},
                         {"clusters", value, 'M'}});
  DROVER_TRY(ParsedArguments words, parse_long_options(arguments, all, Operands::anywhere));
  DROVER_CHECK(words.value('M').value_or("").empty() ? Result<>{} : unsupported("--clusters"));
  for (const std::string& ids : words.operands) {
    words.options.push_back({.value = ids, .name = "jobs"});
  }
  return words;
}

Result<JobFilter> JobFilter::from(const ParsedArguments& words) {
  JobFilter filter;
  DROVER_TRY(filter.ids, parse_ids(join(list_in(words, "jobs"), ",")));
  DROVER_TRY(filter.nodes_, expand_hosts(words.value("nodelist").value_or("")));
  filter.users = words.has("me") ? std::vector{os::own_account().name} : list_in(words, "user");
  for (std::string& user : filter.users) {
    user = parse_integer<uid_t>(user) ? os::user_name(*parse_integer<uid_t>(user)) : user;
  }
  for (const auto& [name, field] : {std::pair("partition", &JobSpec::queue),
                                    {"name", &JobSpec::name},
                                    {"account", &JobSpec::account},
                                    {"qos", &JobSpec::qos}}) {
    filter.texts_.emplace_back(field, list_in(words, name));
  }
  for (const std::string& written : list_in(words, "states")) {
    const size_t before = filter.states_.size();
    for (const auto& [brief, full] : kSlurmStates) {
      if (const std::string name = uppercase(written);
          name == "ALL" || name == brief || name == full) {
        filter.states_.emplace_back(brief);
      }
    }
    if (filter.states_.size() == before) {
      return fail(Fault::invalid, "Invalid job state specified: {}", printable(written));
    }
  }
  return filter;
}

bool JobFilter::admits(const JobView& job) const {
  const auto is_on_a_node = [&] {
    return job.status.started &&
           std::ranges::any_of(job.status.allocation.value().shares, [&](const NodeShare& share) {
             return is_absent_or_has(nodes_, share.node);
           });
  };
  return is_absent_or_has(users, job.definition.owner) &&
         is_absent_or_has(states_, state_of(job.status).brief) &&
         (nodes_.empty() || is_on_a_node()) && std::ranges::all_of(texts_, [&](const auto& one) {
           return is_absent_or_has(one.second, job.definition.spec.*one.first);
         });
}

ListJobs JobFilter::query() const {
  return {.ids = ids, .user = users.size() == 1 ? std::optional(users.front()) : std::nullopt};
}

Result<std::vector<JobId>> for_each_slurm_row(Client& client, const ListJobs& query,
                                              const JobFilter& filter, Grouping grouping,
                                              const std::function<void(const Row&)>& visit) {
  RowBuilder rows(client, filter, grouping, visit);
  Result<> added;
  auto unknown = for_each_job(
      client, query, [&](JobView& job) { added = added.and_then([&] { return rows.add(job); }); });
  DROVER_CHECK(added);
  return unknown;
}

}  // namespace drover::frontend::slurm
