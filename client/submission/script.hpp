#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend {

enum class ScriptKind : uint8_t { other, batch, powershell };

/// A job script, cleaned up so that a Unix node can run it: it has no byte-order mark, and its
/// lines end in LF alone.
struct Script {
  std::string path;  ///< "-" for standard input.
  /// The text starts with the #! line, if there is one, since the kernel looks for it there. Many
  /// jobs may share the text.
  std::shared_ptr<const std::string> text;
  /// The number that the text's first line has in the file, where blank lines may have stood above
  /// #!.
  size_t first_line = 1;

  [[nodiscard]] std::string base_name() const;
  /// The kind of script, judged by the extension of its name.
  [[nodiscard]] ScriptKind kind() const;
};

Result<Script> read_script(const std::string& path);
/// Cleans up the bytes of a file as read_script() does.
Result<Script> make_script(std::string path, std::string_view bytes);
/// Makes a script of text that a command has put together itself, as for `sbatch --wrap`.
Script script_of(std::string text);

inline constexpr std::string_view kNativePrefix = "#DROVER";
inline constexpr size_t kMostDirectives = 10'000;

/// One line of options in a script, such as "#PBS -q short", split into words.
struct Directive {
  std::string place;  ///< For messages, as in "job.sh:3".
  std::vector<std::string> words;
  bool is_in_here_document = false;
};

/// How a scheduler finds its directives and splits them into words. The defaults are Torque's.
struct DirectiveRules {
  bool reads_whole_file = false;  ///< Otherwise the first command ends the directives.
  bool reads_here_documents = false;
  bool allows_indent = true;
  bool is_colon_command = false;  ///< A line that starts with a colon is not a comment.
  bool has_escapes = true;        ///< A backslash takes away the meaning of the next character.
  bool continues_lines = true;    ///< A backslash at the end of a line joins the next to it.
  bool has_comments_in_words = false;
  bool needs_closing_quote = true;
  /// Some releases of the scheduler allow blanks after the #, so such a comment draws a warning.
  bool warns_of_blank = false;
  std::string_view older_prefix;  ///< It starts a directive too, if an option follows.
};

/// The rules of the scheduler whose directives have this prefix.
DirectiveRules rules_for(std::string_view prefix);

/// Returns the directives that start with `prefix`. It adds to `warnings` for a line that seems to
/// be meant as a directive but has no effect.
Result<std::vector<Directive>> scan_directives(const Script& script, std::string_view prefix,
                                               DirectiveRules rules,
                                               std::vector<std::string>& warnings);
inline Result<std::vector<Directive>> scan_directives(const Script& script, std::string_view prefix,
                                                      std::vector<std::string>& warnings) {
  return scan_directives(script, prefix, rules_for(prefix), warnings);
}

}  // namespace drover::frontend
