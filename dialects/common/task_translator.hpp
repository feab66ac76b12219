#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend {

/// The skeleton of a translator for a scheduler whose jobs ask for tasks or slots: Slurm, LSF or
/// Grid Engine. A dialect supplies the three steps that translate() takes, and starts from a draft
/// that holds its scheduler's defaults.
class TaskTranslator {
 public:
  virtual ~TaskTranslator() = default;

  /// Where two options disagree, the later one wins. `adjust` may be empty.
  Result<Draft> translate(const std::vector<Option>& options, const AdjustDraft& adjust) &&;

 protected:
  TaskTranslator(Draft draft, const Submitter& submitter, Warnings& warnings)
      : submitter_(&submitter), warnings_(&warnings), draft_(std::move(draft)) {}

  JobSpec& spec() { return draft_.spec; }
  /// Turns `shape_` into the job's resource request.
  Result<> request_resources();
  /// Has the job start in the directory that it was submitted from, unless it has been given one.
  void default_to_submit_directory();
  /// Makes the output and error paths absolute. A path that is empty or names a folder gets the
  /// default file name. If the job is not an array, `no_index` takes the place of the index.
  void resolve_output_paths(std::string_view default_output, std::string_view default_error,
                            std::string_view no_index);

  const Submitter* submitter_;
  Warnings* warnings_;
  Draft draft_;
  ParsedArguments given_;
  TaskShape shape_;

 private:
  /// The first step, which is taken for each option.
  virtual Result<> apply(const Option& option) = 0;
  /// The second step decides what depends on several options. It must call request_resources().
  virtual Result<> combine_options() = 0;
  /// The last step comes after the caller's adjustments, and derives the output paths and
  /// variables.
  virtual Result<> complete() = 0;
};

}  // namespace drover::frontend
