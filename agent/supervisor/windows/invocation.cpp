#include "agent/supervisor/windows/invocation.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr size_t kLongestBatchLine = 8000;

std::optional<os::Path> find_program(const std::string& name, const os::Launch& launch) {
  const std::string search_path = launch.variables.value().get("PATH");
  std::vector<std::string_view> folders = {""};
  if (name.find_first_of("/\\:") == std::string::npos) {
    std::ranges::copy(split(search_path, ';'), std::back_inserter(folders));
  }
  for (const std::string_view folder : folders) {
    for (const char* suffix : {"", ".com", ".exe", ".bat", ".cmd", ".ps1"}) {
      os::Path path = launch.directory.value() / replace_all(folder, "\"", "") / (name + suffix);
      if (path.has_extension() &&
          os::facts_of(path, true).value_or(os::FileFacts{}).kind == os::FileFacts::Kind::file) {
        return path;
      }
    }
  }
  return std::nullopt;
}

/// Quotes a word for cmd.exe, which takes everything between quotes literally except a quote. A
/// quote is doubled, so that the text after it is still between quotes.
std::string batch_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(R"(-_./\:+)").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain)
             ? word
             : "\"" + replace_all(word, "\"", "\"\"") + "\"";
}

Result<> invoke_batch_file(const std::vector<std::string>& words, const os::Path& system,
                           os::Launch& launch) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), batch_word);
  const std::string line = join(quoted, " ");
  if (line.find_first_of("\r\n") != std::string::npos || line.size() > kLongestBatchLine) {
    return fail(
        Fault::invalid,
        "a batch file's arguments must be one line of at most {} bytes; pass more with --env",
        kLongestBatchLine);
  }
  // The command is passed in a variable. cmd.exe does not expand a variable's value again, so a %
  // in an argument is kept.
  launch.variables.value().set("DROVER_COMMAND", line);
  launch.program = system / "cmd.exe";
  launch.command_line =
      fmt::format(R"(cmd.exe /d /e:on /v:off /s /c "{} 65001 >nul & %DROVER_COMMAND%")",
                  os::with_backslashes(system / "chcp.com"));
  return {};
}

}  // namespace

std::string script_for_windows(std::string_view script, bool is_powershell) {
  // Without a byte-order mark, PowerShell would read the file in a local code page.
  std::string text = is_powershell ? "\xEF\xBB\xBF" : "";
  for (const std::string_view line : split(script, '\n')) {
    text.append(!is_powershell && trim(line).starts_with('#') ? "@rem" : line).append("\r\n");
  }
  return text;
}

Result<> invoke(std::vector<std::string> words, const os::Path& runner, os::Launch& launch) {
  const std::optional<os::Path> program = find_program(words.at(0), launch);
  if (!program) {
    return fail(Fault::invalid,
                "cannot run {}: it is not in the job's folder or on its PATH; one of cmd.exe's own "
                "commands needs 'cmd "
                "/c' before it",
                quote(words.front()));
  }
  words.front() = os::with_backslashes(*program);
  for (size_t i = 1; i < words.size(); ++i) {
    launch.variables.value().set(fmt::format("DROVER_ARG{}", i), words[i]);
  }
  const os::Path system = os::Path(os::Variables::of_system().get("SystemRoot")) / "System32";
  const std::string suffix = lowercase(program->extension().string());
  if (is_one_of(suffix, ".bat .cmd")) {
    return invoke_batch_file(words, system, launch);
  }
  launch.program = *program;
  if (suffix == ".ps1") {
    launch.program = system / "WindowsPowerShell/v1.0/powershell.exe";
    launch.variables.value().set("DROVER_SCRIPT",
                                 std::exchange(words.front(), os::with_backslashes(runner)));
    words.insert(words.begin(), {"powershell.exe", "-NoProfile", "-NonInteractive",
                                 "-ExecutionPolicy", "Bypass", "-File"});
  }
  launch.command_line = os::command_line_of(words);
  return {};
}

}  // namespace drover
