#pragma once

#include <string>

#include "dialects/common/commands/program.hpp"

// What Maui's commands share.

namespace drover::cli::maui {

extern const Program kShowq, kCheckjob, kChecknode, kShowstart, kShowbf, kShowres, kSetres,
    kReleaseres, kDiagnose, kShowstats, kCanceljob, kSetspri;

/// Reports the error in Maui's way, and returns the exit code.
int report_error(const Error& error);
/// In Maui's words, if the job is unknown.
Error with_maui_wording(const JobId& job, const Error& error);

/// "[D:]HH:MM:SS", or "INFINITY" for none or from 100 days.
std::string span_text(std::optional<Duration> span);
/// "Thu Mar  5 09:00:01".
std::string date_text(Time time);
std::string_view state_text(const JobStatus& status);
/// Those that it has, or else those that it asks for.
uint64_t cores_of(const JobView& job);
/// "Busy", "Running", "Idle", "Draining", "Drained" or "Down".
std::string_view state_text(const NodeView& node);
double percent(double part, double whole);

/// The only operand, as a job.
Result<JobId> one_job(const ParsedArguments& words);

}  // namespace drover::cli::maui
