#include "client/submission/program_checks.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "client/submission/local_files.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "os/files.hpp"

namespace drover::frontend {
namespace {

Result<> check_first_line(std::string_view path, std::string_view start) {
  constexpr auto kInterpreters =
      std::to_array<std::pair<std::string_view, std::string_view>>({{".py", "python3"},
                                                                    {".r", "Rscript"},
                                                                    {".pl", "perl"},
                                                                    {".rb", "ruby"},
                                                                    {".jl", "julia"},
                                                                    {".js", "node"},
                                                                    {".lua", "lua"},
                                                                    {".php", "php"},
                                                                    {".tcl", "tclsh"},
                                                                    {".m", "octave"}});
  const std::string name = lowercase(path);
  for (const auto& [suffix, program] : kInterpreters) {
    if (name.ends_with(suffix) && !start.starts_with("#!")) {
      return fail(
          Fault::invalid,
          "{0} has no #! line, so a shell would read it; start it with '#!/usr/bin/env {1}', "
          "or use 'drover submit -- {1} FILE'",
          quote(path), program);
    }
  }
  return {};
}

Result<> check_mode(const os::Path& path, const os::FileFacts& facts) {
  constexpr mode_t kAnyoneMayRun = 0111;
  if ((facts.mode & kAnyoneMayRun) == 0) {
    return fail(Fault::invalid, "{} is not executable; run chmod +x on it", quote(path.native()));
  }
  return {};
}

}  // namespace

std::string name_of_command(std::string_view command) {
  const size_t end = command.find_first_of(" \t\n;|&<>()$`'\"=");
  if (end != std::string_view::npos && !is_windows_path(command) &&
      !exists_here(std::string(command)).value_or(false)) {
    command = command.substr(0, command[end] == '=' ? 0 : end);
  }
  const std::string name = printable(os::Path(std::string(command)).filename().native());
  return name.empty() ? "command" : name;
}

Result<> check_interpreter(const Script& script, const Draft& draft) {
  const std::string shell = draft.spec.command.login_shell.value_or("");
  return draft.script && (shell.empty() || shell.ends_with("sh"))
             ? check_first_line(script.path, *draft.script)
             : Result<>{};
}

Result<> check_program(const os::Path& path) {
  const auto facts = os::facts_of(path, true);
  if (!facts || facts->kind != os::FileFacts::Kind::file) {
    return fail(Fault::invalid, "the program {} is missing, or is not a file; check its path",
                quote(path.native()));
  }
  DROVER_CHECK(check_mode(path, *facts));
  const os::Fd file = os::try_open(path, O_RDONLY);
  const auto start = file ? os::read_at(file, 0, limits::kName.count) : std::nullopt;
  if (!start || start->find('\0') != std::string::npos) {
    return {};
  }
  if (without_bom(*start).starts_with("#!") &&
      (!start->starts_with("#!") || cut(*start, '\n').first.ends_with('\r'))) {
    return fail(Fault::invalid,
                "{} has Windows line ends or a byte-order mark; convert it with dos2unix",
                quote(path.native()));
  }
  return check_first_line(path.native(), *start);
}

Result<> check_shell_command(const std::string& word, const Draft& draft,
                             const Submitter& submitter) {
  const Command& command = draft.spec.command;
  if (word.find('/') == std::string::npos || !draft.spec.dependencies.empty() ||
      !command.stage_in.empty()) {
    return {};
  }
  const os::Path path =
      os::Path(with_placeholder(command.directory, "home", submitter.account.home)) / word;
  const auto facts = os::facts_of(path, true);
  return facts && facts->kind == os::FileFacts::Kind::file ? check_mode(path, *facts) : Result<>{};
}

}  // namespace drover::frontend
