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
    JobStatus member = untouched_status(defined->spec, *array);
    if (defined->spec.varies_by_row()) {
      member.request = defined->spec.sweep->request_of(RowReader(*this, job.number).at(*job.index));
    }
    return member;
  }
  return std::nullopt;
}

const SweepRow& RowReader::at(MemberIndex member) {
  if (const uint32_t number = RowPage::page_of(member); number != number_) {
    page_ = reader_->rows(sweep_, number);
    page_.rows.resize(RowPage::kRows);
    number_ = number;
  }
  return page_.rows[RowPage::position_of(member)];
}

}  // namespace drover
