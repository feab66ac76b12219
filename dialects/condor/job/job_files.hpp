#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/submission/draft.hpp"
#include "dialects/condor/job/job_commands.hpp"
#include "dialects/condor/job/launch.hpp"
#include "os/files.hpp"

namespace drover::frontend::condor {

/// Decides where a job starts, where its streams go, and which files are staged. Paths that it
/// takes and returns are templates.
class JobFiles {
 public:
  JobFiles(JobCommands& commands, Draft& draft, Launch& launch, bool files_may_come)
      : commands_(&commands), draft_(&draft), launch_(&launch), files_may_come_(files_may_come) {}

  /// With `needs_transfer`, IF_NEEDED stages files even if none is listed.
  Result<> read_folders(bool needs_transfer);
  Result<> read_inputs();
  Result<> read_outputs();

  [[nodiscard]] bool is_staged() const { return is_staged_; }
  /// Whether the file is missing, but something that runs before the job may still make it.
  [[nodiscard]] bool is_to_come(const os::Path& path) const;
  /// Returns the path at which the job finds a file of the submit host, or one with a URL. The file
  /// is staged if the job's files are.
  std::string provide(const std::string& path, bool is_program = false);

 private:
  Result<std::string> path_in(std::string_view command);
  Result<> read_mode(bool needs_transfer);
  Result<> read_remaps();
  /// Adds a transfer for each remapped file in an output folder. A remap names a file by the path
  /// that it would arrive at, which starts with `arrives_as`.
  void remap_inside(const std::string& path, const std::string& arrives_as, const os::Path& folder);
  void stage_out(const std::string& written, Transfer rules, const os::Path& folder);
  Result<> upload_outputs(const std::string& url, const std::string& list);

  JobCommands* commands_;
  Draft* draft_;
  Launch* launch_;
  bool files_may_come_;
  os::Path folder_;
  bool is_staged_ = false;
  bool keeps_paths_ = false;
  bool needs_success_ = false;
  std::map<std::string, std::string> remaps_;
};

bool is_url(std::string_view path);

}  // namespace drover::frontend::condor
