#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

// Options that Grid Engine and LSF treat alike.
namespace drover::frontend {

/// Adds the addresses in a list to those that get the job's mail. Both schedulers run a job whose
/// address is unusable, such as "$USER@mail", so that draws only a warning.
void add_recipients(const Option& option, Mail& mail, Warnings& warnings);

/// Sets a soft limit on the job's processes, and replaces any earlier one of that name. If `value`
/// is absent, there is no limit.
void set_process_limit(Command& command, std::string_view name, std::optional<uint64_t> value);

/// The term of a constraint for a name or pattern, which may be a host's or a group's.
std::string host_term(std::string_view host);

/// The first line of a script.
struct Shebang {
  /// The interpreter, even if it is started through env. It is empty if there is no #! line.
  std::string program;
  std::string flags;
};
Shebang shebang_of(std::string_view script);
/// Whether this path or name is that of a Bourne shell or a C shell.
bool is_shell(std::string_view program);

}  // namespace drover::frontend
