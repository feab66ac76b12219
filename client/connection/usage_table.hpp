#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "core/model/history/accounting.hpp"
#include "os/calendar.hpp"

// Fetches the sums of what jobs have used, for `drover report` and the API.
namespace drover::frontend {

using os::Period;

struct ReportQuery {
  std::vector<Credential> by = {Credential::user};
  std::optional<Period> period;
  Time since;
  Time until = kNever;
  std::optional<std::string> user;
  std::optional<std::string> campaign;
};

Result<Period> parse_period(std::string_view text);
/// Reads a list such as "account,user".
Result<std::vector<Credential>> parse_credential_list(std::string_view text);

struct UsageRow {
  /// The heading and value of each column that the rows are grouped by, as in {"user", "ann"}.
  std::vector<std::pair<std::string, std::string>> names;
  UsageTotals totals;
};

/// Makes the request for a usage report, and turns the response into rows.
class UsageTable {
 public:
  /// Days, weeks and months begin as they do in this host's time zone.
  UsageTable(ReportQuery query, Time now);

  [[nodiscard]] SumUsage request() const;
  void fill(const UsageSums& sums);

  /// The headings of the columns that the rows are grouped by.
  [[nodiscard]] std::vector<std::string> headings() const;
  [[nodiscard]] const std::vector<UsageRow>& rows() const { return rows_; }

 private:
  ReportQuery query_;
  std::vector<Time> period_starts_;
  std::vector<UsageRow> rows_;
};

/// Sums up the usage of all the jobs that the caller may see.
Result<UsageTable> fetch_usage(Client& client, const ReportQuery& query);

}  // namespace drover::frontend
