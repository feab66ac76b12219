#include "storage/summaries.hpp"

#include "storage/selection.hpp"

namespace drover {
namespace {

void add_members(const Reader& reader, const JobDefinition& array, const JobStatus& status,
                 std::span<const JobRange> ranges, const ListJobs& filter, Summariser& summariser) {
  const JobSpec& spec = array.spec;
  uint64_t touched = 0;
  for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
    reader.for_each_member(array.number, which, 0, [&](MemberIndex index, const JobStatus& member) {
      if (is_in_ranges(index, ranges)) {
        ++touched;
        if (meets(member, filter.states, filter.reasons)) {
          summariser.add(spec, member, JobId{array.number, index});
        }
      }
      return true;
    });
  }
  uint64_t named = 0;
  if (std::ranges::all_of(ranges,
                          [](const JobRange& one) { return !one.members && !one.id.index; })) {
    named = spec.size();
  } else {
    spec.array.value().indexes.for_each(
        [&](MemberIndex index) { named += is_in_ranges(index, ranges) ? 1 : 0; });
  }
  if (const JobStatus untouched = untouched_status(spec, status);
      named > touched && meets(untouched, filter.states, filter.reasons)) {
    summariser.add(spec, untouched, std::nullopt, named - touched);
  }
}

}  // namespace

Result<JobSummary> summarise(const Reader& reader, const JobSelection& selection,
                             const std::function<bool(const JobDefinition&)>& may_see, Time now) {
  Summariser summariser(now);
  const auto add = [&](const JobDefinition& job, const JobStatus& status,
                       std::span<const JobRange> ranges) -> Result<> {
    if (!may_see(job)) {
      return ranges.empty() ? Result<>{} : unknown_job({job.number});
    }
    status.array ? add_members(reader, job, status, ranges, selection.filter, summariser)
                 : summariser.add(job.spec, status, JobId{job.number});
    return {};
  };
  DROVER_CHECK(for_each_selected(reader, selection, add));
  return std::move(summariser).finish();
}

}  // namespace drover
