#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/assert.hpp"
#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

namespace drover {

enum class State : uint8_t {
  queued,
  held,
  waiting,  ///< It waits for a dependency or a start time.
  running,
  suspended,
  exiting,  ///< It was told to stop, or has ended on one node, but some of its processes remain.
  succeeded,
  failed,
  cancelled,
  kCount
};

inline constexpr std::array kStates = {State::queued,    State::held,      State::waiting,
                                       State::running,   State::suspended, State::exiting,
                                       State::succeeded, State::failed,    State::cancelled};

/// Whether the state is final.
constexpr bool has_ended(State state) {
  switch (state) {
    case State::succeeded:
    case State::failed:
    case State::cancelled:
      return true;
    case State::queued:
    case State::held:
    case State::waiting:
    case State::running:
    case State::suspended:
    case State::exiting:
      return false;
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Whether a job in this state has an attempt on its nodes.
constexpr bool is_on_node(State state) {
  switch (state) {
    case State::running:
    case State::suspended:
    case State::exiting:
      return true;
    case State::queued:
    case State::held:
    case State::waiting:
    case State::succeeded:
    case State::failed:
    case State::cancelled:
      return false;
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string_view to_string(State state);
Result<State> parse_state(std::string_view text);

/// How many jobs are in each state, or a change in those numbers.
struct StateCounts {
  std::array<int64_t, kStates.size()> counts{};
  DROVER_FIELDS(counts)
  bool operator==(const StateCounts&) const = default;

  int64_t& operator[](State state) { return counts.at(value_of(state)); }
  int64_t operator[](State state) const { return counts.at(value_of(state)); }
  StateCounts& operator+=(const StateCounts& other);
  StateCounts& operator-=(const StateCounts& other);
  [[nodiscard]] int64_t on_nodes() const;
  [[nodiscard]] int64_t ended() const;
  [[nodiscard]] int64_t total() const;
  [[nodiscard]] int64_t live() const { return total() - ended(); }
};

}  // namespace drover
