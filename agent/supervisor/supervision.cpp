#include "agent/supervisor/supervision.hpp"

#include <algorithm>

#include "core/model/job/output_plan.hpp"
#include "core/model/job/staging.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover {

using Obeys = LimitMonitor::Obeys;

namespace {

AttemptEnd end_of(const Outcome& outcome, const std::optional<RetryRules>& rules) {
  if (outcome.reason == Reason::preempted) {
    return AttemptEnd::interrupted;
  }
  if (outcome.reason == Reason::time_limit) {
    return AttemptEnd::overran;
  }
  if (outcome.reason == Reason::checkpointed) {
    return AttemptEnd::checkpointed;
  }
  if (outcome.reason == Reason::prologue) {
    return AttemptEnd::failed_for_good;
  }
  // Only the server knows why it stopped an attempt, so the node passes on just how the job exited.
  const bool has_stopped_cleanly = outcome.reason == Reason::cancelled && outcome.exit_code == 0;
  if (outcome.is_success() || has_stopped_cleanly) {
    return AttemptEnd::succeeded;
  }
  if (rules && outcome.reason == Reason::memory_limit) {
    return AttemptEnd::out_of_memory;
  }
  return !rules || rules->covers(outcome.reason, outcome.exit_code) ? AttemptEnd::failed
                                                                    : AttemptEnd::failed_for_good;
}

/// The outcome of an attempt that a program before or after the job has decided.
Outcome decided_by(std::string_view name, const HelperResult& helper) {
  Outcome outcome = helper.outcome;
  outcome.usage.reset();
  if (outcome.reason != Reason::cancelled && outcome.reason != Reason::preempted &&
      !outcome.is_success()) {
    outcome.detail = helper.failure_message(name);
  }
  // A signal's detail is shown to everyone, and this one may quote the program's output.
  outcome.reason = outcome.reason == Reason::signalled ? Reason::exited : outcome.reason;
  return outcome;
}

/// What DAGMan tells a POST script about the job, if the job is over for a cause of its own.
std::optional<int32_t> result_of(const Outcome& outcome) {
  constexpr int32_t kCouldNotRun = -1001;
  constexpr int32_t kRemoved = -1002;
  switch (outcome.reason) {
    case Reason::exited:
      return outcome.exit_code;
    case Reason::signalled:
      return -outcome.signal.value_or(0);
    case Reason::time_limit:
    case Reason::memory_limit:
    case Reason::cpu_limit:
    case Reason::scratch_limit:
    case Reason::stage_out:
      return kRemoved;
    case Reason::bad_directory:
    case Reason::bad_output:
    case Reason::bad_command:
    case Reason::stage_in:
      return kCouldNotRun;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string HelperResult::failure_message(std::string_view name) const {
  return fmt::format("{} {}{}", name, describe(outcome), last_line.empty() ? "" : ": " + last_line);
}

Supervision::Supervision(AgentConnection& connection)
    : connection_(&connection), disks_(connection.assignment(), kept()), result_{order().attempt} {}

os::Path Supervision::kept() const { return kept_folder(context(), record()); }

bool Supervision::has_spooled(std::string_view name) const {
  return os::facts_of(kept() / name, false).value_or(os::FileFacts{}).size > 0;
}

AttemptResult Supervision::run() {
  Outcome& outcome = result_.outcome;
  if (const Result<> prepared = disks_.check_room().and_then([this] { return prepare(); });
      !prepared) {
    outcome = node_fault(prepared.error().message);
  } else if (auto refusal = run_prologue()) {
    outcome = std::move(*refusal);
    deliver_results();
  } else if (auto ending = run_before()) {
    outcome = std::move(*ending);
    run_epilogue(result_);
  } else {
    auto failure = stage_in();
    outcome = failure ? std::move(*failure) : run_job();
    fail_if_output_is_lost();
    deliver_results();
    run_after();
    run_epilogue(result_);
  }
  if (!keeps_scratch_) {
    remove_scratch();
  }
  if (connection_->is_superseded()) {
    // The server lets a superseded attempt deliver nothing, but has its spooled lines fetched.
    const bool has_lines = has_spooled(kKeptOutput) || has_spooled(kKeptError);
    if (!has_lines) {
      remove_kept();
    }
    return {.attempt = order().attempt,
            .outcome = {.reason = Reason::lost, .detail = "the server gave it up"},
            .keeps_files = has_lines};
  }
  return result_;
}

/// Delays the next step of the attempt for as long as the job would be frozen. Returns whether the
/// step may go ahead.
bool Supervision::await_lease(Obeys obeys) {
  while (connection_->must_freeze() && !connection_->is_superseded()) {
    connection_->wait_until(os::SteadyTime::max());
  }
  return obeys == Obeys::everything ? !connection_->is_unwanted() : !connection_->is_superseded();
}

std::optional<Outcome> Supervision::run_before() {
  const std::optional<SideProgram>& program = order().command.before;
  if (!program || !is_first_node() || !await_lease(Obeys::everything)) {
    return std::nullopt;
  }
  const HelperResult helper = run_side_program(*program, std::nullopt);
  return helper.outcome.is_success() ? std::nullopt
                                     : std::optional(decided_by("its PRE script", helper));
}

void Supervision::run_after() {
  const std::optional<SideProgram>& program = order().command.after;
  Outcome& outcome = result_.outcome;
  const std::optional<int32_t> result = result_of(outcome);
  if (!program || !result || !is_first_node()) {
    return;
  }
  // If the script cannot have its say, the attempt must not pass for a success.
  Outcome decided = await_lease(Obeys::everything)
                        ? decided_by("its POST script", run_side_program(*program, result))
                        : unwanted_outcome();
  decided.usage = outcome.usage;
  decided.written = outcome.written;
  // A job that failed may have left no files, which must not keep its successors waiting.
  decided.undelivered =
      result_.keeps_files || outcome.is_success() ? outcome.undelivered : std::nullopt;
  outcome = std::move(decided);
}

Outcome Supervision::unwanted_outcome() const {
  return connection_->stop() ? Outcome{.reason = Reason::cancelled}
                             : Outcome{.reason = Reason::preempted,
                                       .detail = connection_->preemption().beneficiary};
}

std::optional<Outcome> Supervision::stage_in() {
  const std::vector<Transfer>& files = order().command.stage_in;
  const bool has_work =
      !files.empty() || std::ranges::any_of(order().command.stage_out, &Transfer::takes_changes);
  if (!has_work || !is_first_node() || !await_lease(Obeys::everything)) {
    return std::nullopt;
  }
  const HelperResult helper = run_courier("stage-in", files, {.obeys = Obeys::everything});
  if (helper.outcome.is_success() || connection_->is_unwanted()) {
    return std::nullopt;
  }
  notify(helper.exited_with(1) ? helper.last_line : helper.failure_message("staging in"));
  return Outcome{.reason = Reason::stage_in, .detail = notices_.back()};
}

Outcome Supervision::run_job() {
  if (!await_lease(Obeys::everything)) {
    return unwanted_outcome();
  }
  Result<Outcome> outcome = start_and_watch();
  if (outcome && outcome->reason == Reason::bad_directory &&
      order().submit_host != context().node) {
    outcome->detail +=
        fmt::format(" (on {}); choose one that nodes share, or use --scratch", context().node);
  }
  return outcome ? *outcome : node_fault(outcome.error().message);
}

Outcome Supervision::watch(ProcessTree& tree, Duration began) {
  const Time started = os::now() - (os::since_boot() - began);
  const LaunchOrder& job = order();
  // mpirun and the coordinator of steps pass a warning signal on to the other nodes.
  LimitMonitor monitor(*connection_, tree,
                       {.obeys = Obeys::everything,
                        .time_limit = is_first_node() ? job.node_role.time_limit : std::nullopt,
                        .is_timed_by_server = is_first_node(),
                        .cpu_limit = job.cpu_limit,
                        .memory_limit = job.memory_limit(),
                        .grace = job.grace,
                        .is_sampled = true,
                        .extended_limit = is_first_node() ? job.extended_limit : std::nullopt,
                        .warning = is_first_node() ? job.warning : std::nullopt,
                        .checkpoint = is_first_node() ? job.checkpoint : std::nullopt,
                        .check_output =
                            [this] {
                              sample_output();
                              return disks_.sample();
                            },
                        .check_scratch = [this] { return disks_.check_scratch(); }});
  Outcome outcome = monitor.run();
  notices_.insert(notices_.end(), monitor.notices().begin(), monitor.notices().end());
  has_job_run_ = outcome.usage.has_value();
  result_.started = started;
  // This is right even if the system's clock was set while the job ran.
  result_.ended = started + (os::since_boot() - began);
  return outcome;
}

void Supervision::fail_if_output_is_lost() {
  Outcome& outcome = result_.outcome;
  if (!outcome.is_success() || !is_first_node() || connection_->is_superseded()) {
    return;
  }
  std::optional<std::string> loss = disks_.loss();
  loss = loss ? std::move(loss) : find_lost_output();
  if (loss) {
    outcome.reason = Reason::bad_output;
    outcome.detail = std::move(*loss);
  }
}

/// Adds Drover's notices to the job's standard error, and then delivers its output and its files.
void Supervision::deliver_results() {
  const Reason reason = result_.outcome.reason;
  if (!is_first_node() || reason == Reason::node_fault) {
    return;
  }
  if (!notices_.empty() && reason != Reason::bad_directory && reason != Reason::bad_output &&
      await_lease(Obeys::lease)) {
    std::string text;
    for (const std::string& notice : notices_) {
      text += order().command.notice_prefix + notice + "\n";
    }
    write_notices(text, result_.started.has_value());
  }
  if (!connection_->is_superseded()) {
    result_.outcome.written = fingerprint_output();
  }
  if (order().command.output_rules.keeps_only_failed && result_.outcome.is_success()) {
    drop_spooled_output();
    result_.outcome.written = {};
  }
  const std::vector<Transfer> none;
  const std::vector<Transfer>& files = has_job_run_ ? order().command.stage_out : none;
  if (((disks_.may_spool() && has_kept_files()) || !files.empty()) && await_lease(Obeys::lease)) {
    stage_out(files);
  }
}

void Supervision::stage_out(const std::vector<Transfer>& files) {
  Outcome& outcome = result_.outcome;
  // A job that was cancelled while it ran still has its files staged out. A cancellation that comes
  // during the staging cuts it short, and leaves this long for delivering the output.
  constexpr Duration kTimeForOutput = std::chrono::seconds(30);
  const bool may_be_cut_short = !files.empty() && !connection_->stop();
  const HelperResult helper = run_courier(
      kStageOutVerbs.at(value_of(end_of(outcome, order().retry_rules))), files,
      {.obeys = Obeys::lease,
       .grace = kTimeForOutput,
       .delay_after_stop = may_be_cut_short ? std::optional(order().grace) : std::nullopt});
  if (helper.outcome.is_success() || connection_->is_superseded()) {
    merge_written(helper.last_line, outcome.written);
    return;
  }
  const bool has_only_output_left = helper.exited_with(value_of(Delivered::not_output));
  const bool lacks_files = helper.exited_with(value_of(Delivered::not_missing_files));
  const bool has_explained =
      has_only_output_left || lacks_files || helper.exited_with(value_of(Delivered::not_files));
  outcome.undelivered = has_explained ? helper.last_line : helper.failure_message("delivery");
  // A job that failed may well leave no results, so missing files are no further fault. If a job
  // that succeeded left none, a file name may be mistyped, so its scratch folder is rescued.
  if (!files.empty() && !has_only_output_left && (!lacks_files || outcome.is_success())) {
    outcome.reason = outcome.is_success() ? Reason::stage_out : outcome.reason;
    keeps_scratch_ = !rescue_scratch();
  }
  if (keeps_scratch_) {
    *outcome.undelivered += fmt::format("; see {} on {} too", record().scratch, context().node);
  }
  result_.keeps_files = has_kept_files();
}

AttemptResult without_account(const Assignment& assignment, const Error& why) {
  const LaunchOrder& order = assignment.order;
  return {.attempt = order.attempt,
          .outcome = {.reason = Reason::no_account,
                      .detail = fmt::format("node {} cannot run jobs as {}: {}",
                                            assignment.context.node, order.owner, why.message)},
          .has_lookup_failed = why.fault == Fault::system};
}

}  // namespace drover
