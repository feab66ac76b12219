#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/drafting.hpp"

// The syntax of Slurm's values.

namespace drover::cli::slurm {

/// "M", "M:S", "H:M:S" or "D-H[:M[:S]]". Nothing for no limit.
Result<std::optional<Duration>> parse_time_limit(std::string_view text);
/// "1:05", "1:00:00" or "2-00:00:00". `is_padded` always gives the hours.
std::string format_span(Duration span, bool is_padded = false);
/// "now+1hour", "16:00", "today", "2027-01-31" or "2027-01-31T16:00". A bare time of day is the
/// next one if `looks_ahead`, and else today's.
Result<Time> parse_date(std::string_view text, Time now, bool looks_ahead);
std::string format_date(Time time);

/// "n[01-03,7],x".
Result<std::vector<std::string>> expand_hosts(std::string_view list);
std::string compress_hosts(const std::vector<std::string>& hosts);

/// "afterok:12:13,singleton", for the job of that name.
Result<std::vector<Dependency>> parse_dependencies(std::string_view list, const std::string& name,
                                                   const Submitter& submitter);

/// "12" or "12_3".
std::string id_text(const JobId& id);
/// "12,13_4,14_[1-3]".
Result<std::vector<JobId>> parse_ids(std::string_view list);

}  // namespace drover::cli::slurm
