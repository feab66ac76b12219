#include "agent/posix/supervision.hpp"

#include <unistd.h>

#include "agent/posix/site_script.hpp"
#include "agent/posix/vigil.hpp"
#include "agent/posix/workplace.hpp"
#include "core/outcome_text.hpp"
#include "core/staging.hpp"
#include "core/text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Heeds = Vigil::Heeds;

constexpr Duration kLongestNotice = 10s;

Outcome node_fault(std::string detail) {
  return {.reason = Reason::node_fault, .detail = std::move(detail)};
}

/// How a helper program ended, with the last that it said.
struct Errand {
  Outcome outcome;
  std::string last_words;

  [[nodiscard]] bool exited_with(int code) const {
    return outcome.reason == Reason::exited && outcome.exit_code == code;
  }
  [[nodiscard]] std::string complaint(std::string_view name) const {
    return fmt::format("{} {}{}", name, describe(outcome),
                       last_words.empty() ? "" : ": " + last_words);
  }
};

class Supervision {
 public:
  Supervision(Assignment& assignment, const os::Path& slot, std::optional<os::Identity> owner,
              AgentLine& line)
      : record_(&assignment.record),
        order_(&assignment.order),
        site_(&assignment.site),
        line_(&line),
        workplace_(assignment, slot, std::move(owner)),
        result_{assignment.order.attempt} {}

  AttemptResult run() && {
    Outcome& outcome = result_.outcome;
    if (const Result<> prepared = workplace_.prepare(); !prepared) {
      outcome = node_fault(prepared.error().message);
    } else if (auto refusal = run_prologue()) {
      outcome = std::move(*refusal);
      wind_up();
    } else {
      auto failure = stage_in();
      outcome = failure ? std::move(*failure) : run_job();
      wind_up();
      run_epilogue();
    }
    if (!keeps_scratch_ && !workplace_.set_scratch_aside()) {
      remove(record_->scratch);
    }
    if (line_->is_superseded()) {
      remove(workplace_.kept());
      result_ = {order_->attempt, {.reason = Reason::lost, .detail = "the server gave it up"}};
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_first_node() const { return order_->post.position == 0; }

  /// Holds back a step of the job's while it would be frozen. Returns whether it may go ahead.
  bool await_lease(Heeds heeds) {
    while (line_->must_freeze() && !line_->is_superseded()) {
      line_->wait_until(os::SteadyTime::max());
    }
    return heeds == Heeds::everything ? !line_->is_unwanted() : !line_->is_superseded();
  }

  Errand run_errand(Program program, const Vigil::Rules& rules) {
    const auto run = [&](const os::Fd& capture) -> Result<Errand> {
      program.capture = &capture;
      DROVER_TRY(const Child child, Child::start(program));
      Outcome outcome = Vigil(*line_, child, rules).keep();
      return Errand{std::move(outcome), last_line_of(capture)};
    };
    const Result<Errand> errand = os::memory_file().and_then(run);
    return errand ? *errand : Errand{node_fault(errand.error().message)};
  }

  Errand run_script(const std::string& path, const Outcome* outcome) {
    if (const Result<> trusted = check_is_trusted(path); !trusted) {
      return {node_fault(trusted.error().message)};
    }
    return run_errand(workplace_.site_script(path, outcome, record_->session.value_or(0)),
                      {.time_limit = site_->rules.script_time});
  }

  /// Why the job may not run, if so. As in Torque, 1 refuses the job and all else blames the node.
  std::optional<Outcome> run_prologue() {
    if (!site_->rules.prologue) {
      return std::nullopt;
    }
    const Errand errand = run_script(*site_->rules.prologue, nullptr);
    if (errand.outcome.is_success()) {
      return std::nullopt;
    }
    const std::string complaint = errand.complaint("the prologue on " + site_->node);
    if (!errand.exited_with(1)) {
      return node_fault(complaint);
    }
    notices_.push_back(complaint);
    return Outcome{.reason = Reason::prologue, .detail = complaint};
  }

  void run_epilogue() {
    if (site_->rules.epilogue) {
      const Errand errand = run_script(*site_->rules.epilogue, &result_.outcome);
      if (!errand.outcome.is_success()) {
        result_.node_problem =
            errand.complaint("the epilogue of job " + to_string(order_->attempt.job));
      }
    }
  }

  std::optional<Outcome> stage_in() {
    const std::vector<Transfer>& files = order_->command.stage_in;
    if (files.empty() || !is_first_node() || !await_lease(Heeds::everything)) {
      return std::nullopt;
    }
    const Errand errand =
        run_errand(workplace_.courier("stage-in", files), {.heeds = Heeds::everything});
    if (errand.outcome.is_success() || line_->is_unwanted()) {
      return std::nullopt;
    }
    notices_.push_back(errand.exited_with(1) ? errand.last_words : errand.complaint("staging in"));
    return Outcome{.reason = Reason::stage_in, .detail = notices_.back()};
  }

  Outcome run_job() {
    if (!await_lease(Heeds::everything)) {
      return line_->stop()
                 ? Outcome{.reason = Reason::cancelled}
                 : Outcome{.reason = Reason::preempted, .detail = line_->restraint().beneficiary};
    }
    const Result<Outcome> outcome = start_and_watch();
    return outcome ? *outcome : node_fault(outcome.error().message);
  }

  Result<Outcome> start_and_watch() {
    const Enforcement& means = site_->enforcement;
    const Bytes memory = order_->post.own().resources.memory;
    const JobRules& rules = site_->rules;
    const bool uses_site_commands =
        is_first_node() && rules.checkpoint && rules.restart && !order_->checkpoint;
    Program program = workplace_.first_process();
    if (uses_site_commands && order_->post.checkpoints > 0) {
      DROVER_CHECK(check_is_trusted(*rules.restart));
      program = workplace_.restarter(*rules.restart);
    }
    program.cpus = line_->cpus();
    std::optional<Cgroup> cgroup;
    if (record_->cgroup) {
      DROVER_TRY(Cgroup made,
                 Cgroup::create(*record_->cgroup, means.has_memory_limit ? memory : Bytes{},
                                means.has_cpuset ? program.cpus : std::vector<uint32_t>{}));
      program.cgroup = cgroup.emplace(std::move(made)).descriptor();
    }
    record_->may_have_started = true;
    DROVER_CHECK(write_record(kRecordDescriptor, *record_));
    const Time started = os::now();
    const Duration began = os::since_boot();
    DROVER_TRY(const Child child, Child::start(program));
    record_->session = child.pid();
    (void)write_record(kRecordDescriptor, *record_);  // The mark finds the job without it.
    if (!is_first_node()) {
      line_->report_ready();
    }
    std::optional<Program> checkpointer;
    if (uses_site_commands && check_is_trusted(*rules.checkpoint)) {
      checkpointer = workplace_.checkpointer(*rules.checkpoint, child.pid());
    }
    Vigil vigil(*line_, child,
                {.heeds = Heeds::everything,
                 .time_limit = is_first_node() ? order_->post.time_limit : std::nullopt,
                 .is_timed_by_server = is_first_node(),
                 .cpu_limit = order_->cpu_limit,
                 .memory_limit = memory,
                 .grace = order_->grace,
                 .cgroup = cgroup ? &*cgroup : nullptr,
                 .is_memory_sampled = !means.has_memory_limit,
                 .extended_limit = is_first_node() ? order_->extended_limit : std::nullopt,
                 .warning = order_->warning,
                 .checkpoint = is_first_node() ? order_->checkpoint : std::nullopt,
                 .checkpointer = checkpointer ? &*checkpointer : nullptr});
    Outcome outcome = vigil.keep();
    notices_ = vigil.notices();
    has_job_run_ = outcome.usage.has_value();
    result_.started = started;
    result_.ended = started + (os::since_boot() - began);  // Whatever the clock did meanwhile.
    if (outcome.reason == Reason::bad_directory && order_->submit_host != site_->node) {
      outcome.detail +=
          fmt::format(" (on {}); choose one that nodes share, or use --scratch", site_->node);
    }
    return outcome;
  }

  /// Gets the job's last words and its files to where they belong.
  void wind_up() {
    const Reason reason = result_.outcome.reason;
    if (!is_first_node() || reason == Reason::node_fault) {
      return;
    }
    if (!notices_.empty() && reason != Reason::bad_directory && reason != Reason::bad_output &&
        await_lease(Heeds::lease)) {
      write_notices();
    }
    const std::vector<Transfer> none;
    const std::vector<Transfer>& files = has_job_run_ ? order_->command.stage_out : none;
    const bool has_spooled =
        order_->submit_host != site_->node && ::access(workplace_.kept().c_str(), F_OK) == 0;
    if ((has_spooled || !files.empty()) && await_lease(Heeds::lease)) {
      stage_out(files);
    }
  }

  void write_notices() {
    std::string text;
    for (const std::string& notice : notices_) {
      text += order_->command.notice_prefix + notice + "\n";
    }
    if (const auto input = os::memory_file(text)) {
      Program writer = workplace_.notice_writer(result_.started.has_value());
      writer.input = &*input;
      run_errand(std::move(writer), {.heeds = Heeds::lease, .time_limit = kLongestNotice});
    }
  }

  void stage_out(const std::vector<Transfer>& files) {
    const Errand errand =
        run_errand(workplace_.courier("stage-out", files), {.heeds = Heeds::lease});
    if (errand.outcome.is_success() || line_->is_superseded()) {
      return;
    }
    Outcome& outcome = result_.outcome;
    const bool has_only_output_left = errand.exited_with(value_of(Delivered::not_output));
    const bool lacks_files = errand.exited_with(value_of(Delivered::not_missing_files));
    const bool has_explained =
        has_only_output_left || lacks_files || errand.exited_with(value_of(Delivered::not_files));
    outcome.undelivered = has_explained ? errand.last_words : errand.complaint("delivery");
    // A job that failed may well leave no results. If one that succeeded did, a name may be
    // mistyped.
    if (!files.empty() && !has_only_output_left && (!lacks_files || outcome.is_success())) {
      outcome.reason = outcome.is_success() ? Reason::stage_out : outcome.reason;
      rescue_scratch();
    }
    result_.keeps_files = ::access(workplace_.kept().c_str(), F_OK) == 0;
  }

  void rescue_scratch() {
    if (::rmdir(record_->scratch.c_str()) == 0) {
      return;
    }
    const Errand errand =
        run_errand(workplace_.as_owner(rescue_command(record_->scratch, workplace_.kept())), {});
    keeps_scratch_ = !errand.outcome.is_success();
    if (keeps_scratch_) {
      result_.outcome.undelivered.value() +=
          fmt::format("; see {} on {} too", record_->scratch, site_->node);
    }
  }

  void remove(const std::string& folder) {
    if (::rmdir(folder.c_str()) != 0 && errno != ENOENT) {  // That follows no link.
      run_errand(workplace_.as_owner(removal_command(folder)),
                 {.time_limit = site_->rules.script_time});
    }
  }

  SlotRecord* record_;
  const LaunchOrder* order_;
  const Surroundings* site_;
  AgentLine* line_;
  Workplace workplace_;
  AttemptResult result_;
  std::vector<std::string> notices_;
  bool has_job_run_ = false;
  bool keeps_scratch_ = false;
};

}  // namespace

AttemptResult supervise(Assignment& assignment, const os::Path& slot, AgentLine& line) {
  const LaunchOrder& order = assignment.order;
  auto owner = os::identity_to_assume(order.owner, assignment.site.rules.allows_root);
  if (!owner) {
    return {order.attempt,
            {.reason = Reason::no_account,
             .detail = fmt::format("node {} cannot run jobs as {}: {}", assignment.site.node,
                                   order.owner, owner.error().message)}};
  }
  return Supervision(assignment, slot, std::move(*owner), line).run();
}

}  // namespace drover
