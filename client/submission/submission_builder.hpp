#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/submission/draft.hpp"
#include "client/submission/output_checks.hpp"
#include "client/submission/staging_checks.hpp"

namespace drover::frontend {

/// Checks drafts and gathers them into one Submit request. A script or an environment is attached
/// once, however many jobs use it, and the jobs refer to it by its digest. Jobs that are alike
/// become variants of one model.
class SubmissionBuilder {
 public:
  /// `is_chain` says that the jobs will run one after another.
  explicit SubmissionBuilder(const Submitter& submitter, bool is_chain = false)
      : submitter_(&submitter), staging_(is_chain), output_(submitter) {}

  Result<> add(Draft draft);
  /// Reserves memory for about this many jobs, which saves moving them later.
  void expect(size_t jobs);

  /// The jobs so far, without those that are variants of an earlier one.
  [[nodiscard]] const std::vector<JobSpec>& jobs() const { return submit_.jobs; }
  /// Finishes the request. Call it once, after the last add().
  Submit take();

 private:
  struct FirstEnvironment {
    Digest digest;
    std::string added;  ///< The encoded variables that it has besides the inherited ones.
  };
  struct InheritedEnvironment {
    Digest digest;
    size_t size = 0;
  };

  void add_as_variant(JobSpec spec);
  Result<> check_command(const JobSpec& spec);
  Result<> count_bytes(uint64_t bytes);
  Result<Digest> attach(std::string content);
  Result<> attach_environment(Draft& draft);
  [[nodiscard]] Environment inherited_environment() const;

  const Submitter* submitter_;
  StagingChecker staging_;
  OutputChecker output_;
  Submit submit_;
  Bytes size_;
  std::set<std::string> programs_seen_;
  std::set<Digest> digests_;
  std::map<std::shared_ptr<const std::string>, Digest> scripts_;
  std::optional<FirstEnvironment> first_environment_;
  std::optional<InheritedEnvironment> inherited_;
  /// The positions of recent models, by their encoding without a variant's parts.
  std::unordered_map<std::string, uint32_t> models_;
};

}  // namespace drover::frontend
