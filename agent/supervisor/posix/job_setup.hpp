#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/slot/posix/slot.hpp"
#include "agent/supervisor/posix/child.hpp"
#include "agent/supervisor/posix/job_folders.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

/// An attempt's files on its node, and the programs that are run for it there.
class JobSetup {
 public:
  /// `owner` is absent if the job is the supervisor's own user's.
  JobSetup(Assignment& assignment, os::Path slot, std::optional<os::Identity> owner);
  JobSetup(const JobSetup&) = delete;
  JobSetup& operator=(const JobSetup&) = delete;
  ~JobSetup();

  /// Makes the scratch folder, and writes the script and the node file. A failure is the node's.
  Result<> prepare();

  /// Why the job's own request keeps it from running on this node, if it does.
  [[nodiscard]] const std::optional<std::string>& refusal() const { return refusal_; }
  /// What the job's owner should be told, once it has run.
  [[nodiscard]] const std::optional<std::string>& notice() const { return notice_; }
  /// Absent if the job writes to no file.
  [[nodiscard]] std::optional<StreamFiles>& stream_files() { return stream_files_; }

  /// The job's first process or, on a node other than its first, the helper that starts its tasks.
  [[nodiscard]] Program first_process() const;
  /// The site's commands run as the job does, with its environment and its output.
  [[nodiscard]] Program checkpointer(const std::string& path, pid_t first_process) const;
  [[nodiscard]] Program restarter(const std::string& path) const;
  /// Copies its input to the job's standard error.
  [[nodiscard]] Program notice_writer(bool has_job_run) const;
  [[nodiscard]] Program courier(std::string_view verb,
                                const std::vector<Transfer>& transfers) const;
  /// With the arguments that Torque gives. `outcome` makes it an epilogue.
  [[nodiscard]] Program site_script(const std::string& path, const Outcome* outcome,
                                    pid_t session) const;
  [[nodiscard]] Program as_owner(std::vector<std::string> arguments) const;

  [[nodiscard]] JobFolders folders() const {
    return {*assignment_, slot_, owner_ ? &*owner_ : nullptr};
  }

 private:
  [[nodiscard]] Result<> write_script() const;
  [[nodiscard]] Result<> write_host_file(const os::Path& path, std::string_view lines) const;
  [[nodiscard]] Result<> write_host_files() const;
  Result<> plan_program();
  void plan_interactive_program();
  Result<> plan_streams();
  [[nodiscard]] OutputTarget output_target(Stream stream) const;
  Result<> join_group(const std::string& name);

  Assignment* assignment_;
  os::Path slot_;
  std::optional<os::Identity> owner_;
  Placeholders values_;
  os::Path kept_;
  Program job_;
  os::Fd input_;
  std::optional<StreamFiles> stream_files_;
  std::optional<std::string> refusal_;
  std::optional<std::string> notice_;
};

}  // namespace drover
