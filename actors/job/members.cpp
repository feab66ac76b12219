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

Members::Members(const JobReader& reader, JobNumber array, const ArrayTally& tally)
    : rows_(std::in_place, reader, array) {
  reader.for_each_member(array, JobReader::Members::live, 0, [&](MemberIndex index, JobStatus job) {
    if (job.state == State::queued) {
      job.ahead ? void(launched_ahead_.insert(index)) : queued_.insert(index, job.request);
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
  const bool may_be_live = !has_ended(array.array.value().untouched_state) || live_.contains(index);
  return may_be_live ? touch_even_if_cancelled(index, spec, array) : nullptr;
}

JobStatus* Members::touch_even_if_cancelled(MemberIndex index, const JobSpec& spec,
                                            JobStatus& array) {
  if (const auto found = live_.find(index); found != live_.end()) {
    return &found->second;
  }
  ArrayTally& tally = array.array.value();
  const IndexSet& indexes = spec.array.value().indexes;
  if (index < tally.frontier || !indexes.contains(index) ||
      !touched_past_frontier_.insert(index).second) {
    return nullptr;
  }
  for (auto next = indexes.first_from(tally.frontier);
       next && touched_past_frontier_.erase(*next) > 0; next = indexes.first_from(tally.frontier)) {
    tally.frontier = *next + 1;
  }
  --tally.untouched;
  ++tally.touched[tally.untouched_state];
  JobStatus& member = live_[index] = untouched_status(spec, array);
  if (spec.varies_by_row()) {
    member.request = spec.sweep->request_of(rows_.value().at(index));
    upcoming_.erase(index);
  }
  return &member;
}

JobStatus& Members::take_back(MemberIndex index, JobStatus member, ArrayTally& tally) {
  tally.never_started -= member.has_started() ? 0 : 1;
  uncount_end(member, tally);
  return live_[index] = std::move(member);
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
    member.ahead ? void(launched_ahead_.insert(index)) : queued_.insert(index, member.request);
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

void Members::look_ahead(const JobSpec& spec, const ArrayTally& tally) {
  // Enough to fill a large cluster with members of each of a few kinds.
  constexpr uint32_t kMostUpcoming = 4096;
  if (!spec.varies_by_row() || tally.untouched_state != State::queued || !upcoming_.empty()) {
    return;
  }
  const IndexSet& indexes = spec.array.value().indexes;
  uint32_t wanted = std::min(tally.untouched, kMostUpcoming);
  for (auto index = indexes.first_from(tally.frontier); index && wanted > 0;
       index = indexes.first_from(*index + 1)) {
    if (!touched_past_frontier_.contains(*index)) {
      upcoming_.insert(*index, spec.sweep->request_of(rows_.value().at(*index)));
      --wanted;
    }
  }
}

void Members::choose_next(const JobSpec& spec, ArrayTally& tally) {
  if (!spec.varies_by_row() && !queued_.has_own_requests()) {
    tally.next.reset();
    return;
  }
  look_ahead(spec, tally);
  const bool are_untouched_queued = tally.untouched_state == State::queued && tally.untouched > 0;
  const auto count = [&](const OwnRequest& request) {
    const size_t untouched = spec.varies_by_row() ? upcoming_.count(request)
                                                  : size_t{request.empty() ? tally.untouched : 0};
    return static_cast<uint32_t>(queued_.count(request) + (are_untouched_queued ? untouched : 0));
  };
  OwnRequest request = tally.next ? tally.next->request : OwnRequest{};
  if (count(request) == 0 && !queued_.empty()) {
    request = queued_.first_request();
  } else if (count(request) == 0 && are_untouched_queued) {
    request = upcoming_.first_request();
  }
  tally.next = {request, count(request)};
}

std::optional<MemberIndex> Members::next_to_start(const JobSpec& spec, const ArrayTally& tally) {
  const OwnRequest request = tally.next ? tally.next->request : OwnRequest{};
  std::optional<MemberIndex> next;
  if (tally.untouched_state == State::queued && spec.varies_by_row()) {
    look_ahead(spec, tally);
    next = upcoming_.first(request);
  } else if (tally.untouched_state == State::queued && request.empty()) {
    next = spec.array.value().indexes.first_from(tally.frontier);
  }
  const std::optional<MemberIndex> touched = queued_.first(request);
  return touched && (!next || touched < next) ? touched : next;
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
