#pragma once

#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/pbs/site/statements.hpp"
#include "dialects/pbs/status/attributes.hpp"

// Maps the attributes of Torque's server, queues and nodes to Drover's settings, and back. What has
// no setting, or was set under another of several names, is also kept in the object's `notes`, so
// that qmgr can show it as it was given.

namespace drover::frontend::pbs {

/// The server, or one queue or node.
struct ObjectRef {
  Object object = Object::server;
  std::string name;

  /// The object's section in the configuration, which is empty for the server.
  [[nodiscard]] SettingKey section() const;
};

using Values = std::vector<std::string>;
using SiteAttributes = std::vector<std::pair<std::string, Values>>;

/// Sets or unsets an attribute, and refuses one that is not supported. If the attribute has no
/// effect, the result says why. Otherwise the result is empty.
Result<std::string> assign(ConfigEditor& site, const ObjectRef& target,
                           const Assignment& assignment);
/// Creates a queue or a node. As in Torque, a new queue neither accepts nor starts jobs.
Result<> create(ConfigEditor& site, const ObjectRef& target);

/// The attributes that are set, in the form in which assign() would accept them.
SiteAttributes attributes_in(const ConfigEditor& site, const ObjectRef& target);
/// Joins the values of each attribute with commas, as qmgr's list and qstat show them.
std::vector<Attribute> listed(const SiteAttributes& attributes);

}  // namespace drover::frontend::pbs
