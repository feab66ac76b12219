#include "core/prerequisites.hpp"

#include <algorithm>
#include <array>

namespace drover {
namespace {

/// Timers run on a steady clock, so a change of the wall clock is noticed within this time.
constexpr Duration kLongestSleep = std::chrono::minutes(1);

constexpr Standing kCancelledUnstarted{Verdict::impossible, Verdict::impossible, true};

std::string why_impossible(const Dependency& dependency) {
  constexpr std::array kInstead = {"it was cancelled first", "it did not", "it succeeded", ""};
  return fmt::format("it waited for {}, and {}", to_string(dependency),
                     kInstead.at(value_of(dependency.condition)));
}

DependencyImpossible forgotten(const JobId& parent) {
  return {{}, fmt::format("it waited for job {}, which has left the history", to_string(parent))};
}

}  // namespace

bool has_prerequisites(const JobSpec& spec, const JobStatus& status) {
  return status.awaits_dependencies || status.awaits_time || spec.has_dependencies(true);
}

void Prerequisites::handle(const PrerequisiteMessage& message, Time now, Outbox& out) {
  if (const auto* watched = std::get_if<Watch>(&message)) {
    for (const JobNumber job : watched->jobs) {
      watch(job, out);
    }
  } else if (const auto* committed = std::get_if<Committed>(&message)) {
    for (const Event& event : committed->events) {
      on_event(event, out);
    }
  } else if (const auto* alarm = std::get_if<Alarm>(&message)) {
    alarms_.emplace(alarm->due, alarm->job);
  } else if (std::get<Tick>(message).due == next_tick_) {
    next_tick_ = kNever;
  }
  ring_alarms(now, out);
}

void Prerequisites::watch(JobNumber number, Outbox& out) {
  const auto child = archive_->definition(number);
  const auto status = archive_->record({number});
  if (!child || !status || has_ended(status->state)) {
    return;
  }
  const JobSpec& spec = child->spec;
  if (status->awaits_time && spec.start_after) {
    alarms_.emplace(*spec.start_after, number);
  }
  if (spec.has_dependencies(true)) {
    watch_memberwise(*child, out);
  }
  if (!status->awaits_dependencies) {
    return;
  }
  unmet_by_child_[number] = std::ranges::count(spec.dependencies, false, &Dependency::memberwise);
  for (const auto& [condition, parent, memberwise] : spec.dependencies) {
    if (memberwise) {
      continue;
    }
    const Edge edge{number, condition};
    if (const auto parent_status = archive_->status(parent); !parent_status) {
      out.to_job(number, forgotten(parent));
    } else if (!judge(edge, parent, standing_of(*parent_status), out)) {
      edges_by_parent_.emplace(parent, edge);
    }
  }
}

void Prerequisites::watch_memberwise(const JobDefinition& child, Outbox& out) {
  const JobSpec& spec = child.spec;
  MemberwiseChild& waiter = memberwise_children_[child.number];
  spec.array.value().indexes.for_each([&](MemberIndex index) { waiter.indexes.push_back(index); });
  const auto parents = std::ranges::count(spec.dependencies, true, &Dependency::memberwise);
  waiter.unmet.assign(waiter.indexes.size(), static_cast<uint8_t>(parents));

  for (const auto& [condition, parent, memberwise] : spec.dependencies) {
    if (!memberwise) {
      continue;
    }
    const auto array = archive_->record(parent);
    if (!array) {
      out.to_job(child.number, forgotten(parent));
      return;
    }
    MemberwiseEdge edge{child.number, condition, std::vector<bool>(waiter.indexes.size())};
    Rulings rulings;
    for (const auto which : {Archive::Members::live, Archive::Members::ended}) {
      archive_->for_each_member(parent.number, which, 0,
                                [&](MemberIndex index, const JobStatus& member) {
                                  judge_member(edge, index, standing_of(member), rulings);
                                  return true;
                                });
    }
    if (has_ended(array->state)) {
      judge_untouched(edge, rulings);
    }
    announce(edge, parent.number, std::move(rulings), out);
    if (!has_ended(array->state)) {
      memberwise_by_parent_.emplace(parent.number, std::move(edge));
    }
  }
}

void Prerequisites::on_event(const Event& event, Outbox& out) {
  const JobNumber number = event.job.number;
  const bool is_over = !event.job.index && event.standing.ended;

  // When an array ends, edges left on its members are on untouched ones, cancelled with it.
  for (auto edge = edges_by_parent_.lower_bound(event.job);
       edge != edges_by_parent_.end() &&
       (is_over ? edge->first.number == number : edge->first == event.job);) {
    const Standing& standing = edge->first == event.job ? event.standing : kCancelledUnstarted;
    const bool is_settled = judge(edge->second, edge->first, standing, out);
    edge = is_settled ? edges_by_parent_.erase(edge) : std::next(edge);
  }

  const auto [first, last] = memberwise_by_parent_.equal_range(number);
  for (auto edge = first; edge != last; ++edge) {
    Rulings rulings;
    if (event.job.index) {
      judge_member(edge->second, *event.job.index, event.standing, rulings);
    } else if (is_over) {
      judge_untouched(edge->second, rulings);
    }
    announce(edge->second, number, std::move(rulings), out);
  }

  if (is_over) {
    memberwise_by_parent_.erase(first, last);
    memberwise_children_.erase(number);
    unmet_by_child_.erase(number);
  }
}

bool Prerequisites::judge(const Edge& edge, const JobId& parent, const Standing& standing,
                          Outbox& out) {
  const auto unmet = unmet_by_child_.find(edge.child);
  if (unmet == unmet_by_child_.end()) {
    return true;
  }
  const Verdict verdict = standing.verdict(edge.condition);
  if (verdict == Verdict::impossible) {
    out.to_job(edge.child, DependencyImpossible{{}, why_impossible({edge.condition, parent})});
    unmet_by_child_.erase(unmet);
  } else if (verdict == Verdict::met && --unmet->second == 0) {
    out.to_job(edge.child, DependenciesMet{});
    unmet_by_child_.erase(unmet);
  }
  return verdict != Verdict::open;
}

void Prerequisites::judge_member(MemberwiseEdge& edge, MemberIndex index, const Standing& standing,
                                 Rulings& rulings) {
  const auto child = memberwise_children_.find(edge.child);
  const Verdict verdict = standing.verdict(edge.condition);
  if (child == memberwise_children_.end() || verdict == Verdict::open) {
    return;
  }
  auto& [indexes, unmet] = child->second;
  const auto found = std::ranges::lower_bound(indexes, index);
  const auto position = static_cast<size_t>(found - indexes.begin());
  if (found == indexes.end() || *found != index || edge.is_settled[position]) {
    return;
  }
  edge.is_settled[position] = true;
  if (verdict == Verdict::impossible) {
    rulings.impossible.members.push_back(index);
  } else if (--unmet[position] == 0) {
    rulings.met.members.push_back(index);
  }
}

void Prerequisites::judge_untouched(MemberwiseEdge& edge, Rulings& rulings) {
  if (const auto child = memberwise_children_.find(edge.child);
      child != memberwise_children_.end()) {
    for (const MemberIndex index : child->second.indexes) {
      judge_member(edge, index, kCancelledUnstarted, rulings);
    }
  }
}

void Prerequisites::announce(const MemberwiseEdge& edge, JobNumber parent, Rulings rulings,
                             Outbox& out) {
  if (!rulings.met.members.empty()) {
    out.to_job(edge.child, std::move(rulings.met));
  }
  if (!rulings.impossible.members.empty()) {
    rulings.impossible.detail = why_impossible({edge.condition, {parent}, true});
    out.to_job(edge.child, std::move(rulings.impossible));
  }
}

void Prerequisites::ring_alarms(Time now, Outbox& out) {
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    out.to_job(alarms_.begin()->second, StartTimeCame{alarms_.begin()->first});
  }
  if (!alarms_.empty() && alarms_.begin()->first < next_tick_) {
    next_tick_ = std::min(alarms_.begin()->first, now + kLongestSleep);
    out.to_prerequisites(Tick{next_tick_}, next_tick_ - now);
  }
}

}  // namespace drover
