#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "client/streams/file_tree.hpp"

namespace drover::frontend {

/// One attempt's output or error, on its way to the file that its job names.
struct ArrivingStream {
  const JobDefinition* job = nullptr;
  AttemptId attempt;
  Stream stream = Stream::output;
  uint64_t size = 0;
  os::Path path;
  OutputDelivery delivery;
};

using Installed = Result<std::optional<Fingerprint>>;

/// Calls `install`, unless the stream has been added to its file before.
///
/// After a broken connection a delivery is asked for again, and another helper may get the request.
/// So each stream that is added to a file is noted in a hidden log in the file's folder. Where that
/// log cannot be made or locked, the stream is installed all the same.
Installed install_once(const ArrivingStream& arriving, const std::function<Installed()>& install);

}  // namespace drover::frontend
