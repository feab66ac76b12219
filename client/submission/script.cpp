#include "client/submission/script.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover::frontend {
namespace {

std::string with_unix_line_ends(std::string_view text) {
  const bool ends_lines_with_cr = text.find('\n') == std::string_view::npos;
  std::string clean;
  clean.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      clean += text[i];
    } else if (ends_lines_with_cr) {
      clean += '\n';
    } else if (i + 1 < text.size() && text[i + 1] != '\n') {
      clean += '\r';
    }
  }
  return clean;
}

/// Splits a directive into words. A word that starts with # begins a comment.
Result<std::vector<std::string>> split_words(std::string_view line, const DirectiveRules& rules) {
  std::vector<std::string> words;
  std::optional<char> open_quote;
  bool is_in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (!open_quote && (c == ' ' || c == '\t')) {
      is_in_word = false;
      continue;
    }
    if (c == '#' && !open_quote && (!is_in_word || rules.has_comments_in_words)) {
      break;
    }
    if (!std::exchange(is_in_word, true)) {
      words.emplace_back();
    }
    if (rules.has_escapes && c == '\\' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (c == open_quote) {
      open_quote.reset();
    } else if (!open_quote && (c == '"' || c == '\'')) {
      open_quote = c;
    } else {
      words.back() += c;
    }
  }
  if (open_quote && rules.needs_closing_quote) {
    return fail(Fault::malformed, "a {} quote is never closed; close it, or put \\ before it",
                *open_quote);
  }
  return words;
}

/// Returns what follows the prefix, if the line is a directive. A line such as "#PBS_HOME=/x" is
/// only a comment.
std::optional<std::string_view> after_prefix(std::string_view line, std::string_view prefix) {
  if (!line.starts_with(prefix)) {
    return std::nullopt;
  }
  const std::string_view rest = line.substr(prefix.size());
  const bool word_goes_on =
      !rest.empty() && (std::isalnum(static_cast<unsigned char>(rest[0])) != 0 || rest[0] == '_');
  return word_goes_on ? std::nullopt : std::optional(rest);
}

bool is_continued(std::string_view line, bool has_escapes) {
  return line.ends_with(has_escapes ? "\\" : " \\");
}

/// Rewrites a line of a Windows batch file in the shell's style, so that one scanner serves both.
/// "REM PBS -q x" becomes "#PBS -q x".
std::string as_shell_line(std::string_view line) {
  line = trim(line);
  line.remove_prefix(line.starts_with('@') ? 1 : 0);
  const std::vector<std::string_view> words = words_of(line);
  if (words.empty() || lowercase(line) == "echo off") {
    return "";
  }
  if (lowercase(words.front()) != "rem" && !line.starts_with("::")) {
    return std::string(line);
  }
  const std::string_view remark = trim(line.substr(line.starts_with("::") ? 2 : 3));
  const std::vector<std::string_view> said = words_of(remark);
  const bool has_option = said.size() > 1 && said[1].starts_with('-');
  return remark.starts_with('#') ? std::string(remark)
                                 : "#" + std::string(has_option ? remark : "");
}

/// The script's text, with a batch file's comments rewritten to start with #.
std::string with_shell_comments(const Script& script) {
  if (script.kind() != ScriptKind::batch) {
    return *script.text;
  }
  std::string text;
  for (const std::string_view line : split(*script.text, '\n')) {
    text += as_shell_line(replace_all(line, "\xC2\xA0", " ")) + "\n";
  }
  return text;
}

/// Tracks here-documents. `end` is the word that ends the one that is open before this line, and
/// the result is the same for after it. Either is empty if none is open.
std::string_view here_document_after(std::string_view line, std::string_view end) {
  if (!end.empty()) {
    return line == end ? std::string_view() : end;
  }
  const size_t arrows = line.starts_with('#') ? std::string_view::npos : line.find("<<");
  if (arrows == std::string_view::npos) {
    return {};
  }
  line.remove_prefix(std::min(line.find_first_not_of("-\\'\" \t", arrows + 2), line.size()));
  // If a number follows, << is an arithmetic shift.
  return starts_with_digit(line) ? std::string_view()
                                 : line.substr(0, line.find_first_of("'\" \t<>|&;)$"));
}

/// Splits a directive into words, after joining on the lines that continue it. It leaves `index` at
/// the last of those lines.
Result<std::vector<std::string>> words_of_directive(std::string joined,
                                                    const std::vector<std::string_view>& lines,
                                                    size_t& index, std::string_view prefix,
                                                    const DirectiveRules& rules) {
  while (is_continued(joined, rules.has_escapes) && index + 1 < lines.size()) {
    joined.pop_back();
    if (!rules.continues_lines) {
      break;
    }
    const std::string_view next = lines[++index];
    joined += after_prefix(trim(next), prefix).value_or(next);
  }
  return split_words(joined, rules);
}

/// Whether a comment looks like a directive that was written wrongly.
bool resembles_directive(std::string_view line, std::string_view prefix,
                         const DirectiveRules& rules) {
  const std::string tight = rules.warns_of_blank && line.starts_with('#')
                                ? fmt::format("#{}", trim(line.substr(1)))
                                : std::string(line.substr(0, prefix.size() + 2));
  return lowercase(tight).starts_with(lowercase(prefix) + " -");
}

bool is_command(std::string_view line, const DirectiveRules& rules) {
  return !line.empty() && line[0] != '#' && (line[0] != ':' || rules.is_colon_command);
}

/// Below the first command, a line with the prefix may be a command that was commented out. So it
/// counts only if it is not indented and goes on with an option.
bool is_late_directive(std::string_view line, std::string_view prefix) {
  return trim(after_prefix(line, prefix).value_or("")).starts_with('-');
}

std::optional<std::string_view> after_either_prefix(std::string_view line, std::string_view prefix,
                                                    const DirectiveRules& rules) {
  const bool is_older = !rules.older_prefix.empty() && is_late_directive(line, rules.older_prefix);
  return after_prefix(line, is_older ? rules.older_prefix : prefix);
}

std::string comment_warning(const std::string& place, std::string_view prefix, bool is_indented) {
  return fmt::format("{}: this is a comment; write {} to make it a directive{}", place, prefix,
                     is_indented ? ", with no blank before it" : "");
}

/// A directive whose words could be read is refused only if there are too many.
Error refusal_of(const auto& words) {
  return words ? Error{Fault::over_limit, "too many directives"} : words.error();
}

}  // namespace

Result<Script> make_script(std::string path, std::string_view bytes) {
  constexpr size_t kHead = 64;
  const std::string_view text = without_bom(bytes);
  if (text.substr(0, kHead).find('\0') != std::string_view::npos) {
    return fail(Fault::malformed,
                "{} is a program or UTF-16 text; save a script as UTF-8, or run a program with "
                "'drover submit -- PROGRAM'",
                quote(path));
  }
  if (trim(text).empty()) {
    return fail(Fault::malformed, "the script {} is empty; give it a command to run", quote(path));
  }
  // A script with NULs further down carries a binary payload, whose bytes must not change.
  const bool has_payload = text.find('\0') != std::string_view::npos;
  std::string clean = has_payload ? std::string(text) : with_unix_line_ends(text);
  const size_t first = clean.find_first_not_of(" \t\r\n");
  const size_t above = clean.compare(first, 2, "#!") == 0 ? first : 0;
  const auto blank_lines = static_cast<size_t>(std::ranges::count(clean.substr(0, above), '\n'));
  clean.erase(0, above);
  return Script{std::move(path), std::make_shared<std::string>(std::move(clean)), 1 + blank_lines};
}

std::string Script::base_name() const {
  return path == "-" ? "STDIN" : printable(os::Path(path).filename().native());
}

ScriptKind Script::kind() const {
  const std::string suffix =
      lowercase(std::string_view(path).substr(std::min(path.rfind('.'), path.size())));
  if (suffix == ".ps1") {
    return ScriptKind::powershell;
  }
  // Many sites give their shell scripts the extension .cmd.
  return suffix == ".bat" || (suffix == ".cmd" && !text->starts_with('#')) ? ScriptKind::batch
                                                                           : ScriptKind::other;
}

Result<Script> read_script(const std::string& path) {
  Result<std::string> bytes = path == "-"
                                  ? os::read_all(STDIN_FILENO, "the script", limits::kScript)
                                  : os::read_file(path, limits::kScript);
  if (!bytes) {
    const bool is_too_large = bytes.error().fault == Fault::over_limit;
    return fail(Fault::system, "{}{}", bytes.error().message,
                is_too_large ? " for a script; move its data into a file of its own" : "");
  }
  return make_script(path, *bytes);
}

DirectiveRules rules_for(std::string_view prefix) {
  if (prefix == "#SBATCH") {
    return {.allows_indent = false,
            .is_colon_command = true,
            .continues_lines = false,
            .has_comments_in_words = true,
            .older_prefix = "#SLURM"};
  }
  if (prefix == "#BSUB") {
    return {.reads_whole_file = true, .needs_closing_quote = false, .warns_of_blank = true};
  }
  if (prefix == "#$") {
    return {.reads_whole_file = true,
            .reads_here_documents = true,
            .allows_indent = false,
            .has_escapes = false,
            .has_comments_in_words = true,
            .needs_closing_quote = false};
  }
  return {};
}

Result<std::vector<Directive>> scan_directives(const Script& script, std::string_view prefix,
                                               DirectiveRules rules,
                                               std::vector<std::string>& warnings) {
  const std::string text = with_shell_comments(script);
  const std::vector<std::string_view> lines = split(text, '\n');
  // In a Windows script a backslash is part of a path, and escapes nothing.
  rules.has_escapes = rules.has_escapes && script.kind() == ScriptKind::other;
  std::vector<Directive> directives;
  std::optional<size_t> first_command;
  std::string_view here_document;
  for (size_t i = 0; i < lines.size() && !prefix.empty(); ++i) {
    const std::string_view line = trim(lines[i]);
    const auto place = [&, number = script.first_line + i] {
      return fmt::format("{}:{}", script.path, number);
    };
    const auto rest = after_either_prefix(line, prefix, rules);
    here_document = rules.reads_whole_file ? here_document_after(line, here_document) : "";
    if (rest && first_command && !rules.reads_whole_file) {
      warnings.push_back(
          fmt::format("{}: {} lines below the first command (line {}) have no effect; "
                      "move them above it",
                      place(), prefix, *first_command));
      break;
    }
    if (first_command && (!is_late_directive(lines[i], prefix) ||
                          (!here_document.empty() && !rules.reads_here_documents))) {
      continue;
    }
    if (rest && (rules.allows_indent || lines[i].starts_with('#'))) {
      auto words = words_of_directive(std::string(*rest), lines, i, prefix, rules);
      if (!words || directives.size() == kMostDirectives) {
        return fail_at(place(), refusal_of(words));
      }
      directives.push_back({place(), std::move(*words), !here_document.empty()});
    } else if (resembles_directive(line, prefix, rules)) {
      warnings.push_back(comment_warning(place(), prefix, rest.has_value()));
    } else if (is_command(line, rules)) {
      first_command = script.first_line + i;
    }
  }
  return directives;
}

Script script_of(std::string text) { return {"-", std::make_shared<std::string>(std::move(text))}; }

}  // namespace drover::frontend
