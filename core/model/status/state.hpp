#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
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

class StateSet {
 public:
  constexpr StateSet() = default;
  constexpr StateSet(std::initializer_list<State> states) {
    for (const State state : states) {
      add(state);
    }
  }
  template <class Test>
  static constexpr StateSet where(Test test) {
    StateSet set;
    for (const State state : kStates) {
      if (test(state)) {
        set.add(state);
      }
    }
    return set;
  }

  constexpr void add(State state) { bits_ |= bit_of(state); }
  [[nodiscard]] constexpr bool contains(State state) const { return (bits_ & bit_of(state)) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  constexpr StateSet operator|(StateSet other) const { return of_bits(bits_ | other.bits_); }
  constexpr StateSet operator&(StateSet other) const { return of_bits(bits_ & other.bits_); }
  bool operator==(const StateSet&) const = default;

 private:
  static constexpr uint32_t bit_of(State state) { return 1U << value_of(state); }
  static constexpr StateSet of_bits(uint32_t bits) {
    StateSet set;
    set.bits_ = bits;
    return set;
  }

  uint32_t bits_ = 0;

 public:
  DROVER_FIELDS(bits_)
};

inline constexpr StateSet kPendingStates = {State::queued, State::held, State::waiting};
inline constexpr StateSet kStatesOnNodes = StateSet::where(is_on_node);
inline constexpr StateSet kLiveStates = kPendingStates | kStatesOnNodes;
inline constexpr StateSet kEndedStates = StateSet::where(has_ended);
inline constexpr StateSet kAllStates = kLiveStates | kEndedStates;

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
  [[nodiscard]] StateSet states() const {
    return StateSet::where([this](State state) { return (*this)[state] > 0; });
  }
};

}  // namespace drover
