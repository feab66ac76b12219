#pragma once

#include <deque>
#include <memory>
#include <string>

#include "core/base/units.hpp"
#include "runtime/replication/messages.hpp"

namespace drover::replication {

/// Time is counted in ticks, and never read from a clock. A server that was stopped for a while
/// therefore does not take its own pause for the silence of the others.
using Ticks = uint64_t;
inline constexpr Duration kTickLength = std::chrono::milliseconds(100);

/// The latest commits, in memory. They bring a standby up to date without a copy of the store.
class CommitLog {
 public:
  struct Entry {
    Position previous;
    Position position;
    std::shared_ptr<const std::string> batch;
    Ticks added = 0;
    Bytes start;  ///< The size of all entries before it, including those that are gone.
  };

  CommitLog() = default;
  explicit CommitLog(Position last) : last_(last) {}

  [[nodiscard]] Position last() const { return last_; }
  /// Whether this log continues from a store at that position.
  [[nodiscard]] bool continues(const Position& position) const;
  /// The entry that follows this index, or null if there is none.
  [[nodiscard]] const Entry* after(uint64_t index) const;
  [[nodiscard]] Bytes size_after(uint64_t index) const;

  void append(Term term, std::string batch, Ticks now);
  /// Forgets entries up to `index`, except for the last `kept` bytes of the log.
  void trim(uint64_t index, Bytes kept);

 private:
  std::deque<Entry> entries_;
  Position last_;
  Bytes end_;
};

}  // namespace drover::replication
