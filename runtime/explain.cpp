#include "runtime/explain.hpp"

#include <algorithm>
#include <map>

#include "core/job.hpp"
#include "core/node.hpp"
#include "core/outcome_text.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "planner/forecast.hpp"
#include "storage/listing.hpp"

namespace drover {
namespace {

constexpr size_t kDependenciesNamed = 5;

std::string some_of(std::vector<std::string> nodes) {
  constexpr size_t kNamed = 4;
  if (const size_t count = nodes.size(); count > kNamed + 1) {
    nodes.resize(kNamed);
    nodes.push_back(fmt::format("and {} more", count - kNamed));
  }
  return join(nodes, ", ");
}

class Explainer {
 public:
  Explainer(const Reader& reader, const Policy& policy, JobView job, Time now)
      : reader_(&reader), policy_(&policy), now_(now), result_{.job = std::move(job)} {}

  Explanation explain() && {
    const State state = status().state;
    if (has_ended(state)) {
      result_.cause = fmt::format("It {}.", describe_end(status()));
      if (const auto undelivered = describe_undelivered(result_.job.id, status())) {
        result_.cause += fmt::format(" But {}.", *undelivered);
      }
    } else if (is_on_node(state)) {
      result_.cause = why_running();
    } else if (state == State::held && status().is_held_by_operator) {
      result_.cause = "An operator has put it on hold, and only an operator can release it.";
    } else if (state == State::held) {
      result_.cause =
          fmt::format("It is on hold. 'drover release {}' lets it run.", to_string(result_.job.id));
    } else if (state == State::waiting) {
      explain_waiting();
    } else {
      explain_queued();
    }
    if (state < State::running && !status().array && status().attempts > 0) {
      result_.cause +=
          fmt::format(" Attempt {} {}.", status().attempts, describe(status().outcome));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const JobSpec& spec() const { return result_.job.definition.spec; }
  [[nodiscard]] const JobStatus& status() const { return result_.job.status; }
  [[nodiscard]] const QueueConfig& queue() const {
    return *std::ranges::find(policy_->queues, spec().queue, &QueueConfig::name);
  }
  /// The job itself, or a member's array.
  [[nodiscard]] JobStatus whole() const { return reader_->record({result_.job.id.number}).value(); }

  [[nodiscard]] std::string why_running() const {
    if (status().array) {
      return fmt::format("Of its {}, {}.", counted(spec().size(), "member"),
                         describe(status().census()));
    }
    std::vector<std::string> nodes;
    std::vector<std::string> absent;
    for (const Share& share : status().allocation.value().shares) {
      if (!share.is_vacated) {
        nodes.push_back(share.node);
        if (reader_->node(share.node).value_or(NodeRecord{}).state == NodeState::down) {
          absent.push_back(share.node);
        }
      }
    }
    std::string text =
        status().state == State::exiting
            ? fmt::format("It {}, and its processes on {} are being stopped.",
                          describe(status().outcome), some_of(nodes))
            : fmt::format("It has been running on {} for {}{}.", some_of(nodes),
                          format_duration(std::max(now_ - status().started.value(), Duration(0))),
                          spec().time_limit ? " of at most " + format_duration(*spec().time_limit)
                                            : ", with no time limit");
    if (absent.empty()) {
      return text;
    }
    const bool is_given_up =
        policy_->lease && is_safe_to_give_up(spec(), status().state == State::exiting);
    return fmt::format(
        "{} The agent on {} is not connected. {}", text, some_of(absent),
        is_given_up
            ? fmt::format("Unless it is back within its lease of {}, this attempt is given up.",
                          format_duration(*policy_->lease))
            : "The job's end cannot be seen until it is back, or an operator runs 'drover "
              "abandon'.");
  }

  void explain_waiting() {
    std::vector<std::string> awaited;
    size_t open = 0;
    for (Dependency dependency : spec().dependencies) {
      if (dependency.memberwise && result_.job.id.index) {
        dependency = {dependency.condition, {dependency.parent.number, result_.job.id.index}};
      }
      const auto parent = reader_->status(dependency.parent);
      const bool is_open =
          parent && (dependency.memberwise
                         ? !has_ended(parent->state)
                         : standing_of(*parent).verdict(dependency.condition) == Verdict::open);
      if (is_open && ++open <= kDependenciesNamed) {
        awaited.push_back(
            fmt::format("{} (now {})", to_string(dependency), to_string(parent->state)));
      }
    }
    if (open > kDependenciesNamed) {
      awaited.push_back(fmt::format("{} more", open - kDependenciesNamed));
    }
    if (spec().start_after > now_) {
      awaited.push_back(
          fmt::format("its start time, {} from now", format_duration(*spec().start_after - now_)));
    }
    result_.cause = awaited.empty() ? "Its wait is just ending."
                                    : fmt::format("It waits for {}.", join(awaited, ", and for "));
    if (open > 0) {
      result_.forecast = "it depends on other jobs";
    } else {
      forecast(std::max(now_, spec().start_after.value_or(now_)));
    }
  }

  void explain_queued() {
    const Footprint asked = footprint_of(spec().resources);
    std::vector<std::string> not_up;
    Floor empty(policy_->licences);
    Floor free(Stock(policy_->licences) -=
               asked.licences.amounts.empty() ? Stock{} : licences_in_use(*reader_));
    for (const auto& [node, used, jobs] : view_nodes(*reader_)) {
      if (node.state == NodeState::up) {
        empty.set(node, node.capacity);
        free.set(node, node.capacity.less(used));
      } else {
        not_up.push_back(fmt::format("{} ({})", node.name, to_string(node.state)));
      }
    }
    if (!empty.has_room_for(asked)) {
      result_.cause =
          empty.nodes().empty()
              ? "No node is up. 'drover nodes' shows why, and 'drover up' starts the agent."
              : fmt::format("It needs {}, but among the nodes that are up, {}.", to_string(asked),
                            empty.shortfall(asked));
      result_.cause += not_up.empty() || empty.nodes().empty()
                           ? ""
                           : fmt::format(" Not up: {}.", some_of(not_up));
      result_.forecast = "no node can take it";
      return;
    }
    if (queue().max_running == 0) {
      result_.cause = fmt::format("Queue {} is paused: its max_running is 0.", queue().name);
      result_.forecast = "its queue starts nothing";
      return;
    }
    forecast(now_);
    if (const auto limit = limit_reached()) {
      result_.cause = *limit;
    } else if (result_.expected_start == now_) {
      result_.cause = "It is about to start.";
    } else if (free.has_room_for(asked)) {
      result_.cause =
          "It would fit now, but a job ahead of it is promised that room, and it might not end in "
          "time. A shorter time limit could let it start sooner.";
    } else {
      result_.cause =
          fmt::format("It needs {}, but {}.", to_string(asked), free.shortfall(asked, " free"));
    }
  }

  [[nodiscard]] std::optional<std::string> limit_reached() const {
    if (spec().array && spec().array->max_running &&
        whole().census().on_nodes() >= *spec().array->max_running) {
      return fmt::format("Its array may run {} at a time, and that many are running.",
                         counted(*spec().array->max_running, "member"));
    }
    for (const auto& [name, jobs] : reader_->censuses()) {
      if (name == queue().name && queue().max_running && jobs.on_nodes() >= *queue().max_running) {
        return fmt::format(
            "Queue {} may run {} at a time (max_running), and that many are running.", name,
            counted(*queue().max_running, "job"));
      }
    }
    return std::nullopt;
  }

  /// Queued members of the same array that go first.
  [[nodiscard]] uint64_t members_ahead() const {
    const JobId& id = result_.job.id;
    if (!id.index) {
      return 0;
    }
    const ArrayTally tally = whole().array.value();
    int64_t untouched = 0;
    spec().array.value().indexes.for_each([&](MemberIndex index) {
      untouched += index >= tally.frontier && index < *id.index ? 1 : 0;
    });
    int64_t queued = 0;
    const auto count = [&](MemberIndex index, const JobStatus& member) {
      if (index < *id.index) {
        untouched -= index >= tally.frontier ? 1 : 0;
        queued += member.state == State::queued ? 1 : 0;
      }
      return index < *id.index;
    };
    reader_->for_each_member(id.number, Archive::Members::live, 0, count);
    reader_->for_each_member(id.number, Archive::Members::ended, tally.frontier, count);
    return static_cast<uint64_t>(queued + (tally.untouched_state == State::queued ? untouched : 0));
  }

  void forecast(Time eligible) {
    Forecast future(*policy_, reader_->nodes());
    reader_->for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
      future.add_queued(job, status);
      reader_->for_each_attempt(
          job.number, status,
          [&](const JobId& /*id*/, const JobStatus& attempt) { future.add_running(job, attempt); });
    });
    const JobDefinition& job = result_.job.definition;
    const uint64_t own_members = members_ahead();
    Demand demand = demand_of(job, whole());
    if (status().state == State::queued) {
      result_.jobs_ahead = future.jobs_ahead_of(demand) + own_members;
    } else {
      demand.starts = 1;
      future.add_arrival(demand, eligible);
    }
    const auto [start, doubt] = future.start_of(job.number, own_members, now_);
    result_.expected_start = start;
    if (doubt == Forecast::Doubt::no_end_in_sight) {
      result_.forecast = "nothing in its way has a time limit";
    } else if (doubt == Forecast::Doubt::too_far_ahead) {
      result_.forecast = "too many jobs go first";
    }
  }

  const Reader* reader_;
  const Policy* policy_;
  Time now_;
  Explanation result_;
};

}  // namespace

Result<Explanation> explain(const Reader& reader, const Policy& policy, const JobId& id,
                            const std::string& viewer, Time now) {
  auto job = find_job(reader, id);
  if (!job) {
    return unknown_job(id);
  }
  if (job->definition.owner != viewer) {
    job->definition.redact();
    job->status.redact();
  }
  return Explainer(reader, policy, std::move(*job), now).explain();
}

std::vector<NodeView> view_nodes(const Reader& reader) {
  std::vector<NodeView> nodes;
  std::map<std::string, size_t> positions;
  for (NodeRecord& record : reader.nodes()) {
    positions[record.name] = nodes.size();
    nodes.push_back({.record = std::move(record)});
  }
  reader.for_each_running([&](const JobId& /*id*/, const JobStatus& attempt) {
    for (const Share& share : attempt.allocation.value().shares) {
      if (const auto found = positions.find(share.node);
          found != positions.end() && !share.is_vacated) {
        nodes[found->second].used += share.resources;
        ++nodes[found->second].jobs;
      }
    }
  });
  return nodes;
}

Stock licences_in_use(const Reader& reader) {
  Stock used;
  reader.for_each_running([&](const JobId& id, const JobStatus& /*attempt*/) {
    used += footprint_of(reader.definition(id.number).value().spec.resources).licences;
  });
  return used;
}

}  // namespace drover
