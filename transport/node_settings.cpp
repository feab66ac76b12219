#include "transport/node_settings.hpp"

#include "core/cluster.hpp"
#include "core/limits.hpp"
#include "os/host.hpp"
#include "os/settings.hpp"

namespace drover {

Resources NodeSettings::capacity() const {
  const Resources machine = os::host_resources();
  return {slots.value_or(machine.cores), memory.value_or(machine.memory)};
}

Result<NodeSettings> load_node_settings(const ClusterFolder& folder) {
  const os::Path path = folder.agent_config();
  DROVER_TRY(const std::string text, std::filesystem::exists(path)
                                         ? os::read_file(path, limits::kConfigFile)
                                         : Result<std::string>());
  DROVER_TRY(os::Settings file, os::Settings::parse(text, path));
  NodeSettings settings{.name = file.text("name").value_or(os::host_name()),
                        .slots = file.integer("slots", 1, limits::kCores),
                        .memory = file.size("memory")};
  if (const Result<> named = validate_plain_name(settings.name); !named) {
    file.reject("name", named.error().message);
  }
  DROVER_CHECK(file.finish());
  return settings;
}

Result<> save_node_settings(const ClusterFolder& folder, const NodeSettings& settings) {
  std::string text = fmt::format("name = \"{}\"\n", settings.name);
  if (settings.slots) {
    text += fmt::format("slots = {}\n", *settings.slots);
  }
  if (settings.memory) {
    text += fmt::format("memory = \"{}\"\n", settings.memory->count);
  }
  return os::replace_file(folder.agent_config(), text);
}

}  // namespace drover
