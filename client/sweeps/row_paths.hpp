#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::frontend {

/// Checks the paths of a sweep that have columns, row by row: that what is staged in exists, and
/// that no two rows stage out to one place. It also learns whether each row has its own output.
class RowPaths {
 public:
  RowPaths(const JobSpec& spec, const Submitter& submitter);

  Result<> check(MemberIndex member, const std::vector<std::string>& row);

  /// Call it after the last row. Rows that name the same file all add to it.
  void mark_own_files(OutputRules& rules) const;

 private:
  enum class Use : uint8_t { input, output, error, result };

  struct Path {
    Use use;
    std::string pattern;
    /// The first member for each path so far. It is emptied once an output file is shared.
    std::unordered_map<std::string, MemberIndex> members;
    bool is_shared = false;
  };

  void add(Use use, const std::string& pattern);
  void note_whole_names(const std::string& pattern);

  std::vector<std::string> columns_;
  std::vector<Path> paths_;
  std::set<size_t> whole_names_;  ///< The columns that make up the whole name of a file or folder.
  bool may_inspect_;
};

}  // namespace drover::frontend
