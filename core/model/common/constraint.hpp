#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

// A constraint says which nodes a job may have. Each of a chunk's properties is one, and the
// simplest is the name of a property or of a node. This file has the syntax, and NodeRecord::is()
// has the meaning of each term. A constraint contains no blanks.
//
//   constraint = any | "[" any "]"
//   any        = all { "|" all }
//   all        = factor { "&" factor }
//   factor     = "!" factor | "(" any ")" | term
//   term       = PATTERN | NAME ( "=" | "!=" ) PATTERN | NAME ( "<" | "<=" | ">=" | ">" ) NUMBER
//
// A pattern may use *, ? and [a-c] as a shell does, and ranges of numbers such as [001-128,200].
// It may not begin with a bracket. In "[a|b]", all of the job's nodes must meet the same
// alternative.
namespace drover {

/// The name under which a constraint finds the size of the disk that has a node's scratch folders.
inline constexpr std::string_view kDisk = "disk";
/// The constraint that the server adds for a job which an agent of release 0.1.0 would run wrongly.
inline constexpr std::string_view kCurrentAgent = "agent_revision>=1";

enum class Comparison : uint8_t { equal, unequal, less, at_most, at_least, greater };

struct ConstraintTerm {
  std::string_view name;
  std::optional<Comparison> comparison;  ///< If this is absent, `name` is the whole term.
  std::string_view value;
};

/// Whether the constraint holds, given the truth of its terms. Malformed text never holds.
bool holds(std::string_view constraint, const std::function<bool(const ConstraintTerm&)>& judge);
Result<> validate_constraint(std::string_view constraint);
/// Refuses anything that a node cannot have as a property. That is a name, or NAME=VALUE.
Result<> validate_property(std::string_view property);

/// Whether it is of the form "[a|b]".
inline bool is_shared_choice(std::string_view constraint) { return constraint.starts_with('['); }
/// Returns "a" and "b&c" for "[a|b&c]".
std::vector<std::string_view> alternatives_of(std::string_view shared_choice);

/// Returns the constraint that a node's scratch disk has at least this size.
std::string disk_constraint(Bytes size);

/// Reads a number in a comparison, such as "7.5" or "8G".
std::optional<double> parse_quantity(std::string_view text);
bool is_pattern(std::string_view text);
/// Whether the text fits a shell's pattern, in any letter case.
bool fits_pattern(std::string_view text, std::string_view pattern);

}  // namespace drover
