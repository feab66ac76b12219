#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace drover {

// The conventions between a supervisor and drover-courier, which copies a job's files. Each attempt
// has a folder under kept/ for output that is on its way to the submit host, or that could not get
// there.

inline constexpr std::string_view kKeptOutput = "stdout";
inline constexpr std::string_view kKeptError = "stderr";
inline constexpr std::string_view kKeptScratch = "scratch";

/// The exit codes of `drover-courier stage-out`, from best to worst.
enum class Delivered : uint8_t {
  all = 0,
  not_output = 10,
  not_missing_files = 11,  ///< The job did not create all the files that it named.
  not_files = 12
};

/// How an attempt ended, as far as its node knows. Together with the job's status, this decides
/// whether its output goes into a file that other jobs share.
enum class AttemptEnd : uint8_t {
  succeeded,
  failed,
  failed_for_good,  ///< It failed in a way that no retry follows.
  interrupted,
  overran,
  checkpointed,
  out_of_memory,
  kCount
};

/// The courier's subcommand for each value of AttemptEnd.
inline constexpr auto kStageOutVerbs = std::to_array<std::string_view>(
    {"stage-out", "stage-out-failed", "stage-out-failed-for-good", "stage-out-interrupted",
     "stage-out-overran", "stage-out-checkpointed", "stage-out-out-of-memory"});

/// Whether the last part of a path to stage out is a pattern. If so, the matching files are copied
/// into a folder.
inline bool has_wildcard(std::string_view path) {
  return path.substr(path.rfind('/') + 1).find_first_of("*?") != std::string_view::npos;
}

}  // namespace drover
