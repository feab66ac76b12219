#include "client/sweeps/row_paths.hpp"

#include <algorithm>

#include "client/submission/local_files.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/staging.hpp"

namespace drover::frontend {

RowPaths::RowPaths(const JobSpec& spec, const Submitter& submitter)
    : columns_(submitter.table.value().columns), may_inspect_(starts_now(spec)) {
  const Command& command = spec.command;
  note_whole_names(command.directory);
  add(Use::output, command.output);
  if (has_error_file(command)) {
    add(Use::error, *command.error);
  }
  for (const Transfer& transfer : command.stage_in) {
    add(Use::input, transfer.on_submit_host);
  }
  for (const Transfer& transfer : command.stage_out) {
    add(Use::result,
        has_wildcard(transfer.on_node)
            ? os::Path(os::Path(transfer.on_submit_host) / last_part_of(transfer.on_node)).native()
            : transfer.on_submit_host);
  }
}

void RowPaths::note_whole_names(const std::string& pattern) {
  for (const std::string_view name : split(pattern, '/')) {
    if (const std::vector<std::string> columns = columns_in(name);
        columns.size() == 1 &&
        name.size() == columns.front().size() + std::string_view("{=}").size()) {
      whole_names_.insert(
          static_cast<size_t>(std::ranges::find(columns_, columns.front()) - columns_.begin()));
    }
  }
}

void RowPaths::add(Use use, const std::string& pattern) {
  note_whole_names(pattern);
  if (!columns_in(pattern).empty() && (use == Use::input || !differs_by_member(pattern))) {
    paths_.push_back({use, pattern});
  }
}

Result<> RowPaths::check(MemberIndex member, const std::vector<std::string>& row) {
  for (const size_t column : whole_names_) {
    if (row.at(column).empty()) {
      return fail(Fault::invalid, "its {} is empty, and names a file or folder; fill in that cell",
                  columns_.at(column));
    }
  }
  for (auto& [use, pattern, members, is_shared] : paths_) {
    if (is_shared) {
      continue;
    }
    std::string path = with_row(pattern, columns_, row);
    if (path.ends_with('/') && use != Use::input) {
      return fail(Fault::invalid, "it leaves the path {} without a file's name; fill in that cell",
                  quote(path));
    }
    if (use == Use::input) {
      if (may_inspect_ && path.find('{') == std::string::npos &&
          !exists_here(path).value_or(true)) {
        return fail(Fault::system, "there is no {} to stage in", quote(path));
      }
      continue;
    }
    if (path.find("//") != std::string::npos || path.find("./") != std::string::npos) {
      path = os::Path(os::Path(path).lexically_normal()).native();
    }
    const auto [first, is_new] = members.try_emplace(std::move(path), member);
    if (!is_new && use == Use::result) {
      return fail(Fault::conflict, "row {} stages out to {} too; put {{index}} in that name",
                  first->second, quote(first->first));
    }
    if (!is_new) {
      is_shared = true;
      members = {};
    }
  }
  return {};
}

void RowPaths::mark_own_files(OutputRules& rules) const {
  for (const Path& path : paths_) {
    if (path.use == Use::output || path.use == Use::error) {
      (path.use == Use::output ? rules.output : rules.error).differs_by_row = !path.is_shared;
    }
  }
}

}  // namespace drover::frontend
