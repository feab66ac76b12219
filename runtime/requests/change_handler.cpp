#include "runtime/requests/change_handler.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "config/cluster_folder.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "runtime/requests/alterations.hpp"
#include "runtime/requests/audit.hpp"
#include "runtime/requests/budgets.hpp"
#include "runtime/requests/reconfiguration.hpp"
#include "runtime/requests/reservations.hpp"
#include "runtime/requests/retries.hpp"
#include "runtime/requests/submissions.hpp"
#include "runtime/requests/tokens.hpp"

namespace drover {
namespace {

/// A submission takes several times its own size on disk, with its indexes and its log.
constexpr uint64_t kDiskBytesPerRequestByte = 4;

Result<> check_past_jobs(const ImportPastJobs& request, Time now) {
  const auto is_odd = [&](const PastJob& job) {
    const auto is_bad_name = [&](Credential kind) {
      const std::string& name = job.who.of(kind);
      return name.size() > limits::kName.count || printable(name) != name;
    };
    return job.who.user.empty() || std::ranges::any_of(kCredentials, is_bad_name) ||
           job.cores > limits::kCores || job.ended < Time{} ||
           job.ended > now + std::chrono::days(1) || job.ran < Duration(0) ||
           job.ran > limits::kDuration || job.time_limit <= Duration(0) ||
           job.waited.value_or(Duration(0)) < Duration(0) || job.waited > limits::kDuration;
  };
  if (request.jobs.size() > limits::kPastJobs || std::ranges::any_of(request.jobs, is_odd)) {
    return fail(Fault::invalid,
                "up to {} past jobs can be counted, each with a user and an end that is past",
                limits::kPastJobs);
  }
  return {};
}

Result<> check_control(const Control& control, const Caller& caller) {
  using enum Action;
  if (const Action action = control.action;
      action == start || action == suspend || action == resume) {
    DROVER_CHECK(
        check_authority(caller, Authority::site_operator, "start, suspend or resume a job"));
  } else if (control.holds && (control.holds->by_operator || control.holds->by_system)) {
    DROVER_CHECK(check_authority(caller, Authority::site_operator,
                                 "set or release an operator's or a system hold"));
  } else if (control.is_forced) {
    DROVER_CHECK(check_authority(caller, Authority::site_operator, "force that"));
  }
  if (control.text.size() > limits::kNote.count) {
    return fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count);
  }
  if (control.grace && (*control.grace < Duration(0) || *control.grace > limits::kDuration)) {
    return fail(Fault::invalid, "the grace period must be between 0s and {}",
                format_duration(limits::kDuration));
  }
  if (control.boost < -limits::kBoost || control.boost > limits::kBoost) {
    return fail(Fault::invalid, "a boost must be between -{0} and {0}", limits::kBoost);
  }
  return control.members ? validate(*control.members) : Result<>{};
}

Result<> check_may_manage(const Caller& caller, const ManageNode& request, const Reader& reader) {
  DROVER_CHECK(request.action == NodeAction::remove
                   ? check_authority(caller, Authority::manager, "remove a node")
                   : check_authority(caller, Authority::site_operator, "change a node"));
  if (request.note.size() > limits::kNote.count) {
    return fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count);
  }
  if (!reader.node(request.node)) {
    return fail(Fault::unknown_name,
                "there is no node {} that has joined; 'drover nodes' lists them",
                quote(request.node));
  }
  return {};
}

/// Has one `prepare` for each change in the table of requests. Each checks what it can without an
/// actor's state, and returns the message for the actor that makes the change.
struct ChangeHandler {
  const Caller* caller;
  Bytes size;
  const Store* store;
  const Reader* reader;
  const LiveConfig* live;
  std::shared_ptr<const ServerConfig> config;
  const ServerStatus* server;
  Time now;
  std::vector<NextStep>* earlier_steps;

  [[nodiscard]] Result<NextStep> prepare(Submit request, bool is_trial = false) const {
    if (server->disk != nullptr) {
      server->disk->ensure_ballast();
    }
    DROVER_TRY(const Bytes expanded, expanded_size(request, size));
    DROVER_CHECK(server->check_room({expanded.count * kDiskBytesPerRequestByte}));
    DROVER_TRY(Submission submission,
               prepare_submission(*caller, std::move(request), *config, *reader, now));
    submission.is_trial = is_trial;
    std::string first = submission.route.front();
    return ToQueue{std::move(first), std::move(submission)};
  }

  [[nodiscard]] Result<NextStep> prepare(CheckSubmission request) const {
    if (request.submit.provenance) {
      return fail(Fault::unsupported, "an import cannot be tried out");
    }
    return prepare(std::move(request.submit), true);
  }

  [[nodiscard]] Result<NextStep> prepare(const Control& request) const {
    DROVER_CHECK(check_control(request, *caller));
    if (request.action == Action::start && config->policy.restoration) {
      return fail(Fault::wrong_state, "nothing starts until an operator has run 'drover review'");
    }
    return ToJob{request.job.number, JobCommand{*caller, request}};
  }

  [[nodiscard]] Result<NextStep> prepare(const ControlJobs& request) const {
    const auto& [control, jobs] = request;
    if (!ControlJobs::takes(control.action) || control.members || jobs.empty() ||
        jobs.size() > limits::kIdsPerQuery) {
      return fail(Fault::invalid, "one request can cancel or hold from 1 to {} whole jobs",
                  limits::kIdsPerQuery);
    }
    DROVER_CHECK(check_control(control, *caller));
    JobCommand command{*caller, control};
    const auto count = static_cast<uint32_t>(jobs.size());
    for (uint32_t position = 0; position < count; ++position) {
      command.control.job = reader->resolve(jobs[position]);
      command.caller.audit_entry = audit_entry_of(*caller, command.control, *reader);
      command.caller.part = RequestPart{position, count};
      earlier_steps->emplace_back(ToJob{command.control.job.number, command});
    }
    NextStep last = std::move(earlier_steps->back());
    earlier_steps->pop_back();
    return last;
  }

  [[nodiscard]] Result<NextStep> prepare(const Retry& request) const {
    DROVER_CHECK(check_host(caller->host, *config, *reader));
    DROVER_TRY(RetryOrder order,
               prepare_retry(*caller, request, *config, Reader(store->snapshot()), now));
    const auto is_anothers = [&](const RetryOrder::Part& part) {
      return part.who.user != caller->user;
    };
    if (const auto other = std::ranges::find_if(order.parts, is_anothers);
        other != order.parts.end()) {
      order.caller.audit_entry = {
          caller->user, caller->host,
          fmt::format("retry job {} of {}, and {} more", value_of(other->retry.job),
                      other->who.user, order.parts.size() - 1),
          std::nullopt, caller->token.has_value()};
    }
    std::string first = order.route.back();
    return ToQueue{std::move(first), std::move(order)};
  }

  [[nodiscard]] Result<NextStep> prepare(const ReportDelivery& request) const {
    const auto& [job, number] = request.attempt;
    return request.end ? ToJob{job.number, Settlement{*caller, request.attempt, *request.end}}
                       : prepare(Control{.action = Action::collect,
                                         .job = job,
                                         .attempt = number,
                                         .is_delivered = request.is_delivered});
  }

  [[nodiscard]] Result<NextStep> prepare(Alteration request) const {
    DROVER_TRY(const JobAlteration alteration,
               prepare_alteration(*caller, std::move(request), *config, *reader, now));
    return alteration.change.needs_admission()
               ? NextStep(ToQueue{alteration.job.spec.queue, alteration})
               : ToJob{alteration.job.number, alteration};
  }

  [[nodiscard]] Result<NextStep> prepare(const Swap& request) const {
    DROVER_TRY(const auto first, prepare_swap(*caller, request, *reader));
    return ToJob{first.first, first.second};
  }

  [[nodiscard]] Result<NextStep> prepare(const ManageNode& request) const {
    DROVER_CHECK(check_may_manage(*caller, request, *reader));
    return NodeCommand{*caller, request, now};
  }

  [[nodiscard]] Result<NextStep> prepare(Reserve request) const {
    DROVER_TRY(ReservationCommand command,
               prepare_reservation(*caller, std::move(request), *reader, config->policy, now));
    return PlannerMessage(std::move(command));
  }

  [[nodiscard]] Result<NextStep> prepare(ImportPastJobs request) const {
    DROVER_CHECK(check_authority(*caller, Authority::manager, "import past jobs"));
    DROVER_CHECK(check_past_jobs(request, now));
    return PlannerMessage(UsageImport{*caller, std::move(request)});
  }

  [[nodiscard]] Result<NextStep> prepare(IssueToken request) const {
    DROVER_TRY(TokenCommit commit, issue_token(*caller, std::move(request), *reader, now));
    return JournalMessage(std::move(commit));
  }

  [[nodiscard]] Result<NextStep> prepare(const RevokeTokens& request) const {
    DROVER_TRY(TokenCommit commit, revoke_tokens(*caller, request, *reader));
    return JournalMessage(std::move(commit));
  }

  [[nodiscard]] Result<NextStep> prepare(const ManageUser& request) const {
    DROVER_TRY(UserChange change, manage_user(*caller, request, *reader, now));
    return steps_of(std::move(change), *caller, *earlier_steps);
  }

  [[nodiscard]] Result<NextStep> prepare(const TakeSnapshot& /*request*/) const {
    DROVER_CHECK(check_authority(*caller, Authority::manager, "copy the store"));
    const os::Path folder = live->path().parent_path() / ClusterFolder::kSnapshot;
    std::error_code ignored;  // If this fails, so does the copy, and it says why.
    std::filesystem::remove_all(folder, ignored);
    DROVER_CHECK(store->copy_to(folder));
    return JournalMessage(Receipt{*caller, pack(Response(Done{}))});
  }

  [[nodiscard]] Result<NextStep> prepare(const SwitchLeader& request) const {
    DROVER_CHECK(check_authority(*caller, Authority::manager, "switch to another server"));
    DROVER_CHECK(server->hand_over ? server->hand_over(request.successor)
                                   : fail(Fault::wrong_state, "this cluster has no standby"));
    return JournalMessage(Receipt{*caller, pack(Response(Done{}))});
  }

  [[nodiscard]] Result<NextStep> prepare_budget(BudgetCommand command) const {
    DROVER_CHECK(check_budget_command(command, config->policy, now));
    return JournalMessage(std::move(command));
  }
  [[nodiscard]] Result<NextStep> prepare(const MakeDeposit& request) const {
    return prepare_budget({*caller, request});
  }
  [[nodiscard]] Result<NextStep> prepare(const Withdraw& request) const {
    return prepare_budget({*caller, request});
  }
  [[nodiscard]] Result<NextStep> prepare(Refund request) const {
    request.job = reader->resolve(request.job);
    return prepare_budget({*caller, std::move(request)});
  }

  [[nodiscard]] Result<NextStep> prepare(const Configure& request) const {
    return prepare_overrides(*caller, request, *live, *reader, now);
  }

  [[nodiscard]] Result<NextStep> prepare(const Reload& /*request*/) const {
    return prepare_reload(*caller, *live, *reader, now);
  }
};

}  // namespace

Result<> prepare_change(Request request, Bytes size, Caller caller, const Store& store,
                        const LiveConfig& config, const ServerStatus& server, Time now,
                        std::vector<NextStep>& steps) {
  const Reader reader(store.latest());
  if (auto receipt = reader.receipt(caller)) {
    steps.emplace_back(GatewayMessage(Answer{caller.request, std::move(*receipt)}));
    return {};
  }
  if (server.refusal) {
    return tl::unexpected(*server.refusal);
  }
  if (auto* control = std::get_if<Control>(&request)) {
    control->job = reader.resolve(control->job);
  }
  caller.audit_entry = audit_entry_of(caller, request, reader);
  const ChangeHandler handler{&caller,      size,    &store, &reader, &config,
                              config.get(), &server, now,    &steps};
  const auto prepare = [&]<class Kind>(Kind& change) -> Result<NextStep> {
    constexpr RequestRules kRules = RowOf<Kind>::kRules;
    if constexpr (kRules.is_change() && kRules.lane != RequestLane::gateway) {
      return handler.prepare(std::move(change));
    } else {
      DROVER_UNREACHABLE();
    }
  };
  DROVER_TRY(NextStep last, std::visit(prepare, request));
  steps.push_back(std::move(last));
  return {};
}

NextStep steps_of(UserChange change, const Caller& caller, std::vector<NextStep>& steps) {
  for (auto& [job, news] : change.to_jobs) {
    steps.emplace_back(ToJob{job, std::move(news)});
  }
  return change.commit ? NextStep(JournalMessage(std::move(*change.commit)))
                       : GatewayMessage(ask_to_repeat(caller));
}

}  // namespace drover
