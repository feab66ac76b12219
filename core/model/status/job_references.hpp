#pragma once

#include <vector>

#include "core/model/job/job_spec.hpp"

namespace drover {

/// The shared records that the store must keep for as long as a job is live.
struct JobReferences {
  std::vector<Digest> attachments;  ///< Its environment and its script.
  std::vector<JobNumber> parents;   ///< The jobs that it depends on.
  DROVER_FIELDS(attachments, parents)
};

JobReferences references_of(const JobSpec& spec);

}  // namespace drover
