#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/submission/draft.hpp"
#include "client/submission/output_checks.hpp"
#include "client/submission/staging_checks.hpp"

namespace drover::frontend {

/// Checks drafts and gathers them into one Submit request. A script or an environment is attached
/// once, however many jobs use it, and the jobs refer to it by its digest.
class SubmissionBuilder {
 public:
  /// `is_chain` says that the jobs will run one after another.
  explicit SubmissionBuilder(const Submitter& submitter, bool is_chain = false)
      : submitter_(&submitter), staging_(is_chain), output_(submitter) {}

  Result<> add(Draft draft);
  /// Reserves memory for about this many jobs, which saves moving them later.
  void expect(size_t jobs);

  [[nodiscard]] const std::vector<JobSpec>& jobs() const { return submit_.jobs; }
  /// Finishes the request. Call it once, after the last add().
  Submit take();

 private:
  Result<> check_command(const JobSpec& spec);
  Result<> count_bytes(uint64_t bytes);
  Result<Digest> attach(std::string content);
  Result<Digest> attach_environment(const Draft& draft);

  const Submitter* submitter_;
  StagingChecker staging_;
  OutputChecker output_;
  Submit submit_;
  Bytes size_;
  std::set<std::string> programs_seen_;
  std::set<Digest> digests_;
  std::map<std::shared_ptr<const std::string>, Digest> scripts_;
  std::map<std::pair<bool, std::string>, Digest> environments_;
};

}  // namespace drover::frontend
