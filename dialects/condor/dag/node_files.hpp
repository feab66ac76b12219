#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/condor/dag/dag.hpp"
#include "dialects/condor/language/queue_statement.hpp"
#include "dialects/condor/language/sources.hpp"

namespace drover::frontend::condor {

/// Passes on each warning once, at the first place that draws it, since many nodes are alike.
class DagWarnings {
 public:
  explicit DagWarnings(Warnings& warnings) : warnings_(&warnings) {}

  void add(std::string_view place, std::string_view text);

 private:
  Warnings* warnings_;
  std::set<std::string, std::less<>> given_;
};

/// A submit file as one node sees it.
struct NodeDescription {
  Macros predefined;
  std::vector<QueueStatement> statements;  ///< There is exactly one.

  /// Whether the file or VARS gives this command, under any of its names.
  [[nodiscard]] bool sets(std::string_view command) const;
  /// Whether a value refers to the macro, whose name is in lower case.
  [[nodiscard]] bool mentions(std::string_view macro) const;
};

/// Reads the nodes' submit files. Each comes from the disk once, but is interpreted for each node,
/// whose variables can decide its conditions and its queue statement.
class NodeFiles {
 public:
  NodeFiles(const Dag& dag, const Submitter& submitter, DagWarnings& warnings);

  /// `waits` says that something runs before the node's jobs.
  Result<NodeDescription> read(const DagNode& node, const NodeOptions& options, bool waits);

 private:
  Result<const Script*> file_of(const DagNode& node);
  [[nodiscard]] Macros macros_of(const DagNode& node, const NodeOptions& options) const;
  Result<> check_new_names(const NodeDescription& description, Warnings& warnings);

  const Dag* dag_;
  const Submitter* submitter_;
  DagWarnings* warnings_;
  Macros predefined_;
  Sources sources_{true};
  std::map<std::string, Script> files_;
  std::unordered_set<size_t> checked_;  ///< A hash for each set of names that has been checked.
  Bytes interpreted_;
};

}  // namespace drover::frontend::condor
