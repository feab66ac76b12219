#pragma once

#include <memory>
#include <string>

#include "core/base/error.hpp"

namespace drover::bench {

/// Calls a scratch cluster's REST API, over one connection.
class RestClient {
 public:
  RestClient(std::string url, std::string token);

  /// Returns the body of the answer. An answer with an error status is a failure.
  Result<std::string> call(const std::string& method, const std::string& path,
                           const std::string& body);

 private:
  std::string url_;
  std::string token_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace drover::bench
