#pragma once

#include <map>
#include <tuple>

#include "core/model/history/accounting.hpp"
#include "storage/reader.hpp"

// The daily sums of what jobs have used, which outlast the jobs' own records.
namespace drover {

/// Charges that have yet to be added to the stored sums.
class DailyCharges {
 public:
  void add(const Credentials& who, const Charge& charge, bool is_imported);
  /// Puts the new sums in the batch, and forgets the charges.
  void write(const View& stored, Batch& batch);
  [[nodiscard]] bool empty() const { return totals_.empty(); }

 private:
  struct Added {
    UsageTotals totals;
    Time last_end;
  };

  Window day_;  ///< The day that was looked up last, which is nearly always today.
  /// The key is the day's start and end, whether the jobs were imported, and their credentials.
  std::map<std::tuple<Time, Time, bool, Credentials>, Added> totals_;
};

/// Sums usage for a report. Whole days come from the daily sums. A day that the query covers only
/// in part comes from the jobs' own records if the history still has them, and otherwise counts
/// whole. The Reader must be on a snapshot.
Result<UsageSums> sum_usage(const Reader& reader, const SumUsage& query, Time now);

}  // namespace drover
