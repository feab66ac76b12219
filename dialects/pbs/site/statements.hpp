#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

// Parses the language of qmgr.

namespace drover::frontend::pbs {

enum class Verb : uint8_t { active, create, remove, set, unset, list, print, quit };
enum class Object : uint8_t { server, queue, node };
enum class Change : uint8_t { set, add, take };

struct Assignment {
  std::string name;
  Change change = Change::set;
  /// Empty if the attribute is only named, as in unset or list.
  std::vector<std::string> values;
};

struct Statement {
  Verb verb = Verb::quit;
  Object object = Object::server;
  std::vector<std::string> names;
  std::vector<Assignment> assignments;
};

struct RawStatement {
  size_t line = 0;
  std::string text;
};

/// Splits text into statements at line ends and semicolons. It drops comments, and joins lines that
/// end in a backslash.
std::vector<RawStatement> split_statements(std::string_view text);
Result<Statement> parse_statement(std::string_view text);

}  // namespace drover::frontend::pbs
