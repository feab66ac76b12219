#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::frontend::condor {

/// The path in the job's folder that has the list of the files which the job was given, and later
/// those that it has made or changed.
inline constexpr std::string_view kResults = ".condor-results";

/// What a job runs. The steps around its program are carried out by a small shell script, which a
/// job without such steps does not get. All arguments are templates.
class Launch {
 public:
  void download(const std::string& url, const std::string& name);
  void upload(const std::string& name, const std::string& url);
  /// Uploads each file that the program makes or changes at the top of its folder.
  void upload_changes(const std::string& folder_url);
  /// Starts the program again for as long as it exits with this code.
  void repeat_on(int64_t exit_code);
  void finish(const std::vector<std::string>& command, Draft& draft) const;

 private:
  std::vector<std::string> steps_;
};

}  // namespace drover::frontend::condor
