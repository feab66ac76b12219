#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "agent/posix/slot.hpp"

namespace drover {

/// An attempt's first process, from the filling in of its templates to its exec.
///
/// Only the child takes on the job's directory, files and environment.
class JobStart {
 public:
  /// Writes the script and the node file into the slot. A failure is the node's, not the job's.
  static Result<JobStart> prepare(const Assignment& assignment, const os::Path& slot);
  JobStart(JobStart&&) = default;
  ~JobStart();

  Result<pid_t> fork();

  /// Why the child never reached the job's program, if it did not. Ask once it has ended.
  [[nodiscard]] std::optional<Outcome> failure() const;

  /// Adds a line to the job's standard error.
  void leave_notice(const std::string& line) const;

 private:
  /// What the child reports when a step fails.
  struct Stumble {
    enum class Step : uint8_t { directory, output, error, limits, exec } step;
    int error;
  };

  JobStart() = default;
  Result<> write_to_slot(const os::Path& path, std::string_view content, mode_t mode);
  Result<> plan_program(const Assignment& assignment, const os::Path& slot);
  [[noreturn]] void become_job(pid_t supervisor, int report, char** arguments,
                               char** environment) const;
  [[nodiscard]] Outcome describe(const Stumble& stumble) const;

  const Command* command_ = nullptr;
  uint64_t open_files_ = 0;
  std::vector<os::Path> slot_files_;
  std::string program_;
  std::string interpreter_;
  std::vector<std::string> arguments_;
  std::vector<std::string> environment_;
  std::string directory_;
  std::string output_;
  std::optional<std::string> error_;
  bool truncates_output_ = false;
  bool truncates_error_ = false;
  os::Fd input_;
  os::Fd stumbles_;
};

}  // namespace drover
