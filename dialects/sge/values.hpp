#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

// Reads the values of Grid Engine's options.
namespace drover::frontend::sge {

/// Reads "y", "yes", "n" or "no".
Result<bool> parse_answer(std::string_view text);
/// Whether the last option of this name says yes.
bool says_yes(const ParsedArguments& given, std::string_view name);

/// Reads a duration in which an empty field is zero, as in "1::". INFINITY gives nothing.
Result<std::optional<Duration>> parse_time(std::string_view text);
/// Reads a size in which k, m, g and t are powers of 1000, and their capitals powers of 1024.
/// INFINITY gives nothing.
Result<std::optional<uint64_t>> parse_exact_size(std::string_view text);

struct TaskRange {
  ArraySpec array;
  MemberIndex last = 0;  ///< The end of the range as it was written, which a step may pass over.
  uint32_t step = 1;
};
/// Reads -t, which is "FIRST[-LAST[:STEP]]".
Result<TaskRange> parse_task_range(std::string_view text);

/// Turns the path of -o, -e, -i or -wd into a template.
Result<std::string> parse_path(const Option& option, Warnings& warnings);

/// Rewrites each name in an expression such as "(a|b)&!c*".
std::string with_each_name(std::string_view expression,
                           const std::function<std::string(std::string_view)>& rewrite);
/// Turns an expression over hosts and @groups into a constraint. A group is a property.
std::string host_constraint(std::string_view expression);

}  // namespace drover::frontend::sge
