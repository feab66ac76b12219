#pragma once

#include "os/files.hpp"

/// All that drafting a job learns from this host's files. Nothing means that it may not look.
namespace drover::cli {

/// For a process that drafts other users' jobs, to whom it must not tell what it can see. Call it
/// before any thread starts.
void stop_looking_at_files();
bool may_look_at_files();

std::optional<bool> is_folder_here(const std::string& path);
std::optional<bool> exists_here(const std::string& path);

}  // namespace drover::cli
