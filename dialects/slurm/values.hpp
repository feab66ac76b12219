#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/host_ranges.hpp"
#include "dialects/common/drafting.hpp"

// Parses and formats the values that Slurm's commands use.

namespace drover::frontend::slurm {

/// The items of a list with commas, without the empty ones.
std::vector<std::string_view> items_of(std::string_view list);

/// Reads "M", "M:S", "H:M:S" or "D-H[:M[:S]]". Returns nothing for no limit.
Result<std::optional<Duration>> parse_time_limit(std::string_view text);
/// Formats a duration like "1:05", "1:00:00" or "2-00:00:00". With `is_padded`, it always has two
/// digits for the hours.
std::string format_span(Duration span, bool is_padded = false);
/// Reads a time such as "now+1hour", "16:00", "4pm", "today", "01/31/27" or "2027-01-31T16:00". A
/// time of day alone is the next such time if `looks_ahead`, and otherwise today's.
Result<Time> parse_date(std::string_view text, Time now, bool looks_ahead);
std::string format_date(Time time);

/// The job's priority for a value of --nice.
int32_t priority_for_nice(int32_t nice);
/// Reads --signal, which is "[B:]SIGNAL[@SECONDS]".
Result<Warning> parse_signal_option(const std::string& text);
/// Reads --array. Slurm also takes brackets around the list, a comma at its end, and 0 for no
/// limit.
Result<ArraySpec> parse_array_option(std::string_view text);
/// Checks the value of -m, which is also where a mistyped long option such as -mem=4G arrives.
Result<> check_distribution(std::string_view text);
/// Adds the types in a list such as "BEGIN,END". As in Slurm, unknown ones are skipped if there is
/// a known one.
Result<> set_mail_types(Mail& mail, std::string_view list);
/// Refuses a list of clusters that does not include this one.
Result<> check_clusters(std::string_view list);
/// Whether --hint stands for --threads-per-core=1. Options about the topology overrule it.
bool hints_at_one_thread(const ParsedArguments& given);

/// Reads --dependency, as in "afterok:12:13,singleton" or "after:12+5?afterany:13". `name` is the
/// job's own, which singleton needs.
Result<std::vector<Dependency>> parse_dependencies(std::string_view list, const std::string& name,
                                                   const Submitter& submitter);

/// Formats an id as "12", or as "12_3" for an array's member.
std::string id_text(const JobId& id);
/// Reads a list of ids, as in "12,13_4,14_[1-3]".
Result<std::vector<JobId>> parse_ids(std::string_view list);

}  // namespace drover::frontend::slurm
