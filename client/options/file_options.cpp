#include "client/options/file_options.hpp"

#include <algorithm>
#include <utility>

#include "client/options/option_values.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/target_system.hpp"
#include "client/sweeps/column_templates.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend {
namespace {

/// Splits "A:B" at its first colon, unless that colon belongs to a drive letter.
std::pair<std::string, std::string> cut_paths(const std::string& text, bool may_have_drive) {
  const size_t colon =
      std::min(text.find(':', may_have_drive && is_windows_path(text) ? 2 : 0), text.size());
  return {text.substr(0, colon), text.substr(std::min(colon + 1, text.size()))};
}

template <bool kIsInward>
Result<> add_transfer(Draft& draft, const std::string& text, const Submitter& submitter) {
  DROVER_CHECK(validate_template(text));
  const bool is_windows = is_for_windows(draft.spec) || draft.script_kind != ScriptKind::other;
  // On Linux "a:/x" is two paths, and not a path on drive A.
  auto [first, second] =
      cut_paths(text, kIsInward ? os::kIsWindows : is_windows && text.find(":\\") == 1);
  std::ranges::replace(kIsInward ? second : first, '\\', is_windows ? '/' : '\\');
  const auto without_slash = [](const os::Path& path) {
    return path.has_filename() ? path : path.parent_path();
  };
  const os::Path source = without_slash(first);
  const os::Path target = second;
  if (source.filename().empty() ||
      (!target.has_filename() && (source.filename() == "." || source.filename() == ".."))) {
    return fail(Fault::invalid, "{} names no file; write PATH, or PATH:NEW_NAME", quote(text));
  }
  const auto here = [&](const std::string& path) {
    const bool is_at_home = path.starts_with("~/");
    const os::Path base = is_at_home ? os::Path(submitter.account.home) : submitter.directory;
    return os::Path(literal_template(base.native())) /
           (is_at_home ? path.substr(2) : with_column_as_start(path));
  };
  const Transfer transfer =
      kIsInward
          ? Transfer{target.has_filename() ? target : target / last_part_of(source), here(source)}
          : staged_out(source, here(target), submitter);
  Command& command = draft.spec.command;
  (kIsInward ? command.stage_in : command.stage_out).push_back(transfer);
  command.directory = command.directory.empty() ? kScratchFolder : command.directory;
  return {};
}

}  // namespace

Result<> set_directory(Draft& draft, const std::string& text, const Submitter& submitter) {
  if (submitter.table && !columns_in(text).empty()) {
    draft.spec.command.directory =
        os::Path(os::Path(literal_template(submitter.directory.native())) /
                 with_column_as_start(text))
            .native();
    return {};
  }
  return assign(draft.spec.command.directory, is_for_windows(draft.spec)
                                                  ? literal_template(text)
                                                  : submitter.existing_folder(text));
}

Result<> set_input(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_CHECK(validate_template(text));
  if (text.empty()) {
    return fail(Fault::invalid, "the path is empty; name a file, or leave the option out");
  }
  draft.spec.command.input = text;
  return {};
}

Result<> set_scratch(Draft& draft, const std::string& flag, const Submitter& /*submitter*/) {
  draft.spec.command.directory = flag == "true" ? kScratchFolder : "";
  return {};
}

Result<> add_stage_in(Draft& draft, const std::string& text, const Submitter& submitter) {
  return add_transfer<true>(draft, text, submitter);
}

Result<> add_stage_out(Draft& draft, const std::string& text, const Submitter& submitter) {
  return add_transfer<false>(draft, text, submitter);
}

Result<> set_output_log(Draft& draft, const std::string& text, const Submitter& submitter) {
  Command& command = draft.spec.command;
  DROVER_TRY(command.output, output_path(text, submitter));
  if (command.output.ends_with('/') || differs_by_member(command.output)) {
    return fail(Fault::invalid,
                "it names one file for all members; use --output for a folder, or for a file each");
  }
  command.error = command.error.value_or(command.output);
  draft.late.has_output_log = true;
  return {};
}

Result<std::string> output_path(const std::string& text, const Submitter& submitter) {
  DROVER_CHECK(validate_template(text));
  if (text.empty()) {
    return fail(Fault::invalid, "the path is empty; use /dev/null to discard the output");
  }
  for (const std::string_view foreign : {"%j", "%a", "%A", "%x", "$DROVER_", "$HOME", "${"}) {
    if (text.find(foreign) != std::string::npos) {
      return fail(Fault::invalid, "{} is not expanded here; use {{job}}, {{index}}, {{name}} or ~/",
                  foreign);
    }
  }
  if (!os::kIsWindows && is_windows_path(text)) {
    return fail(Fault::invalid, "output comes back to this host, where {} is no path", quote(text));
  }
  const bool is_at_home = text.starts_with("~/");
  const std::string& base = is_at_home ? submitter.account.home : submitter.directory.native();
  std::string rest = is_at_home ? text.substr(2) : with_column_as_start(text);
  if (os::kIsWindows) {
    rest = lowercase(rest) == "nul" ? "/dev/null" : os::Path(rest).native();
  }
  // The paths are joined as strings, since os::Path is too slow for a million jobs.
  const auto under = [&](const std::string& folder) {
    return os::is_full_path(rest) ? rest : folder + (folder.ends_with('/') ? "" : "/") + rest;
  };
  const std::string path = under(literal_template(base));
  const bool is_folder = is_folder_here(under(base)).value_or(false);
  return is_folder && !path.ends_with('/') ? path + "/" : path;
}

}  // namespace drover::frontend
