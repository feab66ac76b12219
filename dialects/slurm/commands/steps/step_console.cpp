#include "dialects/slurm/commands/steps/step_console.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <variant>

#include "client/streams/posix/terminals.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::frontend::slurm {
namespace {

using namespace std::chrono_literals;
using steps::StopCause;

/// Returns text such as "task 1" or "tasks 0-2,5". The numbers must be in order.
std::string name_tasks(const std::vector<uint32_t>& tasks) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(tasks[first])
                                   : fmt::format("{}-{}", tasks[first], tasks[last]));
  }
  return (tasks.size() == 1 ? "task " : "tasks ") + join(ranges, ",");
}

class StepConsole {
 public:
  StepConsole(const RunningStep& step, const ParsedArguments& words, os::MessageSocket& coordinator)
      : step_(&step),
        words_(&words),
        coordinator_(&coordinator),
        has_ended_(step.node_of_task.size()) {
    if (step.has_terminal) {
      raw_mode_.emplace();
    }
  }

  /// Returns nothing if the connection closes before the step has ended.
  std::optional<int> run(const os::Fd& signals) {
    while (true) {
      while (auto message = coordinator_->next<steps::Message>()) {
        if (const auto* ended = std::get_if<steps::StepEnded>(&*message)) {
          report_failures();
          return output_failure_.value_or(ended->exit_code);
        }
        std::visit([this](const auto& held) { on(held); }, *message);
      }
      if (coordinator_->is_closed() || os::steady_now() >= report_at_) {
        report_failures();
      }
      if (coordinator_->is_closed()) {
        return std::nullopt;
      }
      wait(signals);
    }
  }

 private:
  [[nodiscard]] int stream(int number) const {
    const os::Fd& file = step_->files.at(static_cast<size_t>(number));
    return file ? file.get() : number;
  }

  void wait(const os::Fd& signals) {
    coordinator_->flush();
    // A terminal is left to the process group that has it, which may be this one later.
    const pid_t foreground = wants_input_ ? ::tcgetpgrp(stream(STDIN_FILENO)) : -1;
    const bool is_in_background = foreground > 0 && foreground != ::getpgrp();
    std::array items = {
        coordinator_->poll_item(), pollfd{signals.get(), POLLIN, 0},
        pollfd{wants_input_ && !is_in_background ? stream(STDIN_FILENO) : -1, POLLIN, 0}};
    ::poll(items.data(), items.size(),
           os::poll_timeout_ms(is_in_background ? std::min(report_at_, os::steady_now() + 500ms)
                                                : report_at_));
    coordinator_->read();
    while (const auto signal = items[1].revents != 0 ? os::next_signal(signals) : std::nullopt) {
      on_signal(*signal);
    }
    if (items[2].revents != 0) {
      std::string bytes(size_t{1} << 16U, '\0');
      const ssize_t got = ::read(stream(STDIN_FILENO), bytes.data(), bytes.size());
      wants_input_ = got < 0 && errno == EAGAIN;
      if (!wants_input_) {
        bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
        tell(steps::Input{std::move(bytes)});
      }
    }
  }

  void tell(const steps::Message& message) { coordinator_->send(message); }

  /// Drover's own lines need the terminal's usual mode.
  void in_usual_mode(const auto& print_line) {
    raw_mode_.reset();
    print_line();
    if (step_->has_terminal) {
      raw_mode_.emplace();
    }
  }
  void say(const std::string& text) {
    in_usual_mode([&] { report(text); });
  }
  void inform(const std::string& text) { words_->has('Q') ? void() : say(text); }

  void on_signal(int signal) {
    if (signal == SIGINT) {
      on_interrupt();
    } else if (signal == SIGWINCH) {
      step_->has_terminal ? tell(own_window()) : void();
    } else if (signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
      was_terminated_ = true;
      tell(steps::ClientTerminated{});
    } else if (signal != SIGPIPE) {
      tell(steps::SendSignal{signal});
    }
  }

  void on_interrupt() {
    const os::SteadyTime now = os::steady_now();
    const bool is_second = std::exchange(last_interrupt_, now) > now - 1s;
    const bool aborts = is_second || words_->has("quit-on-interrupt");
    if (!aborts && !words_->has('X')) {
      inform("interrupt (one more within 1 sec to abort)");
      list_tasks();
      return;
    }
    inform("sending Ctrl-C to StepId=" + step_->id);
    tell(steps::SendSignal{SIGINT});
    if (aborts) {
      tell(steps::SendSignal{SIGKILL});
    }
  }

  void list_tasks() {
    for (const bool has_ended : {false, true}) {
      std::vector<uint32_t> tasks;
      for (uint32_t task = 0; task < has_ended_.size(); ++task) {
        if (has_ended_[task] == has_ended) {
          tasks.push_back(task);
        }
      }
      if (!tasks.empty()) {
        inform(fmt::format("StepId={} {}: {}", step_->id, name_tasks(tasks),
                           has_ended ? "exited" : "running"));
      }
    }
  }

  void on(const steps::InputWanted& /*wanted*/) { wants_input_ = true; }

  void on(const steps::Output& output) {
    const int target = stream(output.is_error ? STDERR_FILENO : STDOUT_FILENO);
    for (std::string_view rest = output.bytes; !rest.empty() && !output_failure_;) {
      if (const ssize_t written = ::write(target, rest.data(), rest.size()); written >= 0) {
        rest.remove_prefix(static_cast<size_t>(written));
      } else if (pollfd item{target, POLLOUT, 0}; errno == EAGAIN) {
        ::poll(&item, 1, -1);
      } else {
        // A reader that has had enough is no fault, as in a pipe to head.
        output_failure_ = errno == EPIPE ? 128 + SIGPIPE : 1;
        errno == EPIPE ? void()
                       : say("error: " + os::failure("write", "the tasks' output").value().message);
        tell(steps::SendSignal{SIGKILL});
      }
    }
  }

  /// Tasks that fail in the same way at about the same time share a line.
  void on(const steps::TasksEnded& ended) {
    for (const auto& [task, exit_code, signal, has_left_mpi] : ended.tasks) {
      has_ended_.at(task) = true;
      if (exit_code != 0 && !output_failure_) {
        const std::string end =
            signal ? ::strsignal(*signal) : fmt::format("Exited with exit code {}", exit_code);
        failures_[{step_->node_of_task[task], end}].push_back(task);
        report_at_ = std::min(report_at_, os::steady_now() + 200ms);
      }
    }
  }

  void report_failures() {
    report_at_ = os::SteadyTime::max();
    for (auto& [failure, tasks] : std::exchange(failures_, {})) {
      std::ranges::sort(tasks);
      say(fmt::format("error: {}: {}: {}", step_->nodes.at(failure.first), name_tasks(tasks),
                      failure.second));
    }
  }

  void on(const steps::Stopping& stopping) {
    report_failures();
    if (output_failure_) {
      return;
    }
    switch (stopping.cause) {
      case StopCause::stragglers:
        inform(fmt::format("First task exited {}s ago", words_->value('W').value_or("")));
        list_tasks();
        [[fallthrough]];
      case StopCause::cancelled:
        was_terminated_ ? inform("forcing job termination") : void();
        [[fallthrough]];
      case StopCause::job_ends:
        inform(fmt::format("Job step aborted: Waiting up to {} seconds for job step to finish.",
                           whole_seconds(step_->grace) + 2));
        announce_cancellation("");
        return;
      case StopCause::failed_task:
        inform("Terminating StepId=" + step_->id);
        return;
      case StopCause::time_limit:
        announce_cancellation(" DUE TO TIME LIMIT");
        return;
      case StopCause::memory_limit:
        say(fmt::format("error: StepId={}: Out Of Memory: {}", step_->id,
                        printable(stopping.detail)));
        return;
      case StopCause::mpi_failure:
      case StopCause::node_failure:
        say("error: " + printable(stopping.detail));
        return;
      case StopCause::kCount:
        break;
    }
    DROVER_UNREACHABLE();
  }

  void announce_cancellation(std::string_view cause) {
    const std::string line =
        fmt::format("slurmstepd: error: *** STEP {} ON {} CANCELLED AT {}{} ***\n", step_->id,
                    step_->nodes.front(), format_date(os::now()), cause);
    in_usual_mode([&] { on(steps::Output{true, line}); });
  }

  void on(const auto& /*not for a client*/) {}

  const RunningStep* step_;
  const ParsedArguments* words_;
  os::MessageSocket* coordinator_;
  std::optional<RawMode> raw_mode_;
  std::vector<bool> has_ended_;
  /// The tasks that are yet to be reported, by their node and how they ended.
  std::map<std::pair<uint32_t, std::string>, std::vector<uint32_t>> failures_;
  os::SteadyTime report_at_ = os::SteadyTime::max();
  os::SteadyTime last_interrupt_ = os::SteadyTime::min();
  std::optional<int> output_failure_;  ///< The exit code, once some output could not be written.
  bool wants_input_ = false;
  bool was_terminated_ = false;
};

}  // namespace

os::Fd catch_step_signals() {
  // A blocked signal is caught even if it is ignored, which would defeat nohup.
  const bool ignores_hang_up = std::signal(SIGHUP, SIG_DFL) == SIG_IGN;
  if (ignores_hang_up) {
    std::signal(SIGHUP, SIG_IGN);
  }
  return os::signal_descriptor({ignores_hang_up ? SIGTERM : SIGHUP, SIGINT, SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGWINCH});
}

Result<int> follow_step(const RunningStep& step, const ParsedArguments& words,
                        os::MessageSocket& coordinator, steps::JobAccess& access,
                        const os::Fd& signals) {
  const std::optional<int> exit_code = StepConsole(step, words, coordinator).run(signals);
  return exit_code ? Result<int>(*exit_code)
                   : fail_at("lost StepId=" + step.id, access.why_closed());
}

}  // namespace drover::frontend::slurm
