#include "client/text/suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// Drover's words, each with those that other schedulers use for the same thing. By spelling alone,
/// "cpus" would be nearest to "gpus" and not to "cores".
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"cores", "c cpu cpus ncpus cpus-per-task ntasks ppn procs threads"},
     {"queue", "partition"},
     {"output", "o stdout"},
     {"error", "e stderr"},
     {"after-ok", "depend dependency"},
     {"dir", "chdir cwd workdir"},
     {"cancel", "del delete kill rm stop"},
     {"jobs", "list ls ps"}});

std::string bare(std::string_view word) {
  return lowercase(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

/// The number of letters to add, remove, change or swap to turn one word into the other.
size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  std::vector<size_t> above = row;
  for (size_t i = 1; i <= one.size(); ++i) {
    const std::vector<size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (size_t j = 1; j <= other.size(); ++j) {
      row[j] = std::min(
          {above[j] + 1, row[j - 1] + 1, above[j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// How far apart two words are, or nothing if they are not alike at all.
std::optional<size_t> distance_between(const std::string& word, const std::string& known) {
  constexpr size_t kShortestPart = 3;
  if (std::ranges::any_of(kSynonyms, [&](const auto& entry) {
        return entry.first == known && is_one_of(word, entry.second);
      })) {
    return 0;
  }
  const size_t most_slips = (word.size() + 1) / 3;
  if (const size_t slips = edit_distance(word, known); slips <= most_slips) {
    return slips;
  }
  const bool is_part =
      known.starts_with(word) ||
      (known.size() >= kShortestPart && (word.starts_with(known) || word.ends_with(known)));
  return is_part ? std::optional(most_slips + 1) : std::nullopt;
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  const std::string wanted = bare(word.substr(0, limits::kName.count));
  std::optional<size_t> least;
  std::string nearest;
  for (const std::string& candidate : known) {
    if (const auto distance = distance_between(wanted, bare(candidate));
        distance && (!least || *distance < *least)) {
      least = distance;
      nearest = candidate;
    }
  }
  return least && !wanted.empty() ? fmt::format("; did you mean '{}'?", nearest) : "";
}

}  // namespace drover::frontend
