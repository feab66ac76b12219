#pragma once

#include <cstdint>

#include "client/submission/dialect.hpp"
#include "dialects/condor/job/policy.hpp"
#include "dialects/condor/language/macros.hpp"

namespace drover::frontend::condor {

/// Makes jobs from the commands that are in force at a queue statement.
class JobTranslator {
 public:
  JobTranslator(const Submitter& submitter, const AdjustDraft& adjust);

  /// It fails for an array whose members would need more than their indexes to differ.
  Result<Draft> translate(const Macros& macros, const JobMacros& own, bool is_array);
  /// Says whether something runs before the next jobs, and may make the files that they need.
  void expect_files(bool may_come) { files_may_come_ = may_come; }
  [[nodiscard]] const Submitter& submitter() const { return *submitter_; }

 private:
  const Submitter* submitter_;
  const AdjustDraft* adjust_;
  PolicyReader policies_;
  /// The random values in policies, which only spread out retries, are the same for all jobs.
  uint64_t policy_seed_;
  bool files_may_come_ = false;
};

}  // namespace drover::frontend::condor
