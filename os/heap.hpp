#pragma once

namespace drover::os {

/// Has the allocator keep a few megabytes of freed memory. A command that reads one large reply
/// after another would otherwise get fresh pages for each, which costs a listing a tenth of its
/// time.
void reuse_freed_memory();

}  // namespace drover::os
