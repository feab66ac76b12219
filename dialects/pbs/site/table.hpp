#pragma once

#include <span>
#include <string_view>

#include "dialects/pbs/site/statements.hpp"

namespace drover::cli::pbs {

/// How an attribute's values stand in a setting.
enum class ValueForm : uint8_t {
  flag,
  opposite_flag,
  number,
  size,
  clock,
  seconds,
  text,
  list,
  people,      ///< Each "user@host".
  node_count,  ///< As in -l nodes=.
  node_shape,
  queue_type,
  access,    ///< One of the attributes that together make a queue's `allow`.
  no_effect  ///< It has no effect. It is kept as a note, so that it can be shown again.
};

struct AttributeRule {
  std::string_view name;
  ValueForm form;
  /// The setting's key, within the subject's section. For an idle one, why it has no effect.
  std::string_view key;
};

/// In the order in which Torque prints them. Of several for one key, the first is the usual one.
std::span<const AttributeRule> rules_for(Object object);

/// Whether the server's attribute of this name is a setting in the section for every queue.
bool is_for_every_queue(const AttributeRule& rule);

}  // namespace drover::cli::pbs
