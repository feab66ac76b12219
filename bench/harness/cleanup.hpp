#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover::bench {

/// Makes TERM, INT, HUP and PIPE end the run by an error, so that what it started is cleaned up.
void catch_interruptions();
Result<> check_not_interrupted();

/// A new folder, removed with this object.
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
