#include "dialects/condor/dag/node_files.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/submission/local_files.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/job/command_names.hpp"
#include "dialects/condor/language/line_reader.hpp"
#include "dialects/condor/language/submit_file.hpp"

namespace drover::frontend::condor {
namespace {

/// A bound on the submit files and variables of all nodes, with each counted for each of its nodes.
constexpr Bytes kMostInterpreted = mebibytes(1024);

bool refers_to(std::string_view text, std::string_view macro) {
  for (auto use = find_reference(text); use; use = find_reference(text, use->begin + 1)) {
    if (lowercase(trim(use->body.substr(0, use->body.find_first_of(":,")))) == macro) {
      return true;
    }
  }
  return false;
}

/// These macros tell how the other nodes have fared, which nobody knows at submission.
Result<> check_no_progress_macro(std::string_view text, std::string_view place) {
  for (const std::string_view macro : {"dag_status", "failed_count", "dag_parent_names"}) {
    if (refers_to(text, macro)) {
      return fail(Fault::unsupported,
                  "{}: $({}) is not supported; remove it, and have the job ask 'drover jobs' about "
                  "the other nodes",
                  place, uppercase(macro));
    }
  }
  return {};
}

Result<> check_one_queue(const std::vector<QueueStatement>& statements, const Script& file) {
  if (statements.size() > 1) {
    return fail(Fault::unsupported,
                "{}: DAGMan would leave out this second queue statement; give it a node of its own",
                statements[1].place);
  }
  if (statements.empty() || statements.front().jobs() == 0) {
    return fail(Fault::invalid,
                "{} queues no job; it needs a line such as 'queue 1', with something in its list "
                "now, when the DAG is submitted",
                quote(file.path));
  }
  return {};
}

}  // namespace

void DagWarnings::add(std::string_view place, std::string_view text) {
  constexpr size_t kMost = 50;
  if (given_.size() <= kMost && given_.emplace(text).second) {
    warnings_->push_back(given_.size() > kMost ? "further warnings are left out"
                                               : fmt::format("{}: {}", place, text));
  }
}

bool NodeDescription::sets(std::string_view command) const {
  const std::string_view spellings = spellings_of(command);
  return std::ranges::any_of(statements.front().definitions, [&](const auto& one) {
    return !one.second.value.empty() && is_one_of(one.first, spellings);
  });
}

bool NodeDescription::mentions(std::string_view macro) const {
  return std::ranges::any_of(statements.front().definitions,
                             [&](const auto& one) { return refers_to(one.second.value, macro); });
}

NodeFiles::NodeFiles(const Dag& dag, const Submitter& submitter, DagWarnings& warnings)
    : dag_(&dag),
      submitter_(&submitter),
      warnings_(&warnings),
      predefined_(predefined_macros("", submitter)) {}

Result<const Script*> NodeFiles::file_of(const DagNode& node) {
  const std::string path = os::Path(os::Path(node.folder) / node.submit_file).native();
  if (const auto known = files_.find(path); known != files_.end()) {
    return &known->second;
  }
  if (!exists_here(path).value_or(false)) {
    return fail(Fault::invalid,
                "there is no submit file {}; each must exist when the DAG is submitted",
                quote(path));
  }
  DROVER_TRY(const std::string text, os::read_file(path, limits::kScript));
  DROVER_TRY(Script file, make_script(printable(path), text));
  LineReader lines(file);
  while (const std::optional<std::string> line = lines.next()) {
    DROVER_CHECK(check_no_progress_macro(*line, lines.place()));
  }
  return &files_.emplace(path, std::move(file)).first->second;
}

Macros NodeFiles::macros_of(const DagNode& node, const NodeOptions& options) const {
  Macros macros = predefined_;
  macros["submit_file"] = {node.submit_file};
  macros["job"] = macros["dag_node_name"] = {node.name};
  macros["my.dagnodename"] = {.value = fmt::format("\"{}\"", node.name),
                              .attribute = "DAGNodeName"};
  macros["dagmanjobid"] = {marker("batch")};
  // A constant can be used in more places than a value that only the job's node knows.
  macros["retry"] = {options.retries.value > 0 ? marker("repeats") : "0"};
  if (options.priority.value != 0) {
    macros["priority"] = {std::to_string(options.priority.value),
                          dag_->place(options.priority.line)};
  }
  return macros;
}

/// check_names() is slow, and has the same to say of most nodes that share a file.
Result<> NodeFiles::check_new_names(const NodeDescription& description, Warnings& warnings) {
  const QueueStatement& queue = description.statements.front();
  std::string names = join(queue.variables, ",");
  for (const auto& [name, definition] : queue.definitions) {
    const std::string& value = definition.value;
    names += "\n" + name + (value.empty() || lowercase(value) == "false" ? "" : "=");
    for (auto use = find_reference(value); use; use = find_reference(value, use->begin + 1)) {
      names.append("$").append(use->body);
    }
  }
  if (!checked_.insert(std::hash<std::string>()(names)).second) {
    return {};
  }
  for (const auto& [name, definition] : queue.definitions) {
    DROVER_CHECK(check_no_progress_macro(definition.value, definition.place));
  }
  return check_names(description.statements, description.predefined, warnings);
}

Result<NodeDescription> NodeFiles::read(const DagNode& node, const NodeOptions& options,
                                        bool waits) {
  DROVER_TRY(const Script* const file, file_of(node));
  std::vector<Setting> settings;
  for (const NodeVariable& one : options.variables) {
    settings.push_back({one.name, one.value, dag_->place(one.line), one.is_appended});
    interpreted_.count += sizeof(Setting) + one.name.size() + one.value.size();
  }
  interpreted_.count += file->text->size();
  if (interpreted_.count + sources_.bytes_read().count > kMostInterpreted.count) {
    return fail(Fault::over_limit,
                "the submit files of the nodes so far come to more than {}; shorten them",
                format_size(kMostInterpreted));
  }
  sources_.enter(node.folder);
  const uint64_t searches = sources_.searches();
  Warnings warnings;
  NodeDescription description{macros_of(node, options)};
  DROVER_TRY(description.statements, read_submit_file(*file, description.predefined, settings,
                                                      sources_, *submitter_, warnings));
  DROVER_CHECK(check_one_queue(description.statements, *file));
  DROVER_CHECK(check_new_names(description, warnings));
  for (const std::string_view warning : warnings) {
    const size_t end = std::min(warning.find(": "), warning.size());
    warnings_->add(warning.substr(0, end), trim(warning.substr(std::min(end + 1, warning.size()))));
  }
  if (waits && sources_.searches() != searches) {
    warnings_->add(
        dag_->place(node.line),
        fmt::format(
            "{} looks for files or runs a command now, so it misses what the DAG makes later",
            quote(file->path)));
  }
  return description;
}

}  // namespace drover::frontend::condor
