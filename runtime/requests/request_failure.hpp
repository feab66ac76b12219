#pragma once

#include <functional>
#include <optional>

#include "core/protocol/messages.hpp"

namespace drover {

/// Calls `serve`, which must change nothing. If that throws, this logs the request and returns its
/// answer, so that scheduling goes on. StoreDamaged is thrown on, since nothing may go on after it.
std::optional<Answer> answer_if_it_throws(ClientRequest call,
                                          const std::function<void(ClientRequest)>& serve);

}  // namespace drover
