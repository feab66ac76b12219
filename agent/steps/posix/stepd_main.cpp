// drover-stepd serves a job's steps, as the job's owner. A supervisor starts it as the job's step
// manager when the job first needs one. A manager starts it as the runner of each step on its node.
// srun and salloc start it to reach a job from outside.

#include <csignal>
#include <string>
#include <vector>

#include "agent/steps/posix/job_forwarder.hpp"
#include "agent/steps/posix/step_manager.hpp"
#include "agent/steps/posix/step_runner.hpp"
#include "client/text/terminal.hpp"

namespace drover::steps {
namespace {

Result<int> run_stepd(const std::vector<std::string>& words) {
  const std::string verb = words.empty() ? "" : words.front();
  if (verb == "wait") {
    return wait_for_release();
  }
  // The signals that are sent to all of a job's processes are meant for the job's own.
  sigset_t all{};
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  if (verb == "run") {
    return run_step().map([] { return 0; });
  }
  if (verb == "manage") {
    DROVER_TRY(SupervisorLink supervisor, SupervisorLink::open());
    if (supervisor.setup().role.position > 0) {
      return serve_coordinator(supervisor).map([] { return 0; });
    }
    coordinate_steps(supervisor);
    return 0;
  }
  if ((verb == "hold" || verb == "join") && words.size() == 2) {
    DROVER_TRY(const JobId job, parse_job_id(words[1]));
    return forward_to_job(job, verb == "hold");
  }
  return fail(Fault::invalid, "it is started by Drover's own programs, not by hand");
}

}  // namespace
}  // namespace drover::steps

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program(
      [&] { return exit_code_or_report(drover::steps::run_stepd({argv + 1, argv + argc})); });
}
