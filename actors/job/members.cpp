#include "actors/job/members.hpp"

#include <algorithm>

#include "core/model/status/array_summary.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover {
namespace {

/// Adds an ended member to its array's outcome. The exit code and the cause are those of the first
/// member to fail, and the usage is that of all members.
void absorb(Outcome& array, MemberIndex index, const JobStatus& member) {
  if (array.detail.empty() && member.state == State::failed) {
    array.detail = fmt::format("; member {} {}", index, describe(member.outcome));
  }
  if (array.exit_code.value_or(0) == 0 && member.outcome.exit_code) {
    array.exit_code = member.outcome.exit_code;
  }
  array.undelivered = array.undelivered ? array.undelivered : member.outcome.undelivered;
  if (const auto& used = member.outcome.usage) {
    const Usage sum = array.usage.value_or(Usage{});
    array.usage = Usage{sum.cpu + used->cpu, std::max(sum.peak_memory, used->peak_memory)};
  }
}

}  // namespace

Members::Members(const JobReader& reader, JobNumber array, const ArrayTally& tally) {
  reader.for_each_member(array, JobReader::Members::live, 0, [&](MemberIndex index, JobStatus job) {
    if (job.state == State::queued) {
      (job.ahead ? launched_ahead_ : queued_).insert(index);
    }
    if (is_on_node(job.state)) {
      on_nodes_[job.allocation.value().id] = index;
    }
    if (index >= tally.frontier) {
      touched_past_frontier_.insert(index);
    }
    live_.emplace(index, std::move(job));
    return true;
  });
  reader.for_each_member(array, JobReader::Members::ended, tally.frontier,
                         [&](MemberIndex index, const JobStatus& /*job*/) {
                           touched_past_frontier_.insert(index);
                           return true;
                         });
}

JobStatus* Members::touch(MemberIndex index, const JobSpec& spec, JobStatus& array) {
  if (const auto found = live_.find(index); found != live_.end()) {
    return &found->second;
  }
  ArrayTally& tally = array.array.value();
  const IndexSet& indexes = spec.array.value().indexes;
  if (has_ended(tally.untouched_state) || index < tally.frontier || !indexes.contains(index) ||
      !touched_past_frontier_.insert(index).second) {
    return nullptr;
  }
  for (auto next = indexes.first_from(tally.frontier);
       next && touched_past_frontier_.erase(*next) > 0; next = indexes.first_from(tally.frontier)) {
    tally.frontier = *next + 1;
  }
  --tally.untouched;
  ++tally.touched[tally.untouched_state];
  return &(live_[index] = untouched_status(spec, array));
}

void Members::account(MemberIndex index, State was, bool had_started, JobStatus& array) {
  const JobStatus& member = live_.at(index);
  ArrayTally& tally = array.array.value();
  --tally.touched[was];
  ++tally.touched[member.state];
  tally.started += !had_started && member.has_started() ? 1 : 0;
  array.started = array.started ? array.started : member.started;
  queued_.erase(index);
  launched_ahead_.erase(index);
  if (member.state == State::queued) {
    (member.ahead ? launched_ahead_ : queued_).insert(index);
  }
  tally.launched_ahead = static_cast<uint32_t>(launched_ahead_.size());
  if (is_on_node(member.state)) {
    on_nodes_[member.allocation.value().id] = index;
  } else if (is_on_node(was)) {
    on_nodes_.erase(member.allocation.value().id);
  }
  if (has_ended(member.state)) {
    tally.never_started += member.has_started() ? 0 : 1;
    count_end(member, tally);
    absorb(array.outcome, index, member);
    live_.erase(index);
  }
}

std::optional<MemberIndex> Members::next_to_start(const JobSpec& spec,
                                                  const ArrayTally& tally) const {
  std::optional<MemberIndex> next;
  if (tally.untouched_state == State::queued) {
    next = spec.array.value().indexes.first_from(tally.frontier);
  }
  if (!queued_.empty() && (!next || *queued_.begin() < *next)) {
    next = *queued_.begin();
  }
  return next;
}

std::vector<MemberIndex> Members::live() const {
  std::vector<MemberIndex> indexes;
  indexes.reserve(live_.size());
  for (const auto& [index, status] : live_) {
    indexes.push_back(index);
  }
  return indexes;
}

std::vector<MemberIndex> Members::on_nodes() const {
  std::vector<MemberIndex> indexes;
  indexes.reserve(on_nodes_.size());
  for (const auto& [allocation, index] : on_nodes_) {
    indexes.push_back(index);
  }
  return indexes;
}

const JobStatus* Members::touched(MemberIndex index) const {
  const auto found = live_.find(index);
  return found == live_.end() ? nullptr : &found->second;
}

std::optional<State> Members::state_of(MemberIndex index, const JobStatus& array) const {
  const ArrayTally& tally = array.array.value();
  if (const JobStatus* member = touched(index)) {
    return member->state;
  }
  const bool is_untouched = index >= tally.frontier && !touched_past_frontier_.contains(index);
  return is_untouched ? std::optional(tally.untouched_state) : std::nullopt;
}

std::optional<MemberIndex> Members::holder_of(AllocationId allocation) const {
  const auto found = on_nodes_.find(allocation);
  return found == on_nodes_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace drover
