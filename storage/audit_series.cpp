#include "storage/audit_series.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Past this many owners, runs or names, an entry only counts.
constexpr size_t kMostNamed = 2000;
constexpr size_t kLongestList = 4000;

void add_to_runs(std::map<uint64_t, uint64_t>& runs, uint64_t number) {
  auto next = runs.upper_bound(number);
  const bool joins_previous = next != runs.begin() && std::prev(next)->second + 1 >= number;
  const bool joins_next = next != runs.end() && next->first == number + 1;
  if (!joins_previous && !joins_next && runs.size() >= kMostNamed) {
    return;
  }
  uint64_t& last = joins_previous ? std::prev(next)->second : runs[number];
  last = std::max(last, joins_next ? next->second : number);
  if (joins_next) {
    runs.erase(next);
  }
}

std::string shortened(std::string list) {
  return list.size() > kLongestList ? list.substr(0, list.rfind(',', kLongestList)) + ",..."
                                    : std::move(list);
}

}  // namespace

void AuditSeries::add(AuditEntry entry, uint64_t& last_number, Time now) {
  constexpr Duration kLongestGap = std::chrono::minutes(1);
  const AuditTarget target = entry.target.value();
  const Key key{target.command, entry.user,
                entry.host,     target.verb + target.noun,
                target.note,    entry.failure.has_value()};
  const auto is_over = [&](const auto& one) {
    return !one.second.has_changed && now - one.second.latest > kLongestGap;
  };
  if (const auto found = series_.find(key); found == series_.end() || is_over(*found)) {
    std::erase_if(series_, is_over);
    entry.number = ++last_number;
    entry.time = now;
    series_[key].first = std::move(entry);
  }
  Series& series = series_.at(key);
  ++series.count;
  series.latest = now;
  series.has_changed = true;
  if (const auto number = parse_integer<uint64_t>(target.name); number && target.noun == "job") {
    add_to_runs(series.runs, *number);
  } else if (series.other_names.size() < kMostNamed) {
    series.other_names.push_back(target.name);
  }
  if (!target.owner.empty() && series.owners.size() < kMostNamed) {
    series.owners.insert(target.owner);
  }
}

std::string AuditSeries::describe(const Series& series) {
  const AuditTarget& target = series.first.target.value();
  std::vector<std::string> names;
  names.reserve(series.runs.size() + 1);
  for (const auto& [first, last] : series.runs) {
    names.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  if (!series.other_names.empty()) {
    names.push_back(compress_hosts(series.other_names));
  }
  const std::string owners =
      shortened(join(std::vector(series.owners.begin(), series.owners.end()), ", "));
  return fmt::format("{} {}{}{} ({}){}{}", target.verb, counted(series.count, target.noun),
                     owners.empty() ? "" : " of ", owners, shortened(join(names, ",")),
                     target.note.empty() ? "" : ": ", target.note);
}

std::vector<AuditEntry> AuditSeries::take_changed() {
  std::vector<AuditEntry> entries;
  for (Series& series : series_ | std::views::values) {
    if (std::exchange(series.has_changed, false)) {
      AuditEntry& entry = entries.emplace_back(series.first);
      entry.what = series.count > 1 ? describe(series) : entry.what;
      entry.target.reset();
    }
  }
  return entries;
}

}  // namespace drover
