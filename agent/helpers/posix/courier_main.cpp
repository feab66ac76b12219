// drover-courier does the work that needs both the rights of a job's owner and a connection to
// other hosts: staging files, delivering output, and running tasks and terminals. Supervisors and
// doors start it. Intel MPI also starts ranks through it, so that each sees its own node's GPUs.

#include <csignal>

#include "agent/helpers/file_server.hpp"
#include "agent/helpers/posix/container_runtimes.hpp"
#include "agent/helpers/posix/task_server.hpp"
#include "agent/helpers/staging.hpp"
#include "client/streams/posix/task_environment.hpp"
#include "client/text/terminal.hpp"

namespace drover::frontend {
namespace {

/// Keeps SIGTERM from ending the process, and returns a check of whether it has come.
StopCheck watch_for_term() {
  sigset_t term;
  ::sigemptyset(&term);
  ::sigaddset(&term, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &term, nullptr);
  return [] {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && ::sigismember(&pending, SIGTERM) == 1;
  };
}

Result<int> run_courier(const std::vector<std::string>& words) {
  const std::string verb = words.empty() ? "" : words.front();
  if (verb == "files") {
    return serve_files();
  }
  if (verb == "tasks") {
    return serve_tasks();
  }
  if (verb == "terminal" && words.size() > 2) {
    DROVER_TRY(const Duration patience, parse_duration(words[1]));
    return serve_terminal({words.begin() + 2, words.end()}, patience);
  }
  if (verb == "exec" && words.size() > 1) {
    return run_task({words.begin() + 1, words.end()});
  }
  if (verb == "contain") {
    return enter_container(std::span(words).subspan(1));
  }
  if (verb == "rank" && words.size() > 1) {
    return run_rank({words.begin() + 1, words.end()});
  }
  if (is_staging_verb(verb)) {
    return stage(words, verb == "stage-in" ? StopCheck() : watch_for_term());
  }
  return fail(Fault::invalid, "it is started by Drover's daemons, not by hand");
}

}  // namespace
}  // namespace drover::frontend

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program([&] { return exit_code_or_report(run_courier({argv + 1, argv + argc})); });
}
