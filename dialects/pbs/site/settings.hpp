#pragma once

#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/pbs/site/statements.hpp"
#include "dialects/pbs/status/attributes.hpp"

// The attributes of Torque's server, queues and nodes, as Drover's settings.

namespace drover::cli::pbs {

struct ObjectRef {
  Object object = Object::server;
  std::string name;

  /// Empty for the server.
  [[nodiscard]] SettingKey section() const;
};

using Values = std::vector<std::string>;
using SiteAttributes = std::vector<std::pair<std::string, Values>>;

/// Returns why the attribute has no effect, or nothing if it has. Refuses one that is not
/// supported.
Result<std::string> assign(ConfigEditor& site, const ObjectRef& target,
                           const Assignment& assignment);
/// As Torque's, a new queue neither takes nor starts jobs.
Result<> create(ConfigEditor& site, const ObjectRef& target);

/// Those that are set, as assign() would take them.
SiteAttributes attributes_in(const ConfigEditor& site, const ObjectRef& target);
/// With each list on one line.
std::vector<Attribute> listed(const SiteAttributes& attributes);

}  // namespace drover::cli::pbs
