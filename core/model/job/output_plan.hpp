#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job/job_spec.hpp"

// Decides what becomes of an output file's earlier content. A node that writes directly to the file
// and a host that takes delivery of it follow the same rules.
namespace drover {

inline constexpr std::string_view kNoOutput = "/dev/null";

enum class Stream : uint8_t { output, error };

/// The path template of the file that a stream goes to.
const std::string& path_of(const Command& command, Stream stream);
bool has_error_file(const Command& command);
/// Whether the template names a different file for each member of an array, by its index.
bool differs_by_member(std::string_view path);
/// Whether each member has a file of its own for the stream, by its index or by its row.
bool differs_by_member(const Command& command, Stream stream);

/// The attempt that is about to write.
struct OutputWriter {
  AttemptId attempt;
  std::string owner;
  JobNumber first_of_submission{};
  bool is_first_run = true;
  bool resumes = false;  ///< Whether it resumes from a checkpoint.
};

struct OutputPlan {
  enum class Mode : uint8_t {
    append,      ///< Adds to earlier output that counts as the job's own.
    append_new,  ///< Adds to the output of other jobs, and notes where its own part begins.
    truncate,
    set_aside,  ///< Renames the file with `aside_suffix`, and starts a new one.
    share       ///< The first writer of `submission` empties the file, and the others add to it.
  };
  Mode mode = Mode::append;
  std::string aside_suffix;
  std::string owner;
  uint64_t submission = 0;
  JobNumber first_of_submission{};
  /// A shared file that was changed after this time is not emptied. Opening it fails with EEXIST
  /// instead.
  std::optional<Time> spares_changes_after;
  /// For `truncate`: the path does not name the job, so other jobs may be writing to the same file.
  bool may_be_in_use = false;
};

OutputPlan plan_output(const Command& command, Stream stream, const OutputWriter& writer);

/// The suffix of the file that keeps an attempt's output once another attempt has followed it.
std::string aside_suffix(const AttemptId& attempt);

/// Whether the stream is spooled on its node until the attempt is over, even though the node could
/// reach its shared file. A failed attempt then adds nothing to that file, and only one host writes
/// to it.
bool is_spooled_to_share(const Command& command, Stream stream);

/// Whether the path is in or below one of these folders. It goes by the text, and follows no link.
bool is_inside_any(const std::string& path, const std::vector<std::string>& folders);

/// Refuses a job whose output could never get from a node to its file.
Result<> check_deliverable(const Command& command, const std::vector<std::string>& shared_paths);

/// Returns at most `size` bytes, and fewer only at the end of the file.
using ByteSource = std::function<Result<std::string>(uint64_t offset, size_t size)>;
Result<Fingerprint> take_fingerprint(uint64_t begin, uint64_t end, const ByteSource& read);

inline std::optional<Fingerprint>& fingerprint_of(WrittenOutput& written, Stream stream) {
  return stream == Stream::error ? written.error : written.output;
}

/// The line in which a courier tells its supervisor the fingerprints of what it has delivered.
std::string to_string(const WrittenOutput& written);
/// Reads such a line into `written`. Any other text is ignored.
void merge_written(std::string_view line, WrittenOutput& written);

}  // namespace drover
