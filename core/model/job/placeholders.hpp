#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/model/common/resources.hpp"

// A template is text with placeholders such as {id}, which the node fills in. "{{" is a brace.
namespace drover {

/// What placeholders stand for, in one attempt.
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
  uint32_t cores = 0;  ///< On this node.
  std::optional<Duration> time_limit;
  std::string scratch;
  std::string gpu_file;
  uint32_t nodes = 0;
  uint32_t node_index = 0;
  uint32_t node_slots = 0;
  uint32_t slots = 0;
  JobNumber batch{};                  ///< The first job of its submission.
  std::string programs;               ///< The folder of Drover's commands.
  std::span<const NodeShare> shares;  ///< All of them on the first node; elsewhere, the node's own.
  std::optional<JobNumber> number;    ///< A member's own. The server fills it in for nodes.
};

Result<> validate_template(std::string_view text);
std::string fill_template(std::string_view text, const Placeholders& values);

/// As fill_template, but a slash in the job's name does not become a folder.
std::string fill_path(std::string_view text, Placeholders values);

/// The template that stands for exactly `text`.
std::string literal_template(std::string_view text);

/// The same template, with this one placeholder settled.
std::string with_placeholder(std::string_view text, std::string_view name, std::string_view value);
bool uses_placeholder(std::string_view text, std::string_view name);

}  // namespace drover
