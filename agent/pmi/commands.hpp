#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/pmi/messages.hpp"
#include "core/base/error.hpp"

// The text that a task and its launcher exchange. PMI-1 has lines such as "cmd=get key=k". PMI-2
// has a length in six columns, and then text such as "cmd=kvs-get;key=k;".
namespace drover::pmi {

enum class Version : uint8_t { one, two };

inline constexpr size_t kLongestCommand = 8192;

struct Command {
  std::string name;
  std::vector<KeyValue> fields;

  /// Empty if the field is missing.
  [[nodiscard]] std::string field(std::string_view key) const;
};

std::string write_command(const Command& command, Version version);

/// Removes the first command from `input`, if all of it has arrived. A command that is too long is
/// refused without waiting for its end.
Result<std::optional<Command>> read_command(std::string& input, Version version);

}  // namespace drover::pmi
