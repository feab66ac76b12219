#include "runtime/explain.hpp"

#include <algorithm>
#include <map>

#include "core/job.hpp"
#include "core/outcome_text.hpp"
#include "core/text.hpp"
#include "planner/forecast.hpp"
#include "storage/listing.hpp"

namespace drover {
namespace {

constexpr size_t kDependenciesNamed = 5;

class Explainer {
 public:
  Explainer(const Reader& reader, const std::vector<QueueConfig>& queues, JobView job, Time now)
      : reader_(&reader), queues_(&queues), now_(now), result_{.job = std::move(job)} {}

  Explanation explain() && {
    const State state = status().state;
    if (has_ended(state)) {
      result_.cause = fmt::format("It {}.", describe_end(status()));
    } else if (is_on_node(state)) {
      result_.cause = why_running();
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
    return *std::ranges::find(*queues_, spec().queue, &QueueConfig::name);
  }
  /// The job itself, or a member's array.
  [[nodiscard]] JobStatus whole() const { return reader_->record({result_.job.id.number}).value(); }

  [[nodiscard]] std::string why_running() const {
    if (status().array) {
      return fmt::format("Of its {}, {}.", counted(spec().size(), "member"),
                         describe(status().census()));
    }
    const std::string& node = status().allocation.value().shares.front().node;
    std::string text =
        status().state == State::exiting
            ? fmt::format("It was {}, and its processes on {} are being stopped.",
                          status().outcome.detail, node)
            : fmt::format("It has been running on {} for {}{}.", node,
                          format_duration(std::max(now_ - status().started.value(), Duration(0))),
                          spec().time_limit ? " of at most " + format_duration(*spec().time_limit)
                                            : ", with no time limit");
    for (const NodeRecord& record : reader_->nodes()) {
      if (record.name == node && record.state == NodeState::down) {
        text += " That node's agent is not connected, so its end cannot be seen until it is back.";
      }
    }
    return text;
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
    const Resources asked = spec().resources.totals();
    const std::vector<NodeView> nodes = view_nodes(*reader_);
    std::optional<Resources> most_free;
    bool is_any_up = false;
    bool fits_now = false;
    for (const auto& [node, used, jobs] : nodes) {
      is_any_up = is_any_up || node.state == NodeState::up;
      if (node.state == NodeState::up && asked.fits_in(node.capacity)) {
        most_free = std::max(most_free.value_or(Resources{}), node.capacity.less(used));
        fits_now = fits_now || asked.fits_in(node.capacity.less(used));
      }
    }
    if (!most_free) {
      result_.cause =
          is_any_up
              ? fmt::format("It needs {}, and no node that is up is that large.", to_string(asked))
              : "No node is up. 'drover nodes' shows why, and 'drover up' starts the agent.";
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
    } else if (fits_now) {
      result_.cause =
          "It would fit now, but a job ahead of it is promised that room, and it might not end in "
          "time. A shorter time limit could let it start sooner.";
    } else {
      most_free->memory = asked.memory.count == 0 ? Bytes{} : most_free->memory;
      result_.cause = fmt::format("It needs {}, and the node with most room has {} free.",
                                  to_string(asked), to_string(*most_free));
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
    Forecast future(*queues_, reader_->nodes());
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
  const std::vector<QueueConfig>* queues_;
  Time now_;
  Explanation result_;
};

}  // namespace

Result<Explanation> explain(const Reader& reader, const std::vector<QueueConfig>& queues,
                            const JobId& id, Time now) {
  auto job = find_job(reader, id);
  if (!job) {
    return unknown_job(id);
  }
  return Explainer(reader, queues, std::move(*job), now).explain();
}

std::vector<NodeView> view_nodes(const Reader& reader) {
  std::vector<NodeView> nodes;
  std::map<std::string, size_t> positions;
  for (NodeRecord& record : reader.nodes()) {
    positions[record.name] = nodes.size();
    nodes.push_back({.record = std::move(record)});
  }
  reader.for_each_running([&](const JobStatus& attempt) {
    for (const Share& share : attempt.allocation.value().shares) {
      NodeView& node = nodes[positions.at(share.node)];
      node.used += share.resources;
      ++node.jobs;
    }
  });
  return nodes;
}

}  // namespace drover
