#include "client/streams/posix/interactive.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "client/connection/queries.hpp"
#include "client/streams/posix/remote_tasks.hpp"
#include "client/streams/posix/terminals.hpp"
#include "client/text/terminal.hpp"
#include "core/model/status/outcome_text.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

Result<> wait_and_feed(Client& client, RemoteTasks& session, const os::Fd& signals) {
  std::vector descriptors = {pollfd{signals.get(), POLLIN, 0}};
  if (session.wants_input()) {
    descriptors.push_back({STDIN_FILENO, POLLIN, 0});
  }
  DROVER_CHECK(client.wait(descriptors, session.next_ping()));
  if (descriptors.size() > 1 && descriptors[1].revents != 0) {
    session.read_input();
  }
  return {};
}

/// Returns nothing once the job has ended, or the signal that told this process to exit before
/// that.
Result<std::optional<int>> relay_terminal(Client& client, const JobId& job,
                                          const std::function<void()>& on_ready) {
  const os::Fd signals = os::signal_descriptor({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH});
  DROVER_TRY(const CallTag end, client.send(Await{{job}, true}));
  const auto terminal = has_terminal() ? std::optional(own_window()) : std::nullopt;
  RemoteTasks session(client, {Service::terminal, job},
                      {.tasks = {0}, .terminal = terminal, .has_input = true},
                      [](uint32_t /*task*/, int32_t /*exit_code*/) {});
  std::optional<RawMode> raw;
  while (true) {
    DROVER_CHECK(wait_and_feed(client, session, signals));
    const bool had_started = session.has_started();
    DROVER_CHECK(session.advance());
    const auto signal = os::next_signal(signals);
    if (signal && signal != SIGWINCH) {
      return signal;
    }
    if (session.has_started() && !had_started) {
      on_ready();
      if (terminal) {
        raw.emplace();
      }
    }
    if (raw && (signal || !had_started)) {
      session.tell(own_window());
    }
    if (auto response = client.take(end)) {
      DROVER_CHECK(Client::expect<Done>(std::move(*response)));
      raw.reset();
      if (session.has_started() && !session.has_ended()) {
        report("the job ended out of touch with this host, so some of its output may be missing");
      }
      return std::nullopt;
    }
  }
}

}  // namespace

bool has_terminal() { return is_terminal(stdin) && is_terminal(stdout); }

Result<int> attach(Client& client, const JobId& job, const std::function<void()>& on_ready) {
  DROVER_TRY(const auto signal, relay_terminal(client, job, on_ready));
  if (signal) {
    report(fmt::format("leaving job {}, which cancels it", to_string(job)));
    return 128 + *signal;
  }
  DROVER_TRY(const JobView ended, find_job(client, job));
  const Outcome& outcome = ended.status.outcome;
  if (outcome.reason == Reason::exited) {
    return outcome.exit_code.value_or(1);
  }
  report(fmt::format("job {} {}", to_string(job), describe_end(ended.status)));
  return std::max(outcome.exit_code.value_or(1), 1);
}

}  // namespace drover::frontend
