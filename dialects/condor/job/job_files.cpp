#include "dialects/condor/job/job_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "client/submission/local_files.hpp"
#include "client/text/check_choice.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/staging.hpp"
#include "dialects/condor/language/macro_functions.hpp"

namespace drover::frontend::condor {
namespace {

std::vector<std::string> paths_in(std::string_view list) {
  std::vector<std::string> paths;
  for (const std::string_view path : split(unquoted(list), ',')) {
    if (!trim(path).empty()) {
      paths.emplace_back(trim(path));
    }
  }
  return paths;
}

std::string without_last_slash(const std::string& path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

/// Whether the path is relative, and stays inside the folder that it starts from.
bool stays_inside(const os::Path& path) {
  return !path.is_absolute() && std::ranges::count(path, os::Path("..")) == 0;
}

}  // namespace

bool is_url(std::string_view path) {
  const size_t end = path.find("://");
  return end != std::string_view::npos && path.find('/') > end;
}

bool JobFiles::is_to_come(const os::Path& path) const {
  return files_may_come_ && exists_here(path.native()) == false;
}

Result<std::string> JobFiles::path_in(std::string_view command) {
  return commands_->pattern(command).map(template_of);
}

Result<> JobFiles::read_mode(bool needs_transfer) {
  DROVER_TRY(keeps_paths_, commands_->flag("preserve_relative_paths", false));
  DROVER_TRY(const std::string when, commands_->text("when_to_transfer_output").map(lowercase));
  DROVER_CHECK(when.empty() ? Result<>{}
                            : check_choice(when, "on_exit on_exit_or_evict on_success"));
  needs_success_ = when == "on_success";
  if (needs_success_ && commands_->integer("success_exit_code").value_or(0).value_or(0) != 0) {
    return fail(Fault::unsupported, "ON_SUCCESS works only with exit code 0; use ON_EXIT");
  }
  bool lists_files = false;
  for (const char* command : {"transfer_input_files", "public_input_files", "transfer_output_files",
                              "transfer_output_remaps", "output_directory"}) {
    DROVER_TRY(const std::string list, commands_->pattern(command));
    lists_files = lists_files || !list.empty();
  }
  DROVER_TRY(const std::string mode, commands_->text("should_transfer_files").map(lowercase));
  DROVER_CHECK(is_one_of(mode, "true false") || mode.empty()
                   ? Result<>{}
                   : check_choice(mode, "yes no if_needed"));
  if (is_one_of(mode, "no false")) {
    return lists_files ? fail(Fault::conflict, "files to transfer are listed; make this YES")
                       : Result<>{};
  }
  is_staged_ =
      is_one_of(mode, "yes true") || lists_files || needs_transfer || when == "on_exit_or_evict";
  return {};
}

Result<> JobFiles::read_folders(bool needs_transfer) {
  Command& command = draft_->spec.command;
  DROVER_CHECK(read_mode(needs_transfer));
  DROVER_TRY(const std::string initial, path_in("initialdir"));
  folder_ = literal_template(commands_->submitter().directory.native());
  folder_ = initial.empty() ? folder_ : os::Path(folder_ / initial);
  if (!initial.empty() && folder_.native().find('{') == std::string::npos &&
      is_folder_here(folder_) == false && !is_to_come(folder_)) {
    return fail(Fault::invalid, "the directory {} does not exist; create it first",
                quote(folder_.native()));
  }
  DROVER_TRY(const std::string remote, path_in("remote_initialdir"));
  command.directory = remote.empty() ? folder_.native() : remote;
  command.directory = is_staged_ ? kScratchFolder : command.directory;
  const auto stream = [&](const std::string& path) {
    return path.empty() ? "/dev/null" : os::Path(folder_ / path).native();
  };
  DROVER_TRY(command.output, path_in("output").map(stream));
  DROVER_TRY(command.error, path_in("error").map(stream));
  if (command.error == command.output && command.output != "/dev/null") {
    command.error.reset();
  }
  return {};
}

Result<> JobFiles::read_inputs() {
  for (const char* command : {"transfer_input_files", "public_input_files"}) {
    DROVER_TRY(const std::string list, path_in(command));
    for (const std::string& path : paths_in(list)) {
      provide(path);
    }
  }
  DROVER_TRY(const std::string input, path_in("input"));
  if (input.empty() || input == "/dev/null") {
    return {};
  }
  if (const os::Path path = folder_ / input;
      may_inspect_files() && path.native().find('{') == std::string::npos && !is_to_come(path) &&
      !os::try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY)) {
    return os::failure("read", path.native());
  }
  draft_->spec.command.input = provide(input);
  return {};
}

/// A folder's name with a slash after it stands for the folder's contents.
std::string JobFiles::provide(const std::string& path, bool is_program) {
  const os::Path source = folder_ / without_last_slash(path);
  if (is_url(path)) {
    const std::string name =
        os::Path(os::Path(std::string(cut(path, '?').first)).filename()).native();
    launch_->download(path, name);
    return fmt::format("{}/{}", kScratchFolder, name);
  }
  if (!is_staged_) {
    return source;
  }
  std::string name = path.ends_with('/') ? "." : os::Path(source.filename()).native();
  if (keeps_paths_ && stays_inside(path)) {
    name = without_last_slash(os::Path(os::Path(path).lexically_normal()).native());
  }
  // Of two files with the same name, the later one stays.
  std::vector<Transfer>& all = draft_->spec.command.stage_in;
  std::erase_if(all, [&](const Transfer& one) {
    const bool is_replaced = one.on_node == name && name != ".";
    is_program = is_program || (is_replaced && one.is_program);
    return is_replaced;
  });
  all.push_back({.on_node = name, .on_submit_host = source, .is_program = is_program});
  return fmt::format("{}/{}", kScratchFolder, name);
}

Result<> JobFiles::read_remaps() {
  DROVER_TRY(const std::string written, path_in("transfer_output_remaps"));
  const std::string text = std::string(unquoted(written)) + ";";
  std::array<std::string, 2> sides;
  size_t side = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '=' && side == 0) {
      side = 1;
    } else if (text[at] != ';') {
      at += text[at] == '\\' && at + 2 < text.size() ? 1 : 0;
      sides.at(side) += text[at];
    } else if (trim(sides[0]).empty() != trim(sides[1]).empty()) {
      return fail(Fault::invalid, "{} is not like name = path", quote(sides[0]));
    } else {
      remaps_.emplace(without_last_slash(std::string(trim(sides[0]))), trim(sides[1]));
      sides = {};
      side = 0;
    }
  }
  remaps_.erase("");
  return {};
}

void JobFiles::stage_out(const std::string& written, Transfer rules, const os::Path& folder) {
  const std::string path = without_last_slash(written);
  const std::string name =
      keeps_paths_ && stays_inside(path) ? path : os::Path(os::Path(path).filename()).native();
  const auto remap = remaps_.find(name);
  if (remap != remaps_.end() && is_url(remap->second)) {
    launch_->upload(path, remap->second);
    return;
  }
  const bool is_content = (written.ends_with('/') && !keeps_paths_) || name == ".";
  rules.on_node = is_content ? path + "/." : path;
  remap_inside(path, is_content ? "" : name + "/", folder);
  rules.on_submit_host = is_content || has_wildcard(path) ? folder : os::Path(folder / name);
  if (remap != remaps_.end() && !is_content) {
    const os::Path target = folder / remap->second;
    rules.on_submit_host = target.has_filename() ? target : os::Path(target / name);
  }
  std::vector<Transfer>& all = draft_->spec.command.stage_out;
  if (std::ranges::count(all, rules.on_node, &Transfer::on_node) == 0) {
    all.push_back(std::move(rules));
  }
}

void JobFiles::remap_inside(const std::string& path, const std::string& arrives_as,
                            const os::Path& folder) {
  std::vector<Transfer>& all = draft_->spec.command.stage_out;
  for (const auto& [name, target] : remaps_) {
    if (!name.starts_with(arrives_as) || !stays_inside(name) || has_wildcard(path)) {
      continue;
    }
    const os::Path file = (os::Path(path) / name.substr(arrives_as.size())).lexically_normal();
    if (is_url(target) && !arrives_as.empty()) {
      launch_->upload(file, target);
    } else if (!is_url(target) && std::ranges::count(all, file.native(), &Transfer::on_node) == 0) {
      const os::Path to = folder / target;
      all.push_back({.on_node = file,
                     .on_submit_host = to.has_filename() ? to : os::Path(to / file.filename()),
                     .is_optional = true,
                     .needs_success = needs_success_});
    }
  }
}

Result<> JobFiles::upload_outputs(const std::string& url, const std::string& list) {
  if (!remaps_.empty() || keeps_paths_) {
    commands_->blame("output_directory");
    return fail(Fault::unsupported,
                "files that go to a URL keep their base names; remove transfer_output_remaps and "
                "preserve_relative_paths");
  }
  if (list.empty()) {
    launch_->upload_changes(url);
  }
  for (const std::string& path : paths_in(list)) {
    launch_->upload(path,
                    url + "/" + os::Path(os::Path(without_last_slash(path)).filename()).native());
  }
  return {};
}

Result<> JobFiles::read_outputs() {
  if (!is_staged_) {
    return {};
  }
  Command& command = draft_->spec.command;
  draft_->may_share_targets = true;
  DROVER_CHECK(read_remaps());
  DROVER_TRY(const std::string chosen, path_in("output_directory"));
  const os::Path folder = chosen.empty() ? folder_ : os::Path(folder_ / chosen);
  DROVER_TRY(const std::string list, path_in("transfer_output_files"));
  if (is_url(chosen)) {
    return upload_outputs(without_last_slash(chosen), list);
  }
  for (const std::string& path : paths_in(list)) {
    stage_out(path, {.needs_success = needs_success_}, folder);
  }
  if (list.empty()) {
    for (const auto& [name, target] : remaps_) {
      if (name.find('/') == std::string::npos) {
        stage_out(name, {.is_optional = true, .needs_success = needs_success_}, folder);
      }
    }
    command.stage_out.push_back({.on_node = std::string(kResults),
                                 .on_submit_host = folder,
                                 .needs_success = needs_success_,
                                 .takes_changes = true});
  }
  return {};
}

}  // namespace drover::frontend::condor
