#include "client/submission/target_system.hpp"

#include <algorithm>

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/node/owner_presence.hpp"

namespace drover::frontend {
namespace {

Result<> adapt_to_windows(Draft& draft) {
  Command& command = draft.spec.command;
  if (draft.spec.resources.lists("linux")) {
    return fail(Fault::conflict, "the job asks for both Windows and Linux; choose one");
  }
  if (draft.script && draft.script->starts_with("#!") && draft.script_kind == ScriptKind::other) {
    return fail(Fault::conflict,
                "the script starts with #!, which Windows cannot run; use --os linux, or a .bat, "
                ".cmd or .ps1 file");
  }
  if (command.max_file_size || command.max_process_cpu ||
      !command.login_shell.value_or("").empty()) {
    return fail(Fault::unsupported,
                "Windows has no limit on a file's size or one process's time, and no login shell; "
                "remove that option");
  }
  if (!command.input.empty()) {
    return fail(Fault::unsupported,
                "a job on Windows cannot have an input file; redirect it in the script");
  }
  if (!command.prologue.empty() || !command.epilogue.empty()) {
    return fail(Fault::unsupported,
                "a Windows job can have no prologue or epilogue of its own; remove it");
  }
  command.directory = command.directory == "{home}" ? kScratchFolder : command.directory;
  if (command.directory != kScratchFolder && !is_windows_path(command.directory)) {
    return fail(
        Fault::conflict,
        R"({} is no path on Windows; write it like D:\work, or let the job start in its scratch folder)",
        quote(command.directory));
  }
  draft.spec.resources.add_property(kWindows);
  command.is_powershell = draft.script_kind == ScriptKind::powershell;
  // Drop the variables that a dialect sets to imitate a login on Linux.
  std::erase_if(draft.added.variables, [](const Variable& one) {
    return (one.is_template && is_one_of(one.name, "HOME SHELL PWD")) ||
           (one.name == "PATH" && one.value == kPlainPath);
  });
  return {};
}

}  // namespace

bool is_windows_path(std::string_view text) {
  return text.starts_with(R"(\\)") || (os::kIsWindows && text.starts_with("//")) ||
         (text.size() > 2 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
          text[1] == ':' && (text[2] == '\\' || text[2] == '/'));
}

bool is_for_windows(const JobSpec& spec) {
  return spec.resources.lists(kWindows) || (os::kIsWindows && !spec.resources.lists("linux"));
}

Result<> adapt_to_target_system(Draft& draft, const Submitter& submitter) {
  Command& command = draft.spec.command;
  const bool is_windows = is_for_windows(draft.spec);
  if (!is_windows && is_windows_path(command.directory) && !submitter.is_guest) {
    return fail(Fault::conflict, "{} is a path on Windows; add --os windows",
                quote(command.directory));
  }
  // At many Torque sites .cmd files are shell scripts, so only the first line shows a batch file.
  if (!is_windows && draft.script &&
      (draft.script_kind == ScriptKind::powershell
           ? !draft.script->starts_with("#!")
           : lowercase(draft.script->substr(0, 5)) == "@echo")) {
    return fail(Fault::conflict, "this is a script for Windows; add --os windows");
  }
  if (!is_windows && !submitter.is_guest) {
    return {};
  }
  command.shares_no_files = true;
  if (command.directory == literal_template(submitter.directory.native())) {
    command.directory = kScratchFolder;
  }
  const bool was_inheriting = std::exchange(draft.inherits_environment, false);
  if (was_inheriting && command.login_shell) {
    warn("this host's variables would mean nothing on the job's node; name those that it needs");
  }
  if (!is_windows) {
    if (was_inheriting) {
      give_plain_environment(draft);
    }
    return {};
  }
  command.login_shell = command.login_shell == "" ? std::nullopt : command.login_shell;
  return adapt_to_windows(draft);
}

}  // namespace drover::frontend
