#pragma once

#include <span>
#include <vector>

#include "os/files.hpp"

// What this host can find out about the file system that holds a file.
namespace drover::os {

/// Whether it is on NFS, Lustre or a similar file system. Drover assumes that other hosts share
/// those.
bool is_on_network(const Path& path);
bool is_on_network(const Fd& file);

/// Whether it is on NFS or SMB, where hosts that append to one file overwrite each other's data.
bool loses_concurrent_appends(const Path& path);

/// Syncs files or folders, and returns the errno of each, which is 0 for success. For many on a
/// local disk it is far quicker than a sync() of each.
std::vector<int> sync_all(std::span<const Fd> files);

/// Has the system begin to write what the file holds so far, so that a later sync is short.
void start_sync(const Fd& file);

/// Whether this process's user may write to the file, or make entries in the folder. Sets errno.
bool is_writable(const Path& path);

/// Whether it belongs to neither root nor this process's user.
bool belongs_to_other_user(const Path& path);

}  // namespace drover::os
