#pragma once

#include <string>

#include "dialects/common/commands/program.hpp"

// What Maui's commands share.

namespace drover::frontend::maui {

extern const Program kShowq, kCheckjob, kChecknode, kShowstart, kShowbf, kShowres, kSetres,
    kReleaseres, kDiagnose, kShowstats, kCanceljob, kSetspri;

/// Prints the error as Maui would, and returns the exit code.
int report_error(const Error& error);
/// Replaces the message about an unknown job by Maui's, and leaves other errors alone.
Error with_maui_wording(const JobId& job, const Error& error);

/// Formats a duration as "[D:]HH:MM:SS". No limit, and anything from 100 days up, is "INFINITY".
std::string span_text(std::optional<Duration> span);
/// Formats a time like "Thu Mar 5 09:00:01".
std::string date_text(Time time);
std::string_view state_text(const JobStatus& status);
/// The cores that the job was given or, if it has not started, the cores that it asks for.
uint64_t cores_of(const JobView& job);
/// One of "Busy", "Running", "Idle", "Draining", "Drained" and "Down".
std::string_view state_text(const NodeView& node);
double percent(double part, double whole);

/// Reads the id of a job, which must be the only operand.
Result<JobId> one_job(const ParsedArguments& words);

}  // namespace drover::frontend::maui
