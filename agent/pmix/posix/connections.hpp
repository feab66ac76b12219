#pragma once

#include "os/files.hpp"

// libpmix would listen on a port of its own, and believe a client's word about who it is. It has no
// setting that changes either. So this program defines listen() and accept() for it, and the
// library gets only the connections that are handed over here.
namespace drover::pmi {

/// Call it before PMIx_server_init().
Result<> replace_library_listener();

/// Fails if the library has not called this program's listen(), and so has a port open.
Result<> check_library_listener();

void hand_to_library(const os::Fd& connection);

}  // namespace drover::pmi
