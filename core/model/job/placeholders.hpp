#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/model/common/resources.hpp"

// A template is text with placeholders such as {id}, which the node fills in. "{{" stands for one
// brace.
//
// A sweep's templates may also have columns, which the server fills in. They are written with a
// sign, so that they never clash with the others: {=name} is the value, {^name} is its part after
// the last slash, and {@name} is the start of a path, which replaces all before it if it is
// absolute.
namespace drover {

/// The values of the placeholders for one attempt.
struct Placeholders {
  AttemptId attempt;
  std::string name;
  std::string queue;
  std::string user;
  std::string home;
  std::string shell;
  std::string server;
  std::string node;
  std::string node_file;
  uint32_t cores = 0;  ///< The job's cores on this node.
  std::optional<Duration> time_limit;
  std::string scratch;
  std::string gpu_file;
  uint32_t nodes = 0;
  uint32_t node_index = 0;
  uint32_t node_slots = 0;
  uint32_t slots = 0;
  JobNumber first_of_submission{};  ///< The first job of the same submission.
  std::string programs;             ///< The folder that holds Drover's commands.
  /// The first node knows the shares of all nodes. Any other node knows only its own.
  std::span<const NodeShare> shares;
  /// The member's own job number, if it has one. The server fills this in before the launch goes to
  /// a node.
  std::optional<JobNumber> number;
  std::span<const uint32_t> gpu_ids;  ///< The indexes of the job's GPUs on this node.
  uint64_t gpus = 0;                  ///< The number of those.
  Time started;
  std::string script;  ///< The path of the job's script on this node.
  /// For a program that runs after the job: its exit code, or minus the signal that ended it.
  std::optional<int32_t> result;
  uint32_t failures = 0;
};

Result<> validate_template(std::string_view text);
std::string fill_template(std::string_view text, const Placeholders& values);

/// As fill_template, but a slash in the job's name does not become a folder.
std::string fill_path(std::string_view text, Placeholders values);

/// Returns a template that expands to exactly `text`.
std::string literal_template(std::string_view text);

/// Returns the template with one placeholder filled in, and the others left for later.
std::string with_placeholder(std::string_view text, std::string_view name, std::string_view value);
bool uses_placeholder(std::string_view text, std::string_view name);

/// The name of each column in the template.
std::vector<std::string> columns_in(std::string_view text);

/// Returns the template with its columns filled in from a row.
std::string with_row(std::string_view text, std::span<const std::string> columns,
                     std::span<const std::string> values);

}  // namespace drover
