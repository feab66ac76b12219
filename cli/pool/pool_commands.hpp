#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace drover::frontend {

struct PoolArgs {
  std::string scheduler;
  std::optional<std::string> name;
  uint32_t most = 0;
  std::optional<Duration> idle_time;
  std::optional<std::string> address;
  std::optional<std::string> commands;
};

/// `given` is for the other scheduler's command that submits a job.
Result<Exit> add_pool(const PoolArgs& args, const std::vector<std::string>& given, Format format);
Result<Exit> remove_pool(const std::string& name, Format format);
Result<Exit> list_pools(Format format);

}  // namespace drover::frontend
