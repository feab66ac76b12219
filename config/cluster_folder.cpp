#include "config/cluster_folder.hpp"

#include <array>

#include "core/base/ids.hpp"

namespace drover {

std::string_view to_string(Daemon daemon) {
  constexpr std::array kNames = {"server", "door", "agent", "web", "gate"};
  return kNames.at(value_of(daemon));
}

std::string_view to_string(Port port) { return port == Port::door ? "door" : "agent"; }

os::Path ClusterFolder::pid_file(Daemon daemon) const {
  return path_ / fmt::format("{}.pid", to_string(daemon));
}

os::Path ClusterFolder::log_file(Daemon daemon) const {
  return path_ / fmt::format("{}.log", to_string(daemon));
}

}  // namespace drover
