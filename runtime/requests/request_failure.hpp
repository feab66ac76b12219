#pragma once

#include <functional>
#include <optional>

#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Calls `serve`, which must change nothing. If that throws, this logs the request and returns an
/// error for its caller, so that scheduling goes on. StoreDamaged is rethrown, since the server
/// must stop after it.
std::optional<Answer> answer_if_it_throws(ClientRequest call,
                                          const std::function<void(ClientRequest)>& serve);

}  // namespace drover
