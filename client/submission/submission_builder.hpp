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

namespace drover::cli {

/// Gathers drafts into one request, in which each script and environment stands once.
class SubmissionBuilder {
 public:
  /// The jobs of a chain run in turn, so one may replace what another has staged out.
  explicit SubmissionBuilder(const Submitter& submitter, bool is_chain = false)
      : submitter_(&submitter), staging_(is_chain), output_(submitter) {}

  Result<> add(Draft draft);
  /// Makes room for up to so many jobs at once, which saves moving them later.
  void expect(size_t jobs);

  [[nodiscard]] const std::vector<JobSpec>& jobs() const { return submit_.jobs; }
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

}  // namespace drover::cli
