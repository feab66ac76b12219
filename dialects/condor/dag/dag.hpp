#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"

// What a DAGMan file says.
namespace drover::frontend::condor {

/// A value with the number of the line that gave it, which is 0 if none did.
template <class T>
struct Given {
  T value{};
  size_t line = 0;

  [[nodiscard]] bool is_given() const { return line != 0; }
};

struct NodeVariable {
  std::string name;
  std::string value;
  size_t line = 0;
  bool is_appended = false;
};

/// Leaves out each variable that is followed by one of exactly the same name.
std::vector<NodeVariable> without_replaced(const std::vector<NodeVariable>& variables);

/// What the commands after JOB say about one node, or about ALL_NODES.
struct NodeOptions {
  std::vector<NodeVariable> variables;
  Given<uint32_t> retries;
  Given<int32_t> unless_exit;  ///< Minus a signal's number stands for that signal.
  Given<int32_t> priority;
  Given<std::string> category;
  /// The program and its arguments, as they were written.
  Given<std::vector<std::string>> pre;
  Given<std::vector<std::string>> post;
};

struct DagNode {
  std::string name;
  size_t line = 0;
  std::string submit_file;
  std::string folder;
  bool is_noop = false;
  bool is_done = false;
  bool is_final = false;
  bool is_join = false;         ///< It was added between the many parents and children of one line.
  std::vector<size_t> parents;  ///< Positions in Dag::nodes, each once.
  NodeOptions options;
};

struct Dag {
  std::string path;
  std::vector<DagNode> nodes;
  NodeOptions of_all_nodes;
  std::map<std::string, Given<uint32_t>, std::less<>> most_by_category;

  [[nodiscard]] std::string place(size_t line) const;
  /// The node's own options merged with those for ALL_NODES. The later line wins.
  [[nodiscard]] NodeOptions options_of(const DagNode& node) const;
  /// The positions of the nodes, with each after its parents and the final one last. Otherwise they
  /// keep the file's order. It refuses a cycle.
  [[nodiscard]] Result<std::vector<size_t>> in_order() const;
};

}  // namespace drover::frontend::condor
