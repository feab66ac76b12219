#include "runtime/queries/check_queue.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "core/base/text.hpp"

namespace drover {

Result<> check_queue(const std::string& name, const ServerConfig& config) {
  if (std::ranges::find(config.policy.queues, name, &QueueConfig::name) !=
      config.policy.queues.end()) {
    return {};
  }
  std::vector<std::string> names;
  std::ranges::transform(config.policy.queues, std::back_inserter(names), &QueueConfig::name);
  return fail(Fault::unknown_queue,
              "there is no queue {}; use one of {}, or define it in drover.toml", quote(name),
              join(names, ", "));
}

}  // namespace drover
