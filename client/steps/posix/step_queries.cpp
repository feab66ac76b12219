#include "client/steps/posix/step_queries.hpp"

#include <utility>

#include "client/steps/posix/job_access.hpp"

namespace drover::steps {

Result<std::vector<StepRecord>> running_steps(const JobId& job) {
  constexpr Duration kLongestWait = std::chrono::seconds(10);
  DROVER_TRY(JobAccess access, JobAccess::join(job));
  DROVER_TRY(os::MessageSocket socket, access.connect());
  socket.send(Message(ListRunning{}));
  std::optional<Message> answer = socket.await<Message>(os::steady_now() + kLongestWait);
  if (!answer && !socket.is_closed()) {
    return fail(Fault::unreachable, "the first node of job {} does not answer; it may be suspended",
                to_string(job));
  }
  DROVER_TRY(RunningSteps running, expect<RunningSteps>(std::move(answer), access));
  return std::move(running.steps);
}

}  // namespace drover::steps
