#include "agent/steps/posix/step_runner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "agent/pmi/posix/step_pmi.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "agent/steps/posix/task_io.hpp"
#include "agent/steps/posix/task_start.hpp"
#include "agent/supervisor/posix/bash_traps.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::steps {
namespace {

using namespace std::chrono_literals;
using os::SteadyTime;

constexpr int kCoordinatorDescriptor = 3;
constexpr int kDevicesDescriptor = 4;
/// Processes that the tasks leave running get this long, which lets a tee finish.
constexpr Duration kLeftoverWait = 250ms;
constexpr Duration kKillInterval = 50ms;
/// How long the supervisor's own SIGTERM is waited for, so that the tasks do not get two.
constexpr Duration kTermWait = 250ms;

class StepRunner {
 public:
  StepRunner(os::MessageSocket& coordinator, NodeLaunch launch, StepDevices devices)
      : coordinator_(&coordinator),
        launch_(std::move(launch)),
        devices_(std::move(devices)),
        io_(launch_.program, coordinator) {}

  void run() {
    if (const Result<> started = start(); !started) {
      fail_step(started.error());
    }
    for (io_.advance({}); true; wait()) {
      obey_coordinator();
      const bool is_any_left = reap();
      act_on_deadlines();
      if (!is_any_left) {
        break;
      }
    }
    io_.drain_all();
    check_output();
    report_usage(true);
    coordinator_->flush_all();
  }

 private:
  using Processes = std::map<uint32_t, std::vector<ProcessFacts>>;

  Result<> start() {
    ::umask(launch_.program.umask);
    DROVER_TRY(StepPmi pmi, StepPmi::open({launch_.unique_name, launch_.nodes, launch_.node_of_task,
                                           launch_.node},
                                          launch_.program.pmi));
    pmi_.emplace(std::move(pmi));
    const TaskEnvironment shared = node_environment(launch_);
    for (const TaskPlan& task : launch_.plan.tasks) {
      TaskEnvironment variables = shared;
      add_task_variables(variables, launch_.program, task, devices_);
      DROVER_TRY(TaskStreams streams, io_.connect(task));
      DROVER_TRY(streams.pmi, pmi_->connect(task.number, variables));
      DROVER_TRY(const pid_t pid,
                 start_task(launch_.program, task, devices_, std::move(variables), streams));
      running_[pid] = task_by_session_[pid] = task.number;
    }
    return {};
  }

  void tell(const Message& message) { coordinator_->send(message); }

  void fail_step(const Error& error) {
    tell(Stopping{StopCause::node_failure,
                  fmt::format("{}: {}", launch_.nodes.at(launch_.node), error.message), 1});
    send_signal(SIGKILL);
  }

  void check_output() {
    if (const std::optional<Error> failure = io_.take_failure()) {
      fail_step(*failure);
    }
  }

  void wait() {
    coordinator_->flush();
    std::vector descriptors = {pollfd{signals_.get(), POLLIN, 0}};
    if (!coordinator_->is_closed()) {
      descriptors.push_back(coordinator_->poll_item());
    }
    if (pmi_) {
      pmi_->add_descriptors(descriptors);
    }
    io_.add_descriptors(descriptors);
    ::poll(descriptors.data(), descriptors.size(),
           os::poll_timeout_ms(std::min({sample_at_, term_at_, kill_at_})));
    while (const auto signal = os::next_signal(signals_)) {
      has_had_term_ = has_had_term_ || signal == SIGTERM;
    }
    obey_coordinator();
    io_.advance(descriptors);
    check_output();
    if (pmi_) {
      pmi_->advance();
      pass_on_pmi();
    }
  }

  void obey_coordinator() {
    coordinator_->read();
    while (auto message = coordinator_->next<Message>()) {
      std::visit(Overloaded{[&](Input& input) {
                              io_.add_input(std::move(input.bytes));
                              io_.advance({});
                            },
                            [&](SendSignal& order) { send_signal(order.signal); },
                            [&](frontend::WindowSize& window) { io_.resize(window); },
                            [&](JobEnds& /*news*/) { term_at_ = os::steady_now() + kTermWait; },
                            [&](PmiBroadcast& broadcast) {
                              if (pmi_) {
                                pmi_->receive(broadcast.node, broadcast.bytes);
                                pass_on_pmi();
                              }
                            },
                            [](auto& /*not for a runner*/) {}},
                 *message);
    }
    if (coordinator_->is_closed() && kill_at_ == SteadyTime::max()) {
      send_signal(SIGKILL);
    }
  }

  void pass_on_pmi() {
    for (std::string bytes = pmi_->take_broadcast(); !bytes.empty();
         bytes = pmi_->take_broadcast()) {
      tell(PmiBroadcast{launch_.node, std::move(bytes)});
    }
    if (pmi_->is_used() && !std::exchange(has_begun_mpi_, true)) {
      tell(MpiBegun{});
    }
    if (pmi_->is_used() && pmi_->is_used_again() && !std::exchange(has_begun_mpi_again_, true)) {
      tell(MpiBegun{.is_again = true});
    }
    if (const std::optional<PmiAbort> abort = pmi_->take_abort()) {
      tell(Stopping{StopCause::mpi_failure, abort->message, abort->exit_code});
    }
  }

  /// Returns whether any process is left.
  bool reap() {
    TasksEnded ended;
    pid_t child = 0;
    int status = 0;
    for (rusage used{}; (child = ::wait4(-1, &status, WNOHANG | __WALL, &used)) > 0;) {
      reaped_.cpu += as_duration(used.ru_utime) + as_duration(used.ru_stime);
      reaped_.system_cpu += as_duration(used.ru_stime);
      if (const auto task = running_.extract(child)) {
        Bytes& peak = peak_memory_[task.mapped()];
        peak = std::max(peak, kibibytes(static_cast<uint64_t>(used.ru_maxrss)));
        ended.tasks.push_back(end_of(task.mapped(), status));
      }
    }
    if (!ended.tasks.empty()) {
      tell(ended);
    }
    if (running_.empty() && pmi_) {
      pmi_.reset();
      kill_at_ = std::min(kill_at_, os::steady_now() + kLeftoverWait);
      return reap();
    }
    return child == 0;
  }

  TaskEnd end_of(uint32_t task, int status) {
    io_.drain(task);
    const bool has_left_mpi = pmi_->on_task_ended(task);
    pass_on_pmi();
    return WIFSIGNALED(status)
               ? TaskEnd{task, 128 + WTERMSIG(status), WTERMSIG(status), has_left_mpi}
               : TaskEnd{task, WEXITSTATUS(status), std::nullopt, has_left_mpi};
  }

  void act_on_deadlines() {
    const SteadyTime now = os::steady_now();
    if (now >= sample_at_) {
      sample();
    }
    if (now >= term_at_) {
      term_at_ = SteadyTime::max();
      if (!has_had_term_) {
        send_signal(SIGTERM);
      }
    }
    if (now >= kill_at_) {
      // While a task lives, the PMIx server is spared, so that it can remove its files.
      running_.empty() ? kill_descendants() : send_signal(SIGKILL);
      kill_at_ = now + kKillInterval;
    }
  }

  /// The processes of each task, which are those in its session and their descendants.
  [[nodiscard]] Processes processes() const {
    Processes by_task;
    std::map<pid_t, uint32_t> task_of;
    for (const ProcessFacts& process : listed_descendants()) {
      const auto above = task_of.find(process.parent);
      const auto own =
          task_by_session_.find(running_.contains(process.pid) ? process.pid : process.session);
      if (above != task_of.end() || own != task_by_session_.end()) {
        const uint32_t task = above != task_of.end() ? above->second : own->second;
        by_task[task_of[process.pid] = task].push_back(process);
      }
    }
    return by_task;
  }

  void send_signal(int signal) {
    // As in Slurm, a task with no handler dies of a signal that is meant as a message. If it has a
    // handler, its other processes are spared.
    const bool is_for_all =
        signal == SIGKILL || signal == SIGTERM || signal == SIGSTOP || signal == SIGCONT;
    for (const auto& [task, own] : processes()) {
      if (is_for_all || !send_to_handlers(own, signal)) {
        std::ranges::for_each(own, [&](const ProcessFacts& one) { ::kill(one.pid, signal); });
      }
    }
    if (signal == SIGKILL) {
      kill_at_ = os::steady_now() + kKillInterval;
    }
  }

  void sample() {
    constexpr int kCostRatio = 200;
    const SteadyTime began = os::steady_now();
    Bytes total;
    live_cpu_ = {};
    for (const auto& [task, own] : processes()) {
      Bytes memory;
      for (const ProcessFacts& process : own) {
        memory.count += proportional_memory(process.pid).count;
        live_cpu_ += process.cpu;
      }
      peak_memory_[task] = std::max(peak_memory_[task], memory);
      total.count += memory.count;
    }
    report_usage(false);
    const SteadyTime ended = os::steady_now();
    sample_at_ = ended + std::max(std::clamp<Duration>((ended - start_) / 4, 1s, 10s),
                                  (ended - began) * kCostRatio);
    if (launch_.memory.count > 0 && total > launch_.memory) {
      tell(Stopping{StopCause::memory_limit,
                    fmt::format("mem {} exceeded limit {} on {}", format_size(total),
                                format_size(launch_.memory), launch_.nodes.at(launch_.node))});
    }
  }

  void report_usage(bool is_last) {
    NodeUsage usage = reaped_;
    usage.is_last = is_last;
    usage.cpu += is_last ? Duration(0) : live_cpu_;
    for (const auto& [task, peak] : peak_memory_) {
      usage.total_peak_memory.count += peak.count;
      if (peak > usage.largest_peak_memory) {
        usage.largest_peak_memory = peak;
        usage.largest_task = task;
      }
    }
    tell(usage);
  }

  os::MessageSocket* coordinator_;
  NodeLaunch launch_;
  StepDevices devices_;
  TaskIo io_;
  std::optional<StepPmi> pmi_;  ///< It is there while any task is.
  os::Fd signals_ = os::signal_descriptor({SIGCHLD, SIGTERM});
  std::map<pid_t, uint32_t> running_;
  std::map<pid_t, uint32_t> task_by_session_;
  std::map<uint32_t, Bytes> peak_memory_;
  NodeUsage reaped_;
  Duration live_cpu_{};
  SteadyTime start_ = os::steady_now();
  SteadyTime sample_at_ = start_ + 1s;
  SteadyTime term_at_ = SteadyTime::max();
  SteadyTime kill_at_ = SteadyTime::max();
  bool has_had_term_ = false;
  bool has_begun_mpi_ = false;
  bool has_begun_mpi_again_ = false;
};

}  // namespace

Result<> run_step() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::fcntl(kCoordinatorDescriptor, F_SETFD, FD_CLOEXEC);
  const std::string bytes =
      os::read_at(os::Fd(kDevicesDescriptor), 0, kibibytes(256).count).value_or("");
  DROVER_TRY(StepDevices devices, decode<StepDevices>(bytes));
  os::MessageSocket coordinator{os::Fd(kCoordinatorDescriptor)};
  std::optional<Message> first = coordinator.await<Message>();
  auto* launch = first ? std::get_if<NodeLaunch>(&*first) : nullptr;
  if (launch == nullptr) {
    return fail(Fault::malformed, "the coordinator sent no step");
  }
  StepRunner(coordinator, std::move(*launch), std::move(devices)).run();
  return {};
}

}  // namespace drover::steps
