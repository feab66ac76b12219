#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "os/files.hpp"

/// What the drafting of a job learns from this host's files. The web daemon drafts jobs for other
/// users, and must not reveal to them what it can see. So looking can be forbidden, and the
/// functions that would look then return nothing.
namespace drover::frontend {

/// Call it before any thread starts.
void forbid_inspecting_files();
bool may_inspect_files();

std::optional<bool> is_folder_here(const std::string& path);
std::optional<bool> exists_here(const std::string& path);

/// Gives all the paths that lead to one file the same spelling. It remembers the folders that it
/// has resolved, since a submission may name a million files in a few of them.
class PathResolver {
 public:
  /// Resolves the symbolic links among the folders of a path template, up to its first placeholder.
  std::string with_real_folder(const std::string& pattern);
  /// Also follows a link in the last place, even if its target is yet to be made.
  std::string real_file(const std::string& pattern);

 private:
  std::unordered_map<std::string, std::string> folders_;
};

}  // namespace drover::frontend
