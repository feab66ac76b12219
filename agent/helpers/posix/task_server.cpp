#include "agent/helpers/posix/task_server.hpp"

#include <csignal>
#include <map>
#include <set>

#include "agent/helpers/posix/task_session.hpp"
#include "agent/helpers/relay_listener.hpp"
#include "client/steps/step_messages.hpp"
#include "client/streams/job_connection.hpp"
#include "os/local_socket.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

/// After a terminal has been hung up, its client has this long to take the last output.
constexpr Duration kFinalOutputWait = std::chrono::seconds(2);
constexpr int kHungUp = 128 + SIGHUP;

class TaskServer {
 public:
  /// The program of an interactive job. It is run whatever program the client asks for.
  struct Terminal {
    std::vector<std::string> program;
    Duration patience;
  };

  TaskServer(Client& client, const Listen& listen, std::optional<Terminal> terminal)
      : client_(&client), listener_(client, listen), terminal_(std::move(terminal)) {}

  /// Waits for something to happen, and handles it. Returns whether a request came from a client.
  Result<bool> run_once(const os::Fd& signals, os::SteadyTime deadline) {
    DROVER_CHECK(take_questions());  // The first call starts listening.
    std::vector descriptors = {pollfd{signals.get(), POLLIN, 0}};
    for (const auto& [key, session] : sessions_) {
      session.add_descriptors(descriptors);
    }
    DROVER_CHECK(client_->wait(descriptors, deadline));
    while (const auto signal = os::next_signal(signals)) {
      is_told_to_end_ = is_told_to_end_ || signal == SIGTERM;
    }
    while (const auto ended = os::reap_any()) {
      for (auto& [key, session] : sessions_) {
        session.on_child_ended(ended->first, ended->second);
      }
    }
    DROVER_TRY(const bool was_heard, take_questions());
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      next->second.advance();
      exit_code_ = next->second.exit_code();
      next = next->second.is_over() ? sessions_.erase(next) : std::next(next);
    }
    return was_heard;
  }

  void hang_up() const {
    for (const auto& [key, session] : sessions_) {
      session.signal(SIGHUP);
    }
  }

  [[nodiscard]] bool is_told_to_end() const { return is_told_to_end_; }
  [[nodiscard]] bool has_served() const { return !opened_.empty() && sessions_.empty(); }
  [[nodiscard]] bool has_begun() const { return !opened_.empty(); }
  [[nodiscard]] std::optional<int32_t> exit_code() const { return exit_code_; }

 private:
  Result<bool> take_questions() {
    for (bool was_heard = false;; was_heard = true) {
      DROVER_TRY(const auto question, listener_.next());
      if (!question) {
        return was_heard;
      }
      const Result<> served =
          decode<TaskRequest>(question->body).and_then([&](TaskRequest request) {
            return serve(question->ticket, std::move(request));
          });
      if (!served) {
        listener_.respond(question->ticket, served.error());
      }
    }
  }

  Result<> serve(const RequestKey& ticket, TaskRequest request) {
    if (auto* start = std::get_if<StartTasks>(&request.operation)) {
      DROVER_CHECK(open(request.session, std::move(*start)));
      listener_.respond(ticket,
                        Started{terminal_ ? std::optional(terminal_->patience / 4) : std::nullopt});
      return {};
    }
    if (std::holds_alternative<OpenSteps>(request.operation)) {
      DROVER_CHECK(os::connect_locally(os::variable(steps::kSocketVariable).value_or("")));
    }
    const auto found = sessions_.find(request.session);
    const auto* collect = std::get_if<ReadTaskEvents>(&request.operation);
    if (found == sessions_.end()) {  // The session is over, but the client does not know that yet.
      listener_.respond(ticket, collect != nullptr ? HelperReply(TaskEvents{}) : Done{});
    } else if (collect != nullptr) {
      found->second.on(ticket, *collect);
    } else if (const auto* input = std::get_if<TaskInput>(&request.operation)) {
      found->second.on(ticket, *input);
    } else {
      if (const auto* signal = std::get_if<SignalTasks>(&request.operation)) {
        found->second.signal(signal->signal);
      } else if (const auto* window = std::get_if<WindowSize>(&request.operation)) {
        found->second.resize(*window);
      }
      listener_.respond(ticket, Done{});
    }
    return {};
  }

  Result<> open(const SessionKey& key, StartTasks start) {
    if (opened_.contains(key)) {
      return {};
    }
    if (terminal_) {
      if (has_begun()) {
        return fail(Fault::wrong_state, "that job already has its client");
      }
      start = {{0}, terminal_->program, os::own_environment(),
               ".", start.terminal,     start.has_input};
    }
    opened_.insert(key);
    sessions_.try_emplace(key, start, [this](const RequestKey& ticket, const HelperReply& reply) {
      listener_.respond(ticket, reply);
    });
    return {};
  }

  Client* client_;
  RelayListener listener_;
  std::optional<Terminal> terminal_;
  std::map<SessionKey, TaskSession> sessions_;
  /// Every session so far, so that a repeated request starts nothing twice.
  std::set<SessionKey> opened_;
  std::optional<int32_t> exit_code_;
  bool is_told_to_end_ = false;
};

}  // namespace

Result<int> serve_tasks() {
  const os::Fd signals = os::signal_descriptor({SIGCHLD, SIGPIPE});
  DROVER_TRY(const AttemptId attempt, own_attempt());
  DROVER_TRY(Client client, connect_from_job());
  TaskServer server(client, {Service::tasks, attempt.job}, std::nullopt);
  while (true) {
    DROVER_CHECK(server.run_once(signals, os::SteadyTime::max()));
  }
}

Result<int> serve_terminal(std::vector<std::string> program, Duration patience) {
  const os::Fd signals = os::signal_descriptor({SIGCHLD, SIGPIPE, SIGTERM});
  DROVER_TRY(const AttemptId attempt, own_attempt());
  DROVER_TRY(Client client, connect_from_job());
  TaskServer server(client, {Service::terminal, attempt.job}, {{std::move(program), patience}});
  ConnectedTime unheard(client);
  os::SteadyTime last_moment = os::SteadyTime::max();
  while (!server.has_served() && os::steady_now() < last_moment) {
    DROVER_TRY(const bool was_heard,
               server.run_once(signals, os::steady_now() + ConnectedTime::kPollInterval));
    if (was_heard) {
      unheard.restart();
    }
    if ((server.is_told_to_end() || unheard.elapsed() > patience) &&
        last_moment == os::SteadyTime::max()) {
      server.hang_up();
      last_moment = os::steady_now() + (server.has_begun() ? kFinalOutputWait : Duration(0));
    }
  }
  // Output that never reached the client must not pass for a success.
  const int32_t code = server.exit_code().value_or(kHungUp);
  return code == 0 && !server.has_served() ? kHungUp : code;
}

}  // namespace drover::frontend
