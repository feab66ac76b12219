#pragma once

#include "client/streams/file_channel.hpp"
#include "client/streams/file_tree.hpp"

// Copies a file or a folder from or to another host. Small files travel many to a request, and
// several requests are under way at once. As with copy_tree(), a transfer carries on past a file
// that cannot be copied, unless the host is unreachable, and returns the first error.
namespace drover::frontend {

Result<> download_tree(FileChannel& channel, const JobFileRef& tree, const os::Path& to,
                       Durability durability);

Result<> upload_tree(const PieceSource& from, FileChannel& channel, const JobFileRef& tree,
                     const StopCheck& should_stop);

}  // namespace drover::frontend
