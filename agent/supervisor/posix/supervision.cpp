#include "agent/supervisor/posix/supervision.hpp"

#include <unistd.h>

#include "agent/slot/posix/site_script.hpp"
#include "agent/supervisor/posix/descendants.hpp"
#include "agent/supervisor/posix/job_setup.hpp"
#include "agent/supervisor/posix/step_service.hpp"
#include "agent/supervisor/supervision.hpp"

namespace drover {
namespace {

constexpr Duration kLongestNotice = std::chrono::seconds(10);

class PosixSupervision final : public Supervision {
 public:
  PosixSupervision(const os::Path& slot, std::optional<os::Identity> owner, AgentSocket& connection)
      : Supervision(connection),
        socket_(&connection),
        setup_(connection.assignment(), slot, std::move(owner), connection.step_socket()) {}

 protected:
  Result<> prepare() override { return setup_.prepare(); }

  /// As in Torque, the exit code 1 refuses the job, and any other failure is blamed on the node.
  std::optional<Outcome> run_prologue() override {
    if (const auto& refusal = setup_.refusal()) {
      notify(*refusal);
      return Outcome{.reason = Reason::bad_command, .detail = *refusal};
    }
    if (!context().rules.prologue) {
      return std::nullopt;
    }
    const HelperResult helper = run_script(*context().rules.prologue, nullptr);
    if (helper.outcome.is_success()) {
      return std::nullopt;
    }
    const std::string failure_message = helper.failure_message("the prologue on " + context().node);
    if (!helper.exited_with(1)) {
      return node_fault(failure_message);
    }
    notify(failure_message);
    return Outcome{.reason = Reason::prologue, .detail = failure_message};
  }

  void run_epilogue(AttemptResult& result) override {
    if (context().rules.epilogue) {
      const HelperResult helper = run_script(*context().rules.epilogue, &result.outcome);
      if (!helper.outcome.is_success()) {
        result.node_problem =
            helper.failure_message("the epilogue of job " + to_string(order().attempt.job));
      }
    }
  }

  Result<Outcome> start_and_watch() override {
    const Enforcement& enforcement = context().enforcement;
    const JobRules& rules = context().rules;
    const bool uses_site_commands =
        is_first_node() && rules.checkpoint && rules.restart && !order().checkpoint;
    Program program = setup_.first_process();
    if (uses_site_commands && order().node_role.checkpoints > 0) {
      DROVER_CHECK(check_is_trusted(*rules.restart));
      program = setup_.restarter(*rules.restart);
    }
    program.cpus = socket_->cpus();
    DROVER_TRY(const Cgroup::Owned cgroup, contain(program));
    record().may_have_started = true;
    DROVER_CHECK(write_record(kRecordDescriptor, record()));
    if (is_first_node() && !order().command.prologue.empty()) {
      if (auto refusal = run_own_prologue(program)) {
        return *refusal;
      }
    }
    const Duration began = os::since_boot();
    const bool has_no_memory_limit = order().memory_limit().count == 0;
    program.is_first_oom_victim = has_no_memory_limit;
    program.may_share_memory = true;
    DROVER_TRY(const Child child, Child::start(program));
    if (has_no_memory_limit && cgroup && enforcement.has_memory_limit) {
      cgroup->die_as_one();
    }
    record().session = child.pid();
    // If this fails, the job's processes can still be found by their mark.
    (void)write_record(kRecordDescriptor, record());
    if (!is_first_node()) {
      socket_->report_ready();
    }
    std::optional<Program> checkpointer;
    if (uses_site_commands && check_is_trusted(*rules.checkpoint)) {
      checkpointer = setup_.checkpointer(*rules.checkpoint, child.pid());
    }
    StepService steps(*socket_, [&] {
      Program manager = setup_.step_manager();
      manager.cpus = socket_->cpus();
      manager.cgroup = program.cgroup;
      return manager;
    });
    Descendants tree(
        child,
        {.cgroup = cgroup.get(),
         .samples_memory = !enforcement.has_memory_limit,
         .checkpointer = checkpointer ? &*checkpointer : nullptr,
         .cpus = program.cpus,
         .max_processes = process_limit(socket_->assignment()),
         .is_first_oom_victim = has_no_memory_limit,
         .shell = shell(),
         .end_signal = is_first_node()
                           ? socket_->assignment().order.command.end_signal.value_or(Signal::term)
                           : Signal::term,
         .steps = &steps});
    Outcome outcome = watch(tree, began);
    if (is_first_node() && !order().command.epilogue.empty() && outcome.usage) {
      run_own_epilogue(outcome, program.cgroup);
    }
    if (const auto& notice = setup_.notice()) {
      notify(*notice);
    }
    return outcome;
  }

  HelperResult run_courier(std::string_view verb, const std::vector<Transfer>& files,
                           const LimitMonitor::Rules& rules) override {
    return run_helper(setup_.courier(verb, files), rules);
  }

  HelperResult run_side_program(const SideProgram& side, std::optional<int32_t> result) override {
    Program program = setup_.side_program(side, result);
    program.cpus = socket_->cpus();
    const Result<Cgroup::Owned> cgroup = contain(program);
    if (!cgroup) {
      return {node_fault(cgroup.error().message)};
    }
    return run_helper(std::move(program), {.obeys = LimitMonitor::Obeys::everything,
                                           .time_limit = order().node_role.time_limit,
                                           .memory_limit = order().memory_limit(),
                                           .grace = order().grace});
  }

  void write_notices(const std::string& text, bool has_job_started) override {
    if (const auto input = os::memory_file(text)) {
      Program writer = setup_.notice_writer(has_job_started);
      writer.input = &*input;
      run_helper(std::move(writer),
                 {.obeys = LimitMonitor::Obeys::lease, .time_limit = kLongestNotice});
    }
  }

  void sample_output() override {
    if (auto& files = setup_.stream_files()) {
      files->sample();
    }
  }

  std::optional<std::string> find_lost_output() override {
    auto& files = setup_.stream_files();
    return files ? files->loss(kept()) : std::nullopt;
  }

  WrittenOutput fingerprint_output() override {
    auto& files = setup_.stream_files();
    return files ? files->fingerprints() : WrittenOutput{};
  }

  bool rescue_scratch() override {
    return ::rmdir(record().scratch.c_str()) == 0 ||
           run_helper(setup_.as_owner(rescue_command(record().scratch, kept())), {})
               .outcome.is_success();
  }

  void remove_scratch() override {
    if (!setup_.folders().set_scratch_aside()) {
      remove(record().scratch);
    }
  }

  void drop_spooled_output() override {
    // The owner can change the folder, so no link is followed.
    const os::Fd above = os::try_open(kept().parent_path(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    const os::Path name = kept().filename();
    const os::Fd folder(
        ::openat(above.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    for (const std::string_view stream : {kKeptOutput, kKeptError}) {
      ::unlinkat(folder.get(), std::string(stream).c_str(), 0);
    }
    ::unlinkat(above.get(), name.c_str(), AT_REMOVEDIR);
  }

  void remove_kept() override { remove(kept()); }

 private:
  /// Makes the attempt's cgroup, if the node has cgroups, and has the program start in it.
  Result<Cgroup::Owned> contain(Program& program) {
    const Enforcement& enforcement = context().enforcement;
    if (!record().cgroup) {
      return nullptr;
    }
    DROVER_TRY(Cgroup::Owned made,
               Cgroup::create(*record().cgroup,
                              enforcement.has_memory_limit ? order().memory_limit() : Bytes{},
                              enforcement.has_cpuset ? program.cpus : std::vector<uint32_t>{}));
    made->limit_processes(process_limit(socket_->assignment()));
    if (enforcement.fences_gpus) {
      DROVER_CHECK(made->deny(foreign_devices(context().gpus, record().devices.gpus)));
    }
    program.cgroup = made->entry();
    return made;
  }

  [[nodiscard]] Descendants::Shell shell() const {
    using enum Descendants::Shell;
    const Command& command = order().command;
    const auto place =
        (command.login_shell && !command.shell_reads_script) || command.is_interactive
            ? child_of_first
            : first_process;
    return is_first_node() ? place : none;
  }

  HelperResult run_helper(Program program, const LimitMonitor::Rules& rules) {
    const auto run = [&](const os::Fd& capture) -> Result<HelperResult> {
      program.capture = &capture;
      DROVER_TRY(const Child child, Child::start(program));
      Descendants tree(child,
                       {.samples_memory = rules.memory_limit.count > 0, .cpus = socket_->cpus()});
      Outcome outcome = LimitMonitor(*socket_, tree, rules).run();
      return HelperResult{std::move(outcome), last_line_of(capture)};
    };
    const Result<HelperResult> helper = os::memory_file().and_then(run);
    return helper ? *helper : HelperResult{node_fault(helper.error().message)};
  }

  /// Runs the job's own prologue or epilogue within the job's limits.
  HelperResult run_own_script(const std::string& pattern, const Outcome* outcome,
                              const CgroupEntry& cgroup) {
    Program script = setup_.own_script(pattern, outcome, record().session.value_or(0));
    script.cpus = socket_->cpus();
    script.cgroup = cgroup;
    using enum LimitMonitor::Obeys;
    return run_helper(std::move(script), {.obeys = outcome == nullptr ? everything : lease,
                                          .time_limit = context().rules.script_time,
                                          .memory_limit = order().memory_limit()});
  }

  /// Returns an outcome if the job may not run. Otherwise it makes `job` add to the prologue's
  /// output. As in Torque, a prologue that does not exist stops nothing.
  std::optional<Outcome> run_own_prologue(Program& job) {
    const HelperResult helper = run_own_script(order().command.prologue, nullptr, job.cgroup);
    const Reason reason = helper.outcome.reason;
    const bool has_failed =
        reason == Reason::exited || reason == Reason::signalled || reason == Reason::time_limit;
    setup_.keep_streams();
    const Program continued = setup_.first_process();
    job.output = continued.output;
    job.error = continued.error;
    job.files = continued.files;
    if (helper.outcome.is_success()) {
      return std::nullopt;
    }
    if (!has_failed && reason != Reason::bad_command) {
      return helper.outcome;
    }
    const std::string message = helper.failure_message("the job's prologue");
    notify(message);
    return has_failed ? std::optional(Outcome{.reason = Reason::prologue, .detail = message})
                      : std::nullopt;
  }

  void run_own_epilogue(const Outcome& outcome, const CgroupEntry& cgroup) {
    setup_.keep_streams();
    const HelperResult helper = run_own_script(order().command.epilogue, &outcome, cgroup);
    if (!helper.outcome.is_success()) {
      notify(helper.failure_message("the job's epilogue"));
    }
  }

  HelperResult run_script(const std::string& path, const Outcome* outcome) {
    if (const Result<> trusted = check_is_trusted(path); !trusted) {
      return {node_fault(trusted.error().message)};
    }
    return run_helper(setup_.site_script(path, outcome, record().session.value_or(0)),
                      {.time_limit = context().rules.script_time});
  }

  void remove(const std::string& folder) {
    if (::rmdir(folder.c_str()) != 0 && errno != ENOENT) {
      // rmdir() follows no link, so it is safe for root. A folder with contents is removed as its
      // owner.
      run_helper(setup_.as_owner(removal_command(folder)),
                 {.time_limit = context().rules.script_time});
    }
  }

  AgentSocket* socket_;
  JobSetup setup_;
};

}  // namespace

AttemptResult supervise(const os::Path& slot, AgentSocket& connection) {
  auto owner = os::identity_to_assume(connection.assignment().order.owner,
                                      connection.assignment().context.rules.allows_root);
  if (const std::optional<UserId> verified = connection.assignment().order.owner_uid;
      verified && owner && *owner && UserId{(*owner)->uid} != *verified) {
    // This is Fault::system, because the account exists and the node is not to blame.
    owner = fail(Fault::system, "its user id there has changed from {} to {}", value_of(*verified),
                 (*owner)->uid);
  }
  return owner ? PosixSupervision(slot, std::move(*owner), connection).run()
               : without_account(connection.assignment(), owner.error());
}

}  // namespace drover
