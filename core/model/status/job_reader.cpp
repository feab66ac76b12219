#include "core/model/status/job_reader.hpp"

namespace drover {

std::optional<JobStatus> JobReader::status(const JobId& job) const {
  if (!job.index) {
    return record(job);
  }
  // The array must be read first. If the member turns out to have no record, then it was still
  // untouched when the array was read.
  const auto array = record({job.number});
  if (auto own = record(job)) {
    return own;
  }
  const auto defined = definition(job.number);
  if (array && defined && defined->spec.array &&
      defined->spec.array->indexes.contains(*job.index)) {
    return untouched_status(defined->spec, *array);
  }
  return std::nullopt;
}

}  // namespace drover
