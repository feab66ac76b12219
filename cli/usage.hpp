#pragma once

#include <map>

#include "core/client_protocol.hpp"
#include "transport/client.hpp"

/// Sums jobs up, for `drover report` and the API.
namespace drover::cli {

enum class Period : uint8_t { day, week, month };

struct ReportQuery {
  std::vector<Credential> by = {Credential::user};
  std::optional<Period> period;
  Time since;
  Time until = kNever;
  std::optional<std::string> user;
};

Result<Period> parse_period(std::string_view text);
/// Reads "account,user".
Result<std::vector<Credential>> parse_credential_list(std::string_view text);

/// What was used, of what was set aside.
struct Efficiency {
  double used = 0;
  double had = 0;

  [[nodiscard]] std::optional<double> value() const {
    return had > 0 ? std::optional(used / had) : std::nullopt;
  }
};

/// Hours count in the period that they fell in, a wait in that of its start, and all else in that
/// of the job's end.
struct Tally {
  uint64_t ended = 0;
  uint64_t failed = 0;
  double core_hours = 0;
  double gpu_hours = 0;
  uint64_t starts = 0;
  Duration waited{};
  std::optional<Duration> max_wait;
  Efficiency cpu;
  Efficiency memory;
  Efficiency time;

  [[nodiscard]] std::optional<Duration> mean_wait() const {
    return starts > 0 ? std::optional(waited / static_cast<int64_t>(starts)) : std::nullopt;
  }
};

struct UsageRow {
  /// Each column that tells rows apart, as in {"user", "ann"}.
  std::vector<std::pair<std::string, std::string>> names;
  Tally tally;
};

class UsageSheet {
 public:
  UsageSheet(ReportQuery query, Time now);

  /// A job or a member, which has been free to run since `eligible`.
  void add(const JobView& job, Time eligible);
  /// The columns that tell rows apart.
  [[nodiscard]] std::vector<std::string> headings() const;
  [[nodiscard]] std::vector<UsageRow> rows() const;

 private:
  [[nodiscard]] bool covers(Time moment) const {
    return query_.since <= moment && moment < query_.until;
  }
  Tally& tally_at(Time moment, const Credentials& who);
  void add_hours(const JobView& job, const Credentials& who);

  ReportQuery query_;
  Time now_;
  drover::Window period_;  ///< The last that was looked up.
  std::string period_name_;
  std::map<std::vector<std::string>, Tally> tallies_;
};

/// Of all the jobs in the history that the caller may see.
Result<UsageSheet> gather_usage(Client& client, const ReportQuery& query);

}  // namespace drover::cli
