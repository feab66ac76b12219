#include "client/submission/staging_checks.hpp"

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/staging.hpp"

namespace drover::frontend {
namespace {

/// Whether what an attempt stages out is, or is a part of, what the next one stages in.
bool comes_back(const Transfer& out, const Transfer& in, PathResolver& paths) {
  const os::Path source = paths.with_real_folder(in.on_submit_host);
  if (has_wildcard(out.on_node)) {
    const os::Path folder = paths.with_real_folder(out.on_submit_host + "/");
    return folder == source / "" ||
           (folder == source.parent_path() / "" &&
            os::matches_pattern(os::Path(source.filename()).native(),
                                os::Path(os::Path(out.on_node).filename()).native(), true));
  }
  const std::string from = paths.with_real_folder(in.on_submit_host) + "/";
  const std::string to = paths.with_real_folder(out.on_submit_host) + "/";
  return to.starts_with(from) || from.starts_with(to);
}

/// Each attempt gets a new scratch folder, so a checkpoint that is saved there is lost.
Result<> check_state_survives(const Draft& draft, PathResolver& paths) {
  const Command& command = draft.spec.command;
  if (!draft.saves_state || !uses_placeholder(command.directory, "scratch")) {
    return {};
  }
  for (const Transfer& out : command.stage_out) {
    for (const Transfer& in : command.stage_in) {
      if (comes_back(out, in, paths)) {
        return {};
      }
    }
  }
  return fail(Fault::conflict,
              "the job would lose its checkpoints, since each attempt starts in a new scratch "
              "folder; stage its state both ways, as in --stage-in state --stage-out state, or "
              "give --dir a folder that lasts");
}

/// Refuses a missing input, and two files with the same target. `taken` has the targets of the
/// earlier jobs of the submission, and gets this job's.
Result<> check_targets(const Draft& draft, PathResolver& paths, std::set<std::string>& taken) {
  const JobSpec& spec = draft.spec;
  const auto clash = [](const std::string& target) {
    return fail(Fault::conflict,
                "two files would be staged to {}; give one another name, after a colon",
                quote(target));
  };
  std::set<os::Path> targets;
  for (const Transfer& one : spec.command.stage_in) {
    const std::string& source = one.on_submit_host;
    const std::string& target = one.on_node;
    // If the job starts later, something else may still make the files.
    if (starts_now(spec) && source.find('{') == std::string::npos &&
        !exists_here(source).value_or(true)) {
      return fail(Fault::system, "there is no {} to stage in", quote(source));
    }
    // The contents of several folders may go to one place.
    if (target != "." && !targets.insert(os::Path(target).lexically_normal()).second) {
      return clash(target);
    }
  }
  targets.clear();
  for (const Transfer& one : spec.command.stage_out) {
    const std::string& source = one.on_node;
    const std::string& target = one.on_submit_host;
    const std::string names =
        has_wildcard(source) ? os::Path(target) / os::Path(source).filename() : os::Path(target);
    // A target with a column has been checked for each row.
    const bool has_column = !columns_in(names).empty();
    if (spec.size() > 1 && !draft.may_share_targets && !has_column &&
        !uses_placeholder(names, "index") && !uses_placeholder(names, "id") &&
        !uses_placeholder(names, "number")) {
      return fail(Fault::conflict, "every member would stage out to {}; put {} in that name",
                  quote(names), spec.sweep ? "a column, or {index}," : "{index}");
    }
    if (!source.ends_with("/.") && !targets.insert(paths.with_real_folder(names)).second) {
      return clash(names);
    }
    const bool is_own = has_column || uses_placeholder(names, "job") ||
                        uses_placeholder(names, "id") || uses_placeholder(names, "number");
    if (!is_own && !draft.may_share_targets &&
        !taken.insert(paths.with_real_folder(with_placeholder(names, "name", spec.name))).second) {
      return fail(Fault::conflict,
                  "an earlier job of this submission stages out to {} too; put {{id}} in that name",
                  quote(names));
    }
  }
  return {};
}

}  // namespace

Result<> StagingChecker::check(const Draft& draft) {
  if (is_chain_) {
    staged_out_.clear();
  }
  DROVER_CHECK(check_targets(draft, paths_, staged_out_));
  return check_state_survives(draft, paths_);
}

}  // namespace drover::frontend
