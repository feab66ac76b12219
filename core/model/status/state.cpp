#include "core/model/status/state.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/text.hpp"

namespace drover {

std::string_view to_string(State state) {
  constexpr std::array<std::string_view, value_of(State::kCount)> kNames = {
      "queued",  "held",      "waiting", "running",  "suspended",
      "exiting", "succeeded", "failed",  "cancelled"};
  return kNames.at(value_of(state));
}

Result<State> parse_state(std::string_view text) {
  std::vector<std::string> names;
  for (const State state : kStates) {
    if (names.emplace_back(to_string(state)) == lowercase(text)) {
      return state;
    }
  }
  return fail(Fault::invalid, "{} is not a state; use one of {}", quote(text), join(names, ", "));
}

StateCounts& StateCounts::operator+=(const StateCounts& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
  return *this;
}

StateCounts& StateCounts::operator-=(const StateCounts& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::minus{});
  return *this;
}

int64_t StateCounts::on_nodes() const {
  return (*this)[State::running] + (*this)[State::suspended] + (*this)[State::exiting];
}

int64_t StateCounts::ended() const {
  return (*this)[State::succeeded] + (*this)[State::failed] + (*this)[State::cancelled];
}

int64_t StateCounts::total() const { return std::reduce(counts.begin(), counts.end()); }

}  // namespace drover
