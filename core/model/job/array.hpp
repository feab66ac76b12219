#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"

namespace drover {

/// The indexes first, first + step, and so on up to last.
struct IndexRange {
  MemberIndex first = 0;
  MemberIndex last = 0;
  uint32_t step = 1;
  DROVER_FIELDS(first, last, step)
  bool operator==(const IndexRange&) const = default;
};

/// The indexes of an array's members, as ascending ranges that do not overlap.
struct IndexSet {
  std::vector<IndexRange> ranges;
  DROVER_FIELDS(ranges)

  [[nodiscard]] uint32_t size() const;
  [[nodiscard]] bool contains(MemberIndex index) const { return first_from(index) == index; }
  /// Returns the lowest index that is at least `from`.
  [[nodiscard]] std::optional<MemberIndex> first_from(MemberIndex from) const;
  [[nodiscard]] uint32_t count_below(MemberIndex index) const;
  /// Returns the index that has exactly `position` others below it.
  [[nodiscard]] std::optional<MemberIndex> at(uint64_t position) const;

  /// Adds an index that is above all the others.
  void append(MemberIndex index);

  template <class Visit>
  void for_each(Visit visit) const {
    for (const IndexRange& range : ranges) {
      for (uint64_t index = range.first; index <= range.last; index += range.step) {
        visit(static_cast<MemberIndex>(index));
      }
    }
  }
};

struct ArraySpec {
  IndexSet indexes;
  std::optional<uint32_t> max_running;
  std::optional<uint32_t> max_failures;  ///< Once this many members have failed, the rest are held.
  DROVER_FIELDS(indexes, max_running, max_failures)
};

/// Reads "1-100", "1,5,10-20:2" or "0-299%5". Ranges may overlap and come in any order.
Result<ArraySpec> parse_array(std::string_view text);
std::string to_string(const ArraySpec& array);

/// Checks a set that arrived in a message. The methods of IndexSet assume that it has passed this.
Result<> validate(const IndexSet& indexes);

}  // namespace drover
