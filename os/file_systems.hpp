#pragma once

#include "os/files.hpp"

// What this host can tell of the place where a file is, or would be.
namespace drover::os {

/// Whether it is on NFS, Lustre or a similar file system, which other hosts are taken to share.
bool is_on_network(const Path& path);
bool is_on_network(const Fd& file);

/// Whether it is on NFS or SMB, where hosts that append to one file overwrite each other's data.
bool loses_concurrent_appends(const Path& path);

/// Whether this process's user may write to the file, or make entries in the folder. Sets errno.
bool is_writable(const Path& path);

/// Whether it belongs to neither root nor this process's user.
bool belongs_to_other_user(const Path& path);

}  // namespace drover::os
