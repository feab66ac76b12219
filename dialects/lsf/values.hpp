#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

// Reads the values of bsub's options.
namespace drover::frontend::lsf {

/// The labels that keep what bjobs shows again.
inline constexpr std::string_view kSubmitDirectoryLabel = "sub_cwd";
inline constexpr std::string_view kGroupLabel = "job_group";
inline constexpr std::string_view kDescriptionLabel = "job_description";

/// Reads a time limit, which is "M" or "H:M". A host or model after a slash changes nothing.
Result<Duration> parse_minutes(std::string_view text);

/// Reads "[[YYYY:][MM:]DD:]HH:MM". The parts that are left out are chosen so that the time is still
/// to come.
Result<Time> parse_begin(const std::string& text, Time now);

/// Reads a size. A bare number is in megabytes, or in the submitter's LSF_UNIT_FOR_LIMITS.
Result<Bytes> parse_amount(std::string_view text, const Submitter& submitter);
/// Reads a size in which a bare number has this unit.
Result<Bytes> parse_size_in(std::string_view text, std::string_view unit);

/// Reads -Q, as in "99 EXCLUDE(7)" or "all ~1".
Result<std::vector<ExitRule>> parse_requeue_codes(std::string_view text);

/// Turns a path into a template. Only %J and %I stand for anything in it.
std::string path_template(std::string_view text);

/// Turns the host list of -m into a constraint. It is empty if any node will do.
std::string host_constraint(std::string_view list);

/// Removes the blanks and the quotes around a value.
std::string_view unquoted(std::string_view text);

}  // namespace drover::frontend::lsf
