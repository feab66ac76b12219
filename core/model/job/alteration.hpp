#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/job/job_spec.hpp"

namespace drover {

/// A request to change a live job or a whole array. A field that is absent leaves the job's value
/// as it is. The response is Done.
struct Alteration {
  JobNumber job{};
  std::optional<std::string> name;
  std::optional<std::string> queue;  ///< It may name several, as a submission may.
  std::optional<std::string> account;
  std::optional<std::string> qos;
  std::optional<std::string> reservation;
  std::optional<ResourceRequest> resources;
  std::optional<Duration> time_limit;  ///< Duration::max() removes the limit.
  std::optional<Duration> cpu_limit;
  std::optional<int32_t> priority;
  std::optional<bool> rerunnable;
  std::optional<Time> start_after;
  std::optional<uint32_t> max_running;
  std::optional<Mail> mail;
  std::optional<std::string> output;
  std::optional<std::string> error;  ///< An empty path makes standard error join the output.
  std::vector<Label> labels;         ///< A label with an empty value is removed.
  /// These replace all of the job's dependencies, including those that it still expects.
  std::optional<std::vector<Dependency>> dependencies;
  /// Each of these is one of the job's expected dependencies.
  std::vector<Dependency> added_dependencies;
  std::optional<Time> deadline;
  std::optional<std::string> directory;
  /// The parts of the request, as OwnRequest::names() calls them, that now go by the definition for
  /// every member that waits, whatever its row or a retry gave it.
  std::vector<std::string> replaced;
  DROVER_FIELDS(job, name, queue, account, qos, reservation, resources, time_limit, cpu_limit,
                priority, rerunnable, start_after, max_running, mail, output, error, labels,
                dependencies, added_dependencies, deadline, directory, replaced)

  /// Whether the job's queue must check it against its limits again.
  [[nodiscard]] bool needs_admission() const {
    return queue || account || qos || resources || time_limit || max_running;
  }
  /// Whether it changes something that is fixed at launch, and so cannot apply to a running job
  /// or member.
  [[nodiscard]] bool needs_idle_job() const {
    return queue || account || qos || reservation || resources || cpu_limit || rerunnable ||
           start_after || output || error || directory || changes_dependencies();
  }
  [[nodiscard]] bool changes_dependencies() const {
    return dependencies || !added_dependencies.empty();
  }
  [[nodiscard]] bool removes_time_limit() const { return time_limit == Duration::max(); }
};

/// Adds to `change.replaced` each part of the request that the change gives a new value.
void note_replaced(const JobSpec& spec, Alteration& change);

/// Returns the specification with the change applied, if the result is valid.
Result<JobSpec> altered(JobSpec spec, const Alteration& change);

/// Returns the alteration that turns `before` into `after`, for the fields that can be altered.
Alteration difference(JobNumber job, const JobSpec& before, const JobSpec& after);

}  // namespace drover
