#include "planner/timeline/resource_profile.hpp"

#include <algorithm>

namespace drover {

size_t UsageCurve::steps_by(Time time) const {
  return static_cast<size_t>(std::ranges::upper_bound(steps_, time, {}, &Step::from) -
                             steps_.begin());
}

size_t UsageCurve::split_at(Time time) {
  const size_t next = steps_by(time);
  if (next > 0 && steps_[next - 1].from == time) {
    return next - 1;
  }
  steps_.insert(steps_.begin() + static_cast<ptrdiff_t>(next),
                {time, next == 0 ? 0 : steps_[next - 1].amount});
  return next;
}

void UsageCurve::drop_if_level(size_t step) {
  if (steps_[step].amount == (step == 0 ? 0 : steps_[step - 1].amount)) {
    steps_.erase(steps_.begin() + static_cast<ptrdiff_t>(step));
  }
}

void UsageCurve::add(Window window, int64_t amount) {
  if (amount == 0 || window.start >= window.end) {
    return;
  }
  const size_t first = split_at(window.start);
  const size_t past = split_at(window.end);
  for (size_t step = first; step < past; ++step) {
    steps_[step].amount += static_cast<uint64_t>(amount);
  }
  drop_if_level(past);
  drop_if_level(first);
}

uint64_t UsageCurve::peak(Window window) const {
  uint64_t most = 0;
  if (window.start < window.end) {
    for (size_t step = std::max<size_t>(steps_by(window.start), 1) - 1;
         step < steps_.size() && steps_[step].from < window.end; ++step) {
      most = std::max(most, steps_[step].amount);
    }
  }
  return most;
}

Time UsageCurve::first_gap(uint64_t most, Time from, Duration length, Time before) const {
  Time end = end_of(from, length);
  // The last step's amount is always zero, so a step that is too high has another after it.
  for (size_t step = std::max<size_t>(steps_by(from), 1) - 1;
       step < steps_.size() && steps_[step].from < end; ++step) {
    if (steps_[step].amount > most) {
      from = steps_[step + 1].from;
      if (from >= before) {
        return before;
      }
      end = end_of(from, length);
    }
  }
  return from;
}

Time UsageCurve::last_rise() const {
  for (size_t step = steps_.size(); step-- > 0;) {
    if (steps_[step].amount > held() &&
        (step == 0 || steps_[step].amount > steps_[step - 1].amount)) {
      return steps_[step].from;
    }
  }
  return Time::min();
}

void ResourceProfile::add(Window window, const Resources& resources, int64_t times) {
  cores_.add(window, times * resources.cores);
  memory_.add(window, times * static_cast<int64_t>(resources.memory.count));
  for (const auto& [resource, value] : resources.others.amounts) {
    auto found = std::ranges::find(others_, resource, &std::pair<std::string, UsageCurve>::first);
    found = found == others_.end() ? others_.insert(found, {resource, {}}) : found;
    found->second.add(window, times * static_cast<int64_t>(value));
  }
}

template <class Reading>
Resources ResourceProfile::read(Reading reading) const {
  Resources resources{static_cast<uint32_t>(reading(cores_)), {reading(memory_)}};
  for (const auto& [resource, curve] : others_) {
    resources.others.set(resource, reading(curve));
  }
  return resources;
}

Resources ResourceProfile::held() const {
  return read([](const UsageCurve& curve) { return curve.held(); });
}

Resources ResourceProfile::peak(Window window) const {
  return read([&](const UsageCurve& curve) { return curve.peak(window); });
}

const UsageCurve& ResourceProfile::other(std::string_view resource) const {
  static const UsageCurve kUntouched;
  const auto found =
      std::ranges::find(others_, resource, &std::pair<std::string, UsageCurve>::first);
  return found == others_.end() ? kUntouched : found->second;
}

Time ResourceProfile::first_fit(const Resources& wanted, const Resources& capacity, Time from,
                                Duration length, Time before) const {
  if (!wanted.fits_in(capacity)) {
    return before;
  }
  // Each resource in turn delays the start until it fits. Repeat until none delays it further.
  for (Time tried = Time::min(); tried != from && from < before;) {
    tried = from = cores_.first_gap(capacity.cores - wanted.cores, from, length, before);
    if (wanted.memory.count > 0 && from < before) {
      from = memory_.first_gap(capacity.memory.count - wanted.memory.count, from, length, before);
    }
    for (const auto& [resource, value] : wanted.others.amounts) {
      from = from < before ? other(resource).first_gap(capacity.others.of(resource) - value, from,
                                                       length, before)
                           : from;
    }
  }
  return std::min(from, before);
}

Time ResourceProfile::last_rise() const {
  Time last = std::max(cores_.last_rise(), memory_.last_rise());
  for (const auto& [resource, curve] : others_) {
    last = std::max(last, curve.last_rise());
  }
  return last;
}

}  // namespace drover
