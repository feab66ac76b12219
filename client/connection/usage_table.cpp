#include "client/connection/usage_table.hpp"

#include <algorithm>

#include "client/text/dates.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

Result<Period> parse_period(std::string_view text) {
  constexpr std::array<std::string_view, 3> kNames = {"day", "week", "month"};
  const auto* found = std::ranges::find(kNames, lowercase(text));
  if (found == kNames.end()) {
    return fail(Fault::invalid, "{} is not a period; use day, week or month", quote(text));
  }
  return static_cast<Period>(found - kNames.begin());
}

Result<std::vector<Credential>> parse_credential_list(std::string_view text) {
  std::vector<Credential> kinds;
  for (const std::string_view word : split(text, ',')) {
    const auto* found = std::ranges::find(kCredentials, lowercase(trim(word)), [](Credential kind) {
      return lowercase(to_string(kind));
    });
    if (found == kCredentials.end() || std::ranges::count(kinds, *found) > 0) {
      return fail(Fault::invalid,
                  "cannot sum by {}; name some of user, group, account, queue and qos, once each",
                  quote(word));
    }
    kinds.push_back(*found);
  }
  return kinds;
}

UsageTable::UsageTable(ReportQuery query, Time now) : query_(std::move(query)) {
  query_.since = std::max(query_.since, Time{});
  if (!query_.period) {
    return;
  }
  Window period = os::period_around(query_.since, *query_.period);
  period_starts_.push_back(period.start);
  for (; period.end <= std::min(now, query_.until);
       period = os::period_around(period.end, *query_.period)) {
    period_starts_.push_back(period.end);
  }
}

SumUsage UsageTable::request() const {
  return {query_.by,      query_.since,
          query_.until,   {period_starts_.begin() + (query_.period ? 1 : 0), period_starts_.end()},
          query_.user,    true,
          query_.campaign};
}

void UsageTable::fill(const UsageSums& sums) {
  const std::vector<std::string> columns = headings();
  for (auto [period, names, totals] : sums.rows) {
    if (query_.period) {
      names.insert(names.begin(), format_local(period_starts_.at(period),
                                               query_.period == Period::month ? "%Y-%m" : "%F"));
    }
    UsageRow& row = rows_.emplace_back(UsageRow{.totals = totals});
    for (size_t column = 0; column < columns.size(); ++column) {
      row.names.emplace_back(columns[column], names.at(column));
    }
  }
}

std::vector<std::string> UsageTable::headings() const {
  std::vector<std::string> headings(query_.period ? 1 : 0, "period");
  for (const Credential kind : query_.by) {
    headings.push_back(lowercase(to_string(kind)));
  }
  return headings;
}

Result<UsageTable> fetch_usage(Client& client, const ReportQuery& query) {
  UsageTable usage(query, os::now());
  DROVER_TRY(const UsageSums sums, client.call<UsageSums>(usage.request()));
  usage.fill(sums);
  return usage;
}

}  // namespace drover::frontend
