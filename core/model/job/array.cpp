#include "core/model/job/array.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Ranges that overlap and have steps can only be joined by listing every member, so their size is
/// bounded more tightly.
constexpr uint64_t kMostInterleaved = 250'000;

uint64_t members_in(const std::vector<IndexRange>& ranges) {
  uint64_t members = 0;
  for (const IndexRange& range : ranges) {
    members += uint64_t{(range.last - range.first) / range.step} + 1;
  }
  return members;
}

bool is_ascending(const std::vector<IndexRange>& ranges) {
  return std::ranges::adjacent_find(ranges, [](const IndexRange& a, const IndexRange& b) {
           return a.last >= b.first;
         }) == ranges.end();
}

Result<> check_size(const std::vector<IndexRange>& ranges) {
  if (const uint64_t members = members_in(ranges); members > limits::kArrayMembers) {
    return fail(Fault::over_limit, "the array has {} members and the limit is {}; split it up",
                members, limits::kArrayMembers);
  }
  return {};
}

Result<IndexRange> parse_range(std::string_view text) {
  const auto [span, step_text] = cut(trim(text), ':');
  const auto [first_text, last_text] = cut(span, '-');
  const auto first = parse_integer<MemberIndex>(first_text);
  const auto last = parse_integer<MemberIndex>(last_text.value_or(first_text));
  const auto step = parse_integer<uint32_t>(step_text.value_or("1"));
  if (!first || !last || !step || *step == 0 || *last > limits::kArrayIndex) {
    return fail(Fault::invalid,
                "{} is not a range of indexes up to {}; write it like 1-100, 0-90:10 or 1,5,7-9",
                quote(text), limits::kArrayIndex);
  }
  if (*last < *first) {
    return fail(Fault::invalid, "the range {} runs backwards; write {}-{}", quote(text), *last,
                *first);
  }
  const MemberIndex reached = *last - ((*last - *first) % *step);
  return IndexRange{*first, reached, reached == *first ? 1 : *step};
}

/// Sorts the ranges, and joins overlapping ones where that is possible without listing their
/// members.
std::vector<IndexRange> merged(std::vector<IndexRange> ranges) {
  std::ranges::sort(ranges, {},
                    [](const IndexRange& range) { return std::pair(range.first, ~range.last); });
  std::vector<IndexRange> joined;
  for (const IndexRange& range : ranges) {
    if (!joined.empty() && joined.back().step == 1 && range.first <= joined.back().last &&
        (range.step == 1 || range.last <= joined.back().last)) {
      joined.back().last = std::max(joined.back().last, range.last);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

/// Rewrites any list of ranges as ascending ranges that cover the same indexes and do not overlap.
IndexSet normalised(const IndexSet& loose) {
  std::vector<MemberIndex> indexes;
  loose.for_each([&](MemberIndex index) { indexes.push_back(index); });
  std::ranges::sort(indexes);
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());

  IndexSet set;
  for (const MemberIndex index : indexes) {
    IndexRange* run = set.ranges.empty() ? nullptr : &set.ranges.back();
    if (run != nullptr && (run->first == run->last || index - run->last == run->step)) {
      run->step = index - run->last;
      run->last = index;
    } else {
      set.ranges.push_back({index, index, 1});
    }
  }
  return set;
}

}  // namespace

uint32_t IndexSet::size() const { return static_cast<uint32_t>(members_in(ranges)); }

std::optional<MemberIndex> IndexSet::first_from(MemberIndex from) const {
  const auto range = std::ranges::lower_bound(ranges, from, {}, &IndexRange::last);
  if (range == ranges.end()) {
    return std::nullopt;
  }
  if (from <= range->first) {
    return range->first;
  }
  return range->last - ((range->last - from) / range->step * range->step);
}

uint32_t IndexSet::count_below(MemberIndex index) const {
  uint32_t below = 0;
  for (const auto& [first, last, step] : ranges) {
    if (first >= index) {
      break;
    }
    below += ((std::min(last, index - 1) - first) / step) + 1;
  }
  return below;
}

std::optional<MemberIndex> IndexSet::at(uint64_t position) const {
  for (const auto& [first, last, step] : ranges) {
    const uint64_t members = uint64_t{(last - first) / step} + 1;
    if (position < members) {
      return static_cast<MemberIndex>(first + (position * step));
    }
    position -= members;
  }
  return std::nullopt;
}

void IndexSet::append(MemberIndex index) {
  if (!ranges.empty() && ranges.back().step == 1 && ranges.back().last + 1 == index) {
    ranges.back().last = index;
  } else {
    ranges.push_back({index, index});
  }
}

Result<ArraySpec> parse_array(std::string_view text) {
  ArraySpec array;
  const auto [list, max_running] = cut(text, '%');
  if (max_running) {
    array.max_running = parse_integer<uint32_t>(trim(*max_running));
    if (array.max_running.value_or(0) == 0) {
      return fail(Fault::invalid, "{} needs a positive running limit after %, as in 1-100%5",
                  quote(text));
    }
  }
  for (const std::string_view part : split(list, ',')) {
    DROVER_TRY(const IndexRange range, parse_range(part));
    array.indexes.ranges.push_back(range);
  }
  DROVER_CHECK(check_size(array.indexes.ranges));
  if (members_in(array.indexes.ranges) > kMostInterleaved) {
    array.indexes.ranges = merged(std::move(array.indexes.ranges));
  }
  if (!is_ascending(array.indexes.ranges)) {
    if (members_in(array.indexes.ranges) > kMostInterleaved) {
      return fail(
          Fault::over_limit,
          "ranges with steps may overlap only in an array of up to {} members; write them apart",
          kMostInterleaved);
    }
    array.indexes = normalised(array.indexes);
  }
  DROVER_CHECK(validate(array.indexes));
  return array;
}

std::string to_string(const ArraySpec& array) {
  std::vector<std::string> parts;
  for (const auto& [first, last, step] : array.indexes.ranges) {
    std::string& part = parts.emplace_back(std::to_string(first));
    if (last != first) {
      part += step == 1 ? fmt::format("-{}", last) : fmt::format("-{}:{}", last, step);
    }
  }
  return join(parts, ",") + (array.max_running ? fmt::format("%{}", *array.max_running) : "");
}

Result<> validate(const IndexSet& indexes) {
  if (indexes.ranges.size() > limits::kArrayRanges) {
    return fail(Fault::over_limit, "the array has {} ranges and the limit is {}; split it up",
                indexes.ranges.size(), limits::kArrayRanges);
  }
  const auto is_sound = [](const IndexRange& range) {
    return range.step > 0 && range.first <= range.last && range.last <= limits::kArrayIndex &&
           (range.last - range.first) % range.step == 0;
  };
  if (indexes.ranges.empty() || !std::ranges::all_of(indexes.ranges, is_sound) ||
      !is_ascending(indexes.ranges)) {
    return fail(Fault::invalid, "array ranges must be ascending and must not overlap");
  }
  return check_size(indexes.ranges);
}

}  // namespace drover
