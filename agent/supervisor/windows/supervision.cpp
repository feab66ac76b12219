#include "agent/supervisor/windows/supervision.hpp"

#include "agent/slot/disk_space.hpp"
#include "agent/slot/transfer_words.hpp"
#include "agent/slot/windows/account.hpp"
#include "agent/supervisor/process_tree.hpp"
#include "agent/supervisor/supervision.hpp"
#include "agent/supervisor/windows/invocation.hpp"
#include "agent/supervisor/windows/job_object.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/model/job/staging.hpp"
#include "os/windows/rights.hpp"

namespace drover {
namespace {

class WindowsSupervision final : public Supervision {
 public:
  WindowsSupervision(os::Path slot, Logon logon, AgentConnection& connection)
      : Supervision(connection),
        slot_(std::move(slot)),
        logon_(std::move(logon)),
        connection_(&connection),
        values_(placeholders_of(connection.assignment())),
        home_(os::Path(record().scratch).parent_path()) {
    os::set_job_token(logon_.token.get());
    values_.scratch = os::with_backslashes(record().scratch);
    values_.home = os::with_backslashes(home_);
    values_.node_file = os::with_backslashes(home_ / "nodes.txt");
    directory_ = fill_path(order().command.directory, values_);
  }

 protected:
  Result<> prepare() override {
    // The job may change everything in this folder, but not the permissions, even on files that it
    // owns.
    DROVER_CHECK(os::make_guarded_folder(
        home_, fmt::format("(A;OICI;0x1301bf;;;{})(A;OICI;RC;;;OW)", logon_.sid)));
    if (!os::make_folder(record().scratch, 0)) {
      return os::failure("create", record().scratch);
    }
    if (!os::is_wine()) {  // Under Wine the profile is the agent's own.
      DROVER_TRY(profile_, Profile::load(logon_, slot_.filename()));
    }
    DROVER_CHECK(os::replace_file(runner(), kPowerShellRunner));
    DROVER_CHECK(os::replace_file(
        values_.node_file, join(std::vector(values_.node_slots, context().node + "\r\n"), "")));
    return order().command.script
               ? os::replace_file(script(),
                                  script_for_windows(order().script, order().command.is_powershell))
               : Result<>{};
  }

  Result<Outcome> start_and_watch() override {
    const Command& command = order().command;
    if (const Result<> room = check_kept_bound(context(), order().owner);
        !room && (command.output != kNoOutput || has_error_file(command))) {
      return Outcome{.reason = Reason::bad_output, .detail = room.error().message};
    }
    DROVER_TRY(const os::Fd input, os::open("NUL", O_RDONLY));
    DROVER_TRY(const os::Fd output, open_stream(false));
    DROVER_TRY(const os::Fd error, has_error_file(command) ? open_stream(true) : os::Fd());
    os::Launch first{.directory = directory_,
                     .input = os::handle_of(input),
                     .output = os::handle_of(output),
                     .error = os::handle_of(error ? error : output),
                     .token = logon_.token.get(),
                     .desktop = "",  // The job gets a desktop of its own, which nobody sees.
                     .has_console = true};
    DROVER_TRY(first.variables, job_variables());
    DROVER_TRY(JobObject tree,
               JobObject::create({order().memory_limit(), command.nice, home_ / "signals",
                                  process_limit(connection_->assignment())}));
    const Duration began = os::since_boot();
    if (std::optional<Outcome> failure = start_as_job(std::move(first), tree)) {
      notify(failure->detail);
      return *failure;
    }
    return watch(tree, began);
  }

  HelperResult run_courier(std::string_view verb, const std::vector<Transfer>& files,
                           const LimitMonitor::Rules& rules) override {
    std::vector<std::string> words = {
        std::string(verb), order().submit_host,
        std::to_string(whole_seconds(context().node_settings.patience))};
    const std::vector<std::string> paths =
        transfer_words(order().command, files, directory_, values_);
    words.insert(words.end(), paths.begin(), paths.end());
    return run_helper(std::move(words), rules);
  }

  void write_notices(const std::string& text, bool /*has_job_started*/) override {
    (void)open_stream(true).and_then(
        [&](const os::Fd& error) { return os::write_all(error.get(), "", text); });
  }

  bool rescue_scratch() override {
    return run_helper({"rescue", record().scratch}, {}).outcome.is_success();
  }
  void remove_scratch() override { os::remove_tree(home_); }
  void remove_kept() override { os::remove_tree(kept()); }

 private:
  [[nodiscard]] os::Path script() const {
    return home_ / (order().command.is_powershell ? "job.ps1" : "job.cmd");
  }

  [[nodiscard]] os::Path runner() const { return home_ / "run.ps1"; }

  /// The job gets handles to its output, but no access to the files themselves. MSYS2's programs
  /// cannot use a handle that may only append, so two streams that share a file must share one
  /// handle.
  [[nodiscard]] Result<os::Fd> open_stream(bool is_error) const {
    const Command& command = order().command;
    const bool is_apart = is_error && has_error_file(command);
    if ((is_apart ? *command.error : command.output) == "/dev/null") {
      return os::open("NUL", O_WRONLY);
    }
    DROVER_CHECK(os::make_private_folder(kept()));
    DROVER_TRY(os::Fd file,
               os::open(kept() / (is_apart ? kKeptError : kKeptOutput), O_WRONLY | O_CREAT));
    ::SetFilePointerEx(os::handle_of(file), {}, nullptr, FILE_END);
    return file;
  }

  [[nodiscard]] os::Variables with_own(os::Variables variables) const {
    for (auto& [name, value] : own_variables(connection_->assignment(), values_)) {
      if (!value.empty()) {
        variables.set(name, std::move(value));
      }
    }
    return variables;
  }

  [[nodiscard]] Result<os::Variables> job_variables() const {
    DROVER_TRY(const Environment wanted, order().environment.unpack());
    os::Variables variables = os::Variables::of_user(logon_.token.get());
    for (const char* name : {"TEMP", "TMP"}) {
      variables.set(name, values_.scratch);
    }
    variables.set("USERNAME", slot_.filename());
    variables.set("DROVER_SIGNALS", os::with_backslashes(home_ / "signals"));
    for (const auto& [name, value, is_template, is_unset_if_empty] : wanted.variables) {
      variables.set(name, is_template ? fill_template(value, values_) : value);
      if (is_unset_if_empty && variables.get(name).empty()) {
        variables.unset(name);
      }
    }
    for (auto& [name, value] : gpu_variables(connection_->assignment())) {
      variables.set(name, std::move(value));
    }
    return with_own(std::move(variables));
  }

  /// Starts the job. Returns an outcome if its own directory or command keeps it from starting.
  std::optional<Outcome> start_as_job(os::Launch first, JobObject& tree) const {
    const Command& command = order().command;
    std::vector<std::string> words = command.arguments;
    for (std::string& word : words) {
      word = command.fills_arguments ? fill_template(word, values_) : word;
    }
    if (command.script) {
      words.insert(words.begin(), script());
    }
    const os::AsJob rights;  // With the job's rights, its paths lead only where it could go itself.
    if (const auto facts = os::facts_of(directory_, true);
        !facts || facts->kind != os::FileFacts::Kind::folder) {
      return Outcome{.reason = Reason::bad_directory,
                     .detail = os::failure("enter the directory", quote(directory_.native()),
                                           facts ? ENOTDIR : errno)
                                   .value()
                                   .message};
    }
    if (const Result<> found = invoke(std::move(words), runner(), first); !found) {
      return Outcome{.reason = Reason::bad_command,
                     .exit_code = kExitNotFound,
                     .detail = found.error().message};
    }
    if (const Result<> started = tree.start(std::move(first)); !started) {
      return Outcome{.reason = Reason::bad_command,
                     .exit_code = kExitCannotExecute,
                     .detail = started.error().message};
    }
    return std::nullopt;
  }

  HelperResult run_helper(std::vector<std::string> words, const LimitMonitor::Rules& rules) {
    os::Launch courier = os::Launch::of_sibling("drover-courier", std::move(words));
    courier.variables = with_own(os::Variables::of_system());
    courier.variables->set("USER", order().owner);
    courier.variables->set("TMPDIR", record().scratch);
    courier.variables->set(os::kJobTokenVariable,
                           std::to_string(reinterpret_cast<uintptr_t>(logon_.token.get())));
    courier.inherited = {logon_.token.get()};
    const auto run = [&](const os::Fd& capture) -> Result<HelperResult> {
      courier.error = os::handle_of(capture);
      DROVER_TRY(JobObject tree, JobObject::create({}));
      DROVER_CHECK(tree.start(std::move(courier)));
      Outcome outcome = LimitMonitor(*connection_, tree, rules).run();
      return HelperResult{
          std::move(outcome),
          printable(trim(os::read_at(capture, 0, kibibytes(1).count).value_or("")))};
    };
    const Result<HelperResult> helper =
        os::open(slot_ / "errand", O_RDWR | O_CREAT | O_TRUNC).and_then(run);
    return helper ? *helper : HelperResult{node_fault(helper.error().message)};
  }

  os::Path slot_;
  Logon logon_;
  std::unique_ptr<Profile> profile_;
  AgentConnection* connection_;
  Placeholders values_;
  os::Path home_;  ///< The job's private folder.
  os::Path directory_;
};

Result<> check_may_run(const Assignment& assignment) {
  const std::string& owner = assignment.order.owner;
  if (!os::is_entry_name(owner)) {
    return fail(Fault::forbidden, "no folder can have that name on Windows");
  }
  if (owner == "root" && !assignment.context.rules.allows_root) {
    return fail(Fault::forbidden, "its host.toml does not have allow_root = true");
  }
  if (const std::string own = os::own_account().name; os::is_wine() && owner != own) {
    return fail(Fault::forbidden, "Wine has no other accounts, so it can act only as {}", own);
  }
  return {};
}

}  // namespace

AttemptResult supervise(const os::Path& slot, AgentConnection& connection) {
  if (const Result<> allowed = check_may_run(connection.assignment()); !allowed) {
    return without_account(connection.assignment(), allowed.error());
  }
  Result<Logon> logon = os::is_wine() ? Logon::of_this_user() : Logon::of_slot(slot.filename());
  if (!logon) {
    return {connection.assignment().order.attempt, node_fault(logon.error().message)};
  }
  return WindowsSupervision(slot, std::move(*logon), connection).run();
}

}  // namespace drover
