#include "runtime/requests/request_handler.hpp"

#include <algorithm>

#include "config/server/overrides.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "runtime/gateway/return_address.hpp"
#include "runtime/queries/query_handler.hpp"
#include "runtime/requests/alterations.hpp"
#include "runtime/requests/audit.hpp"
#include "runtime/requests/reservations.hpp"
#include "runtime/requests/submissions.hpp"
#include "runtime/requests/submit_hosts.hpp"
#include "runtime/requests/tokens.hpp"

namespace drover {
namespace {

/// A submission takes several times its own size on disk, with its indexes and its log.
constexpr uint64_t kDiskBytesPerRequestByte = 4;

RequestHandler::NextStep answer(const Caller& caller, const Response& response) {
  return GatewayMessage(Answer{caller.request, pack(response)});
}

/// The gateway is already listening for these jobs' ends, so none can slip between it and this.
Result<RequestHandler::NextStep> already_ended(const Reader& reader, const Await& await,
                                               RequestId request) {
  JobsEnded ended{.found_for = request};
  for (const JobId& id : await.jobs) {
    const auto status = reader.status(id);
    if (!status) {
      return unknown_job(id);
    }
    if (has_ended(status->state)) {
      ended.jobs.push_back(id);
    }
  }
  return GatewayMessage(std::move(ended));
}

/// Adds the messages for jobs to `before`, and returns what follows them.
RequestHandler::NextStep carry_out(UserChange change, const Caller& caller,
                                   std::vector<RequestHandler::NextStep>& before) {
  for (auto& [job, news] : change.to_jobs) {
    before.emplace_back(RequestHandler::ToJob{job, std::move(news)});
  }
  return change.commit ? RequestHandler::NextStep(JournalMessage(std::move(*change.commit)))
                       : GatewayMessage(ask_to_repeat(caller));
}

Result<> check_may_manage(const Caller& caller, const ManageNode& request, const Reader& reader) {
  DROVER_CHECK(request.action == NodeAction::remove
                   ? check_authority(caller, Authority::manager, "remove a node")
                   : check_authority(caller, Authority::site_operator, "change a node"));
  if (request.note.size() > limits::kNote.count) {
    return fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count);
  }
  if (!reader.node(request.node)) {
    return fail(Fault::unknown_name, "there is no node {}; 'drover nodes' lists them",
                quote(request.node));
  }
  return {};
}

}  // namespace

RequestHandler::RequestHandler(const Store& store, const LiveConfig& config,
                               const DiskReserve& disk, const RunningUsage& usage,
                               std::optional<Error> refusal)
    : store_(&store),
      config_(&config),
      disk_(&disk),
      usage_(&usage),
      refusal_(std::move(refusal)),
      started_(os::now()) {}

std::vector<RequestHandler::NextStep> RequestHandler::serve(ClientRequest inquiry) const {
  const RequestId request = inquiry.caller.request;
  std::vector<NextStep> next;
  if (const Result<> served = serve(std::move(inquiry), next); !served) {
    next.emplace_back(GatewayMessage(Answer{request, pack(Response(served.error()))}));
  }
  return next;
}

Result<> RequestHandler::serve(ClientRequest inquiry, std::vector<NextStep>& next) const {
  Caller& caller = inquiry.caller;
  const Time now = os::now();
  const Reader reader(store_->latest());
  DROVER_TRY(const Recognition recognition, recognise(caller, reader, now));
  if (recognition == Recognition::uid_changed && !refusal_) {
    next.push_back(carry_out(note_new_uid(caller, reader, now), caller, next));
    return {};
  }
  if (recognition == Recognition::first_seen && !refusal_) {
    next.emplace_back(JournalMessage(note_account(caller, now)));
  }
  const Bytes size{inquiry.request.bytes.size()};
  const bool is_change = is_a_change(inquiry.request);
  DROVER_TRY(Request request, std::exchange(inquiry.request, {}).unpack());
  DROVER_TRY(NextStep last, is_change ? pass_on(std::move(caller), std::move(request), size, next)
                                      : look_up(caller, request));
  next.push_back(std::move(last));
  return {};
}

Result<RequestHandler::NextStep> RequestHandler::look_up(const Caller& caller,
                                                         const Request& request) const {
  const Reader reader(store_->snapshot());
  const std::shared_ptr<const ServerConfig> config = config_->get();
  const QueryHandler inquiries(reader, *config, *usage_, caller);
  const auto reply = [&](auto response) { return answer(caller, std::move(response)); };
  return std::visit(
      [&]<class Query>(const Query& query) -> Result<NextStep> {
        if constexpr (requires { inquiries.answer(query); }) {
          return inquiries.answer(query).map(reply);
        } else if constexpr (std::is_same_v<Query, Await>) {
          return already_ended(reader, query, caller.request);
        } else {
          return reply(complete(inquiries.cluster()));
        }
      },
      request);
}

Result<RequestHandler::NextStep> RequestHandler::pass_on(Caller caller, Request change, Bytes size,
                                                         std::vector<NextStep>& before) const {
  const Reader reader(store_->latest());
  if (auto receipt = reader.receipt(caller)) {
    return GatewayMessage(Answer{caller.request, std::move(*receipt)});
  }
  if (refusal_) {
    return tl::unexpected(*refusal_);
  }
  const std::shared_ptr<const ServerConfig> config = config_->get();
  if (auto* control = std::get_if<Control>(&change)) {
    control->job = reader.resolve(control->job);
  }
  caller.audit_entry = audit_entry_of(caller, change, reader);
  using Next = Result<NextStep>;
  return std::visit(
      Overloaded{
          [&](Submit& submit) -> Next {
            disk_->take_ballast();
            DROVER_CHECK(disk_->check_room({size.count * kDiskBytesPerRequestByte}));
            DROVER_TRY(Submission submission,
                       prepare_submission(caller, std::move(submit), *config, reader, os::now()));
            std::string first = submission.route.front();
            return ToQueue{std::move(first), std::move(submission)};
          },
          [&](Control& control) -> Next {
            DROVER_CHECK(validate(control, caller));
            if (control.action == Action::start && config->policy.restoration) {
              return fail(Fault::wrong_state,
                          "nothing starts until an operator has run 'drover review'");
            }
            return ToJob{control.job.number, JobCommand{caller, control}};
          },
          [&](Alteration& alteration) -> Next {
            DROVER_TRY(const JobAlteration revision,
                       prepare_revision(caller, std::move(alteration), *config, reader, os::now()));
            return revision.change.needs_admission()
                       ? NextStep(ToQueue{revision.job.spec.queue, revision})
                       : ToJob{revision.job.number, revision};
          },
          [&](Swap& swap) -> Next {
            DROVER_TRY(const auto first, prepare_swap(caller, swap, reader));
            return ToJob{first.first, first.second};
          },
          [&](ManageNode& request) -> Next {
            DROVER_CHECK(check_may_manage(caller, request, reader));
            return NodeCommand{caller, request};
          },
          [&](Reserve& request) -> Next {
            DROVER_TRY(
                ReservationCommand booking,
                prepare_booking(caller, std::move(request), reader, config->policy, os::now()));
            return PlannerMessage(std::move(booking));
          },
          [&](ImportPastJobs& request) -> Next {
            DROVER_CHECK(check_authority(caller, Authority::manager, "import past jobs"));
            DROVER_CHECK(validate(request, os::now()));
            return PlannerMessage(UsageImport{caller, std::move(request)});
          },
          [&](IssueToken& request) -> Next {
            DROVER_TRY(TokenCommit commit,
                       issue_token(caller, std::move(request), reader, os::now()));
            return JournalMessage(std::move(commit));
          },
          [&](RevokeTokens& request) -> Next {
            DROVER_TRY(TokenCommit commit, revoke_tokens(caller, request, reader));
            return JournalMessage(std::move(commit));
          },
          [&](ManageUser& request) -> Next {
            DROVER_TRY(UserChange next, manage_user(caller, request, reader, os::now()));
            return carry_out(std::move(next), caller, before);
          },
          [&](TakeSnapshot& /*request*/) { return take_snapshot(caller); },
          [&](Configure& request) { return configure(caller, request, reader); },
          [&](const auto& /*reload*/) { return reload(caller, reader); }},
      change);
}

Result<RequestHandler::NextStep> RequestHandler::take_snapshot(const Caller& caller) const {
  DROVER_CHECK(check_authority(caller, Authority::manager, "copy the store"));
  const os::Path folder = config_->path().parent_path() / ClusterFolder::kSnapshot;
  std::error_code ignored;  // The copy then says why.
  std::filesystem::remove_all(folder, ignored);
  DROVER_CHECK(store_->copy_to(folder));
  return JournalMessage(Receipt{caller, pack(Response(Done{}))});
}

Result<RequestHandler::NextStep> RequestHandler::reload(const Caller& caller,
                                                        const Reader& reader) const {
  DROVER_CHECK(check_authority(caller, Authority::manager, "reload the configuration"));
  // The file must do by itself too, since a server reads it before its store.
  DROVER_TRY(const ServerConfig file, load_config(config_->path()));
  return put_in_force(caller, file.text, config_->get()->overrides, reader);
}

Result<RequestHandler::NextStep> RequestHandler::configure(const Caller& caller,
                                                           const Configure& request,
                                                           const Reader& reader) const {
  const auto opens_or_closes = [](const Override& change) {
    const SettingKey& key = change.key;
    return key == SettingKey{"scheduling"} ||
           (key.size() == 3 && key[0] == "queues" && is_one_of(key[2], "enabled started"));
  };
  const std::shared_ptr<const ServerConfig> config = config_->get();
  const auto names_no_new_queue = [&](const Override& change) {
    return change.key.size() < 2 || config->policy.queue(change.key[1]) != nullptr;
  };
  DROVER_CHECK(
      request.resets.empty() && std::ranges::all_of(request.changes, opens_or_closes) &&
              std::ranges::all_of(request.changes, names_no_new_queue)
          ? check_authority(caller, Authority::site_operator, "open, close, start or stop a queue")
          : check_authority(caller, Authority::manager, "change the configuration"));
  DROVER_TRY(std::vector<Override> overrides,
             overrides_after(request, config->overrides, caller.user, os::now()));
  return put_in_force(caller, config->text, std::move(overrides), reader);
}

Result<RequestHandler::NextStep> RequestHandler::put_in_force(const Caller& caller,
                                                              std::string_view text,
                                                              std::vector<Override> overrides,
                                                              const Reader& reader) const {
  DROVER_TRY(ServerConfig config, parse_config(text, config_->path(), std::move(overrides)));
  DROVER_CHECK(
      check_host_patterns(config_->get()->hosts, config.hosts, config_->path().parent_path()));
  for (const Reservation& booked : reader.bookings()) {
    if (booked.end > os::now() &&
        std::ranges::count(config.policy.reservations, booked.name, &Reservation::name) > 0) {
      return fail(Fault::conflict,
                  "an operator has made a reservation {0} too; rename the file's, or run 'drover "
                  "unreserve {0}'",
                  booked.name);
    }
  }
  config.awaiting_restart = keep_fixed_settings(*config_->get(), config);
  std::vector<NodeRecord> nodes = reader.nodes();
  std::ranges::transform(config.policy.nodes, std::back_inserter(nodes), expected_node);
  std::vector<std::string> warnings = policy_warnings(config.policy, nodes);
  std::ranges::move(edits_hidden_by_overrides(*config_->get(), config),
                    std::back_inserter(warnings));
  const Response response = Reloaded{config.awaiting_restart, std::move(warnings)};
  return Reconfiguration{std::move(config), {caller, pack(response)}};
}

ClusterView RequestHandler::complete(ClusterView view) const {
  view.server_started = started_;
  view.refusal = refusal_;
  view.is_read_only = refusal_.has_value();
  for (NodeView& node : view.nodes) {
    // No agent is let in, and the store cannot be told so.
    node.record.state = view.is_read_only ? NodeState::down : node.record.state;
  }
  if (const Result<> room = disk_->check_room({}); !room) {
    view.refusal = room.error();
  }
  return view;
}

}  // namespace drover
