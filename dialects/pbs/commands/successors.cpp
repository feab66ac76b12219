#include "dialects/pbs/commands/successors.hpp"

#include <map>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "core/model/job/alteration.hpp"

namespace drover::frontend::pbs {

Result<> check_successors(Client& client, const std::vector<Dependency>& successors) {
  std::map<JobId, uint32_t> times_named;
  for (const Dependency& successor : successors) {
    const Result<JobView> job = find_job(client, successor.parent);
    if (!job) {
      return fail(
          job.error().fault == Fault::unknown_job ? Fault::bad_dependency : job.error().fault, "{}",
          job.error().message);
    }
    if (successor.parent.index || job->definition.owner != cluster_user_name() ||
        job->status.ended ||
        ++times_named[successor.parent] > job->definition.spec.expected_dependencies) {
      return fail(Fault::bad_dependency,
                  "job {} expects no more jobs before it; name a job of your own that was "
                  "submitted with -W depend=on:N",
                  to_string(successor.parent));
    }
  }
  return {};
}

Result<> add_successors(Client& client, const JobId& job,
                        const std::vector<Dependency>& successors) {
  for (const Dependency& successor : successors) {
    const Result<Done> added = client.call<Done>(Alteration{
        .job = successor.parent.number, .added_dependencies = {{successor.condition, job}}});
    if (!added) {
      return fail(Fault::bad_dependency, "job {} is queued, but job {} does not wait for it: {}",
                  to_string(job), to_string(successor.parent), added.error().message);
    }
  }
  return {};
}

}  // namespace drover::frontend::pbs
