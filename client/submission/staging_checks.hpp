#pragma once

#include <set>
#include <string>

#include "client/submission/draft.hpp"
#include "client/submission/local_files.hpp"

namespace drover::frontend {

/// Refuses the jobs of one submission whose staging would fail or lose a file: a missing input, two
/// files with one target, or a checkpoint that never reaches the next attempt.
class StagingChecker {
 public:
  /// The jobs of a chain run one after another, so one may replace what another has staged out.
  explicit StagingChecker(bool is_chain) : is_chain_(is_chain) {}

  Result<> check(const Draft& draft);

 private:
  bool is_chain_;
  PathResolver paths_;
  std::set<std::string> staged_out_;  ///< The targets of the jobs that were checked before.
};

}  // namespace drover::frontend
