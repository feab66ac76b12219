#pragma once

#include <span>
#include <string_view>

#include "dialects/pbs/site/statements.hpp"

namespace drover::frontend::pbs {

/// The kind of value that an attribute has, which decides how it is converted to a setting.
enum class ValueForm : uint8_t {
  flag,
  opposite_flag,
  number,
  size,
  clock,
  seconds,
  text,
  list,
  people,      ///< A list of "user@host".
  node_count,  ///< A number of nodes, written as in -l nodes=.
  node_shape,
  queue_type,
  access,    ///< One of the attributes that together make up a queue's `allow`.
  no_effect  ///< Kept only as a note, so that it can be shown again.
};

/// Says which of Drover's settings one of Torque's attributes maps to.
struct AttributeRule {
  std::string_view name;
  ValueForm form;
  /// The setting's key within the object's section. For `no_effect`, it is the reason instead.
  std::string_view key;
};

/// The object's attributes, in the order in which Torque prints them. Where several map to one
/// setting, the first is the primary name, under which it is shown by default.
std::span<const AttributeRule> rules_for(Object object);

/// Whether this attribute of the server maps to the section that applies to every queue.
bool is_for_every_queue(const AttributeRule& rule);

}  // namespace drover::frontend::pbs
