#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "os/files.hpp"

namespace drover::frontend::condor {

/// What a submit file takes from outside itself: other files, their names, and what commands print.
/// All of it is done with this process's rights, so it is refused where the process drafts jobs for
/// other users.
class Sources {
 public:
  /// With `remembers`, each file is read once and each command is run once.
  explicit Sources(bool remembers = false) : remembers_(remembers) {}

  /// Relative paths start from this folder. If it is empty, that is the working folder.
  void enter(os::Path folder) { folder_ = std::move(folder); }

  /// Returns the text of a file or, if `source` ends with a vertical bar, the output of a command.
  Result<std::string> read(std::string_view source, Bytes limit);
  bool is_missing(const std::string& path);
  /// Returns the paths that match any of the patterns, each once. A folder's path ends with a
  /// slash.
  Result<std::vector<std::string>> find_paths(const std::vector<std::string>& patterns);

  /// How much read() has returned in all, if it remembers.
  [[nodiscard]] Bytes bytes_read() const { return bytes_read_; }
  /// How many answers have depended on which files there are at this moment.
  [[nodiscard]] uint64_t searches() const { return searches_; }

 private:
  [[nodiscard]] Result<std::string> read_anew(std::string_view source, Bytes limit) const;

  bool remembers_;
  os::Path folder_;
  std::map<std::pair<std::string, std::string>, std::string> texts_;  ///< By folder and source.
  Bytes bytes_read_;
  uint64_t searches_ = 0;
};

/// Runs a program with no shell, and fails unless it succeeds. Each system has its own version.
Result<std::string> output_of(std::vector<std::string> command, const os::Path& folder,
                              Bytes limit);

}  // namespace drover::frontend::condor
