#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::cli {

enum class ScriptKind : uint8_t { other, batch, powershell };

/// A job script as a Unix node needs it: no byte-order mark, and lines that end in LF alone.
struct Script {
  std::string path;  ///< "-" for standard input.
  /// With its #! line first, where the kernel looks for it. Many jobs may share it.
  std::shared_ptr<const std::string> text;
  size_t first_line = 1;  ///< In the file, which may have had blank lines above #!.

  [[nodiscard]] std::string base_name() const;
  /// By the end of its name.
  [[nodiscard]] ScriptKind kind() const;
};

Result<Script> read_script(const std::string& path);
/// Cleans up the bytes of a file as read_script() does.
Result<Script> make_script(std::string path, std::string_view bytes);
/// For text that a command has put together.
Script script_of(std::string text);

inline constexpr std::string_view kNativePrefix = "#DROVER";

struct Directive {
  std::string place;  ///< "job.sh:3".
  std::vector<std::string> words;
  bool is_in_here_document = false;
};

/// Grid Engine reads the whole file. The other schedulers stop at the first command.
enum class DirectiveScope : uint8_t { first_command, whole_file };

/// The lines that start with `prefix`, as far as `scope` goes. Lines that look meant as
/// directives but are not, add to `warnings`.
Result<std::vector<Directive>> scan_directives(
    const Script& script, std::string_view prefix, std::vector<std::string>& warnings,
    DirectiveScope scope = DirectiveScope::first_command);

}  // namespace drover::cli
