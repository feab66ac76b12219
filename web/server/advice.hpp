#pragma once

#include <string>

namespace drover::frontend::web {

/// The server and the client library word their advice for the command line. This names the API's
/// operations and keys instead, where it has them.
std::string in_api_terms(std::string message);

}  // namespace drover::frontend::web
