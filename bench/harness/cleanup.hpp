#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover::bench {

/// Catches TERM, INT, HUP and PIPE. After one of them check_not_interrupted() fails, so the run
/// ends through an ordinary error and destructors clean up what it started.
void catch_interruptions();
Result<> check_not_interrupted();

/// A new folder that is removed when this object is destroyed.
class ScratchFolder {
 public:
  static Result<ScratchFolder> create(const os::Path& parent);
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  [[nodiscard]] const os::Path& path() const { return path_; }
  [[nodiscard]] Result<os::Path> write(const std::string& name, std::string_view content) const;

 private:
  explicit ScratchFolder(os::Path path) : path_(std::move(path)) {}
  os::Path path_;
};

}  // namespace drover::bench
