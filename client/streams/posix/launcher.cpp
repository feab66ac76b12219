#include "client/streams/posix/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <map>

#include "client/streams/job_connection.hpp"
#include "client/streams/posix/remote_tasks.hpp"
#include "client/streams/posix/shared_input.hpp"
#include "client/streams/posix/task_environment.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

class Launcher {
 public:
  explicit Launcher(const TaskLaunch& request) : request_(&request) {}

  Result<> run() {
    DROVER_CHECK(start());
    while (!local_.empty() || !remote_.empty()) {
      DROVER_CHECK(wait_and_feed());
      handle_signals();
      for (RemoteTasks& session : remote_) {
        DROVER_CHECK(session.advance());
      }
      remote_.remove_if([](const RemoteTasks& session) { return session.is_over(); });
    }
    return {};
  }

 private:
  /// Input is copied only for several tasks. A single task reads this process's input directly.
  [[nodiscard]] bool shares_input() const {
    return request_->has_input && request_->tasks.size() > 1;
  }

  Result<> wait_and_feed() {
    std::vector descriptors = {pollfd{signals_.get(), POLLIN, 0}};
    std::vector<RemoteTasks*> wanting_input;
    for (RemoteTasks& session : remote_) {
      if (session.wants_input()) {
        wanting_input.push_back(&session);
        descriptors.push_back({session.input(), POLLIN, 0});
      }
    }
    input_.add_descriptors(descriptors);
    const bool reads = input_.is_open() && input_.has_room();
    if (reads) {
      descriptors.push_back({STDIN_FILENO, POLLIN, 0});
    }
    if (client_) {
      DROVER_CHECK(client_->wait(descriptors, os::SteadyTime::max()));
    } else {
      ::poll(descriptors.data(), descriptors.size(), -1);
    }
    for (size_t i = 0; i < wanting_input.size(); ++i) {
      if (descriptors[i + 1].revents != 0) {
        wanting_input[i]->read_input();
      }
    }
    if (reads && descriptors.back().revents != 0) {
      std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): read() fills it.
      const ssize_t got = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      input_.add({buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))});
    }
    input_.write();
    return {};
  }

  Result<> start() {
    DROVER_TRY(const AttemptId attempt, own_attempt());
    std::map<std::string, std::vector<uint32_t>> tasks_by_node;
    for (const auto& [number, node] : request_->tasks) {
      tasks_by_node[node].push_back(number);
    }
    StartTasks start{.arguments = request_->arguments,
                     .environment = os::own_environment(),
                     .directory = request_->directory,
                     .has_input = request_->has_input};
    for (auto& [node, tasks] : tasks_by_node) {
      start.tasks = std::move(tasks);
      DROVER_CHECK(node == os::variable("DROVER_NODE")
                       ? start_here(start)
                       : start_there({Service::tasks, attempt.job, node}, start));
    }
    return {};
  }

  /// Tasks on this node are plain children, which are inside the job because this process is.
  Result<> start_here(const StartTasks& start) {
    for (const uint32_t number : start.tasks) {
      os::Spawn plan = plan_task(start, number);
      DROVER_TRY(const os::Fd copy, shares_input() ? input_.add_pipe() : os::Fd());
      plan.descriptors = {start.has_input && !copy ? STDIN_FILENO : copy.get(), STDOUT_FILENO,
                          STDERR_FILENO};
      DROVER_TRY(const pid_t child, os::spawn(plan));
      local_[child] = number;
    }
    return {};
  }

  Result<> start_there(const Helper& helper, const StartTasks& start) {
    if (!client_) {
      DROVER_TRY(Client client, connect_from_job());
      client_.emplace(std::move(client));
    }
    DROVER_TRY(os::Fd copy, shares_input() ? input_.add_pipe() : os::Fd());
    remote_.emplace_back(*client_, helper, start, request_->on_end, std::move(copy));
    return {};
  }

  void handle_signals() {
    while (const auto signal = os::next_signal(signals_)) {
      if (signal == SIGCHLD || signal == SIGPIPE) {
        continue;
      }
      for (const auto& [child, number] : local_) {
        ::kill(-child, *signal);
      }
      for (RemoteTasks& session : remote_) {
        session.tell(SignalTasks{*signal});
      }
    }
    while (const auto ended = os::reap_any()) {
      if (const auto task = local_.extract(ended->first)) {
        request_->on_end(task.mapped(), ended->second);
      }
    }
  }

  const TaskLaunch* request_;
  os::Fd signals_ = shares_input()
                        ? os::signal_descriptor({SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGPIPE})
                        : os::signal_descriptor({SIGCHLD, SIGHUP, SIGINT, SIGTERM});
  SharedInput input_;
  std::optional<Client> client_;
  std::map<pid_t, uint32_t> local_;
  std::list<RemoteTasks> remote_;
};

}  // namespace

Result<std::vector<std::string>> own_slots() {
  DROVER_CHECK(own_attempt());
  const auto path = os::variable("DROVER_NODE_FILE");
  if (!path) {
    return fail(Fault::wrong_state, "only a job's first node can start tasks");
  }
  DROVER_TRY(const std::string lines, os::read_file(*path, limits::kRequest));
  const std::vector<std::string_view> nodes = split(trim(lines), '\n');
  return std::vector<std::string>(nodes.begin(), nodes.end());
}

Result<> launch(const TaskLaunch& request) { return Launcher(request).run(); }

}  // namespace drover::frontend
