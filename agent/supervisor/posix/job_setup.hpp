#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/slot/posix/slot.hpp"
#include "agent/supervisor/posix/child.hpp"
#include "agent/supervisor/posix/job_folders.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

/// Prepares an attempt's files on its node, and describes each program that is run for it there.
class JobSetup {
 public:
  /// `owner` is absent if the job belongs to the supervisor's own user.
  JobSetup(Assignment& assignment, os::Path slot, std::optional<os::Identity> owner,
           std::string step_socket);
  JobSetup(const JobSetup&) = delete;
  JobSetup& operator=(const JobSetup&) = delete;
  ~JobSetup() = default;

  /// Makes the scratch folder, and writes the script and the node file. A failure is the node's
  /// fault.
  Result<> prepare();

  /// Set if the job asks for something that it cannot have on this node, and says what.
  [[nodiscard]] const std::optional<std::string>& refusal() const { return refusal_; }
  /// A line to add to the job's standard error once it has run.
  [[nodiscard]] const std::optional<std::string>& notice() const { return notice_; }
  /// It is absent if the job writes to no file.
  [[nodiscard]] std::optional<StreamFiles>& stream_files() { return stream_files_; }

  /// On the job's first node, this is its script or command. On the others, it is the helper that
  /// starts its tasks.
  [[nodiscard]] Program first_process() const;
  /// It has the job's environment and limits.
  [[nodiscard]] Program step_manager() const;
  /// The site's checkpoint and restart commands run with the job's environment and output files.
  [[nodiscard]] Program checkpointer(const std::string& path, pid_t first_process) const;
  [[nodiscard]] Program restarter(const std::string& path) const;
  /// A program that copies its input to the job's standard error.
  [[nodiscard]] Program notice_writer(bool has_job_run) const;
  [[nodiscard]] Program courier(std::string_view verb,
                                const std::vector<Transfer>& transfers) const;
  /// A prologue, or an epilogue if `outcome` is given, with the arguments that Torque gives them.
  [[nodiscard]] Program site_script(const std::string& path, const Outcome* outcome,
                                    pid_t session) const;
  /// The job's own prologue or epilogue. It gets the same arguments, but runs as the job does.
  [[nodiscard]] Program own_script(const std::string& pattern, const Outcome* outcome,
                                   pid_t session) const;
  /// Makes every later program append to the job's output files, which an earlier one has opened.
  void keep_streams();
  [[nodiscard]] Program as_owner(std::vector<std::string> arguments) const;

  [[nodiscard]] JobFolders folders() const {
    return {*assignment_, slot_, owner_ ? &*owner_ : nullptr};
  }

  /// `result` is how the job ended, for a program that runs after it.
  [[nodiscard]] Program side_program(const SideProgram& side, std::optional<int32_t> result) const;

 private:
  /// The environment of the programs that run beside the job. Most jobs have none of those.
  [[nodiscard]] const std::vector<std::string>& plain_variables() const;
  [[nodiscard]] Result<> write_host_file(const os::Path& path, std::string_view lines) const;
  [[nodiscard]] Result<> write_host_files() const;
  Result<> plan_program();
  [[nodiscard]] std::string commands_after_profile() const;
  void plan_sourced_script();
  void plan_container(const Container& container);
  void plan_interactive_program();
  Result<> plan_streams();
  [[nodiscard]] OutputTarget output_target(Stream stream) const;
  Result<> join_group(const std::string& name);

  Assignment* assignment_;
  os::Path slot_;
  std::optional<os::Identity> owner_;
  std::string step_socket_;
  Placeholders values_;
  os::Path kept_;
  std::vector<std::string> environment_;
  mutable std::vector<std::string> plain_environment_;
  mutable std::vector<std::string> side_environment_;
  Program job_;
  os::Fd input_;
  std::optional<StreamFiles> stream_files_;
  std::optional<std::string> refusal_;
  std::optional<std::string> notice_;
};

}  // namespace drover
