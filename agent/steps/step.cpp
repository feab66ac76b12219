#include "agent/steps/step.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/base/assert.hpp"
#include "core/model/common/interruption.hpp"

namespace drover::steps {
namespace {

constexpr int32_t kKill = number_of(Signal::kill);

Reason reason_for(StopCause cause) {
  switch (cause) {
    case StopCause::time_limit:
      return Reason::time_limit;
    case StopCause::memory_limit:
      return Reason::memory_limit;
    case StopCause::mpi_failure:
    case StopCause::node_failure:
      return Reason::exited;
    case StopCause::cancelled:
    case StopCause::job_ends:
    case StopCause::failed_task:
    case StopCause::stragglers:
      return Reason::cancelled;
    case StopCause::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Returns the node of each task, or nothing unless the plans have each granted task once.
std::optional<std::vector<uint32_t>> nodes_of_tasks(const StepLaunch& launch,
                                                    const StepGrant& grant, uint32_t tasks) {
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<uint32_t> nodes(tasks, kNone);
  if (!std::ranges::equal(launch.nodes, grant.nodes,
                          [](const NodePlan& plan, const NodeGrant& got) {
                            return plan.tasks.size() == got.tasks;
                          })) {
    return std::nullopt;
  }
  for (uint32_t node = 0; node < launch.nodes.size(); ++node) {
    for (const TaskPlan& task : launch.nodes[node].tasks) {
      if (task.number >= tasks || std::exchange(nodes[task.number], node) != kNone) {
        return std::nullopt;
      }
    }
  }
  return nodes;
}

}  // namespace

Step::Step(const JobDescription& job, StepRequest request, StepGrant grant, PeerId client,
           Moment now, Outbox& out)
    : job_(&job),
      out_(&out),
      request_(std::move(request)),
      grant_(std::move(grant)),
      client_(client),
      record_{.number = grant_.number,
              .name = request_.name,
              .tasks = request_.shape.tasks,
              .time_limit = request_.time_limit,
              .started = now.time} {
  for (const NodeGrant& node : grant_.nodes) {
    record_.nodes.push_back(job.nodes[node.node].node);
    record_.resources.add(
        kCores, request_.shape.is_exact ? node.cores.size() : job.nodes[node.node].resources.cores);
    record_.resources.add(kMemory, node.memory.count);
    record_.resources.add(kGpus, node.gpus.size());
  }
  if (request_.time_limit) {
    limit_at_ = now.run_time + *request_.time_limit;
  }
  out.send(client_, grant_);
  out.record(record_);
}

void Step::on_client(Message message, Duration now) {
  std::visit(Overloaded{[&](StepLaunch& plans) { launch(std::move(plans), now); },
                        [&](Input& input) {
                          ++input_pieces_;
                          is_input_asked_for_ = input.bytes.empty();
                          send_to_runners(std::move(input));
                        },
                        [&](SendSignal& order) { signal(order.signal, now); },
                        [&](frontend::WindowSize& window) { send_to_runners(window); },
                        [&](ClientTerminated& /*news*/) {
                          if (!stopping_ || stopping_->cause != StopCause::job_ends) {
                            signal(kKill, now);
                          }
                        },
                        [](auto& /*not from a client*/) {}},
             message);
}

void Step::launch(StepLaunch launch, Duration now) {
  if (!runners_.empty() || stopping_) {
    return;
  }
  auto node_of_task = nodes_of_tasks(launch, grant_, request_.shape.tasks);
  if (!node_of_task) {
    stop({StopCause::node_failure, "its tasks are not those that it was granted", 1}, now);
    return;
  }
  Message message =
      NodeLaunch{.program = std::move(launch.program),
                 .unique_name = fmt::format("{}.{}.{:x}", value_of(job_->attempt.job.number),
                                            grant_.number, job_->salt),
                 .nodes = record_.nodes,
                 .node_of_task = std::move(*node_of_task)};
  auto& own = std::get<NodeLaunch>(message);
  for (const NodeGrant& node : grant_.nodes) {
    own.plan = std::move(launch.nodes[own.node]);
    own.memory = node.memory;
    out_->send(runners_.emplace_back(Runner{out_->start_runner(node.node)}).peer, message);
    ++own.node;
  }
}

void Step::on_client_left(Duration now) { signal(kKill, now); }

void Step::on_runner(uint32_t node, Message message, Duration now) {
  Runner& runner = runners_.at(node);
  std::visit(Overloaded{[&](Output& /*output*/) { out_->send(client_, message); },
                        [&](InputWanted& wanted) {
                          runner.input = wanted;
                          ask_for_input();
                        },
                        [&](PmiBroadcast& /*broadcast*/) {
                          for (const Runner& other : runners_) {
                            if (&other != &runner) {
                              out_->send(other.peer, message);
                            }
                          }
                        },
                        [&](MpiBegun& begun) {
                          uses_mpi_ = true;
                          uses_mpi_again_ = uses_mpi_again_ || begun.is_again;
                          end_if_mpi_failed(now);
                        },
                        [&](TasksEnded& ended) { on_ends(ended, now); },
                        [&](NodeUsage& usage) {
                          runner.usage = usage;
                          ask_for_input();
                        },
                        [&](Stopping& why) { stop(std::move(why), now); },
                        [](auto& /*not from a runner*/) {}},
             message);
}

void Step::on_runner_left(uint32_t node, Duration now) {
  if (!std::exchange(runners_.at(node).usage.is_last, true)) {
    stop({StopCause::node_failure, "lost the step's tasks on " + record_.nodes[node], 1}, now);
  }
}

/// The fastest task sets the pace, until too much is waiting for the slowest.
void Step::ask_for_input() {
  const auto is_hungry = [&](const Runner& runner) {
    return !runner.usage.is_last && runner.input.pieces == input_pieces_ && runner.input.is_hungry;
  };
  const auto holds_back = [&](const Runner& runner) {
    constexpr uint64_t kMostOnTheWay = 64;
    return !runner.usage.is_last &&
           (runner.input.is_full || runner.input.pieces + kMostOnTheWay < input_pieces_);
  };
  if (!is_input_asked_for_ && std::ranges::any_of(runners_, is_hungry) &&
      std::ranges::none_of(runners_, holds_back)) {
    is_input_asked_for_ = true;
    out_->send(client_, InputWanted{});
  }
}

void Step::on_ends(const TasksEnded& ended, Duration now) {
  out_->send(client_, ended);
  if (request_.straggler_limit && !worst_end_) {
    stragglers_at_ = now + *request_.straggler_limit;
  }
  for (const TaskEnd& end : ended.tasks) {
    // The first signal counts or, if there is none, the highest exit code.
    if (!worst_end_ ||
        (!worst_end_->signal && (end.signal || end.exit_code > worst_end_->exit_code))) {
      worst_end_ = end;
    }
    if (!disorderly_end_ && !end.has_left_mpi) {
      disorderly_end_ = end;
    }
    if (!late_failure_ && end.has_left_mpi && end.exit_code != 0) {
      late_failure_ = end;
    }
  }
  end_if_mpi_failed(now);
  if (request_.ends_on_failure && worst_end_ && worst_end_->exit_code != 0 && !stopping_) {
    stop({StopCause::failed_task}, now);
  }
}

void Step::end_if_mpi_failed(Duration now) {
  if (uses_mpi_again_ && !disorderly_end_) {
    disorderly_end_ = late_failure_;
  }
  if (!uses_mpi_ || !disorderly_end_ || stopping_) {
    return;
  }
  const auto& [task, exit_code, signal, has_left_mpi] = *disorderly_end_;
  stop({StopCause::mpi_failure,
        exit_code != 0 ? fmt::format("task {} has failed, which ends an MPI step", task)
                       : fmt::format("task {} ended without MPI_Finalize; use --mpi=none if the "
                                     "tasks are separate programs",
                                     task),
        std::max(exit_code, 1)},
       now);
}

void Step::signal(int32_t number, Duration now) {
  number == kKill ? stop({StopCause::cancelled}, now) : send_to_runners(SendSignal{number});
}

void Step::on_job_ending() {
  if (!stopping_) {
    out_->send(client_, stopping_.emplace(Stopping{StopCause::job_ends}));
    send_to_runners(JobEnds{});
  }
}

void Step::stop(Stopping why, Duration now) {
  const bool has_grace = why.cause == StopCause::time_limit || why.cause == StopCause::failed_task;
  const bool is_first = !stopping_;
  if (is_first) {
    out_->send(client_, stopping_.emplace(std::move(why)));
  }
  if (!has_grace) {
    send_to_runners(SendSignal{kKill});
  } else if (is_first) {
    send_to_runners(SendSignal{number_of(Signal::term)});
    kill_at_ = now + job_->grace;
  }
}

std::optional<Duration> Step::deadline() const {
  std::optional<Duration> first;
  for (const std::optional<Duration>& due : {limit_at_, stragglers_at_, kill_at_}) {
    first = first && (!due || first < due) ? first : due;
  }
  return first;
}

void Step::on_time(Duration now) {
  const auto has_come = [&](std::optional<Duration>& due) {
    return due && *due <= now && std::exchange(due, std::nullopt);
  };
  if (has_come(limit_at_)) {
    stop({StopCause::time_limit}, now);
  }
  if (has_come(stragglers_at_)) {
    stop({StopCause::stragglers}, now);
  }
  if (has_come(kill_at_)) {
    send_to_runners(SendSignal{kKill});
  }
}

void Step::send_to_runners(const Message& message) const {
  for (const Runner& runner : runners_) {
    out_->send(runner.peer, message);
  }
}

std::vector<PeerId> Step::runners() const {
  std::vector<PeerId> peers(runners_.size());
  std::ranges::transform(runners_, peers.begin(), &Runner::peer);
  return peers;
}

bool Step::is_over() const {
  return runners_.empty()
             ? stopping_.has_value()
             : std::ranges::all_of(runners_, [](const Runner& one) { return one.usage.is_last; });
}

StepRecord Step::record_so_far() const {
  StepRecord record = record_;
  Usage& total = record.usage.emplace();
  Duration system_cpu{};
  for (size_t node = 0; node < runners_.size(); ++node) {
    const NodeUsage& used = runners_[node].usage;
    total.cpu += used.cpu;
    system_cpu += used.system_cpu;
    record.total_peak_memory.count += used.total_peak_memory.count;
    if (node == 0 || used.largest_peak_memory > total.peak_memory) {
      total.peak_memory = used.largest_peak_memory;
      record.largest_task = used.largest_task;
      record.largest_task_node = record.nodes[node];
    }
  }
  total.system_cpu = system_cpu;
  return record;
}

void Step::finish(Time now) {
  StepRecord record = record_so_far();
  TaskEnd end = worst_end_.value_or(TaskEnd{.exit_code = 128 + kKill, .signal = kKill});
  if (stopping_ && stopping_->exit_code) {
    end = {.exit_code = *stopping_->exit_code};
  }
  record.ended = std::max(now, record.started);
  record.exit_code = end.exit_code;
  record.signal = end.signal;
  record.reason = end.signal ? Reason::signalled : Reason::exited;
  // If the failed task was the last one running, nothing was cut short.
  if (stopping_ && (stopping_->cause != StopCause::failed_task || end.signal)) {
    record.reason = reason_for(stopping_->cause);
  }
  out_->record(record);
  out_->send(client_, StepEnded{end.exit_code});
}

}  // namespace drover::steps
