#include "runtime/desk.hpp"

#include <algorithm>

#include "actors/recovery.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/host.hpp"
#include "planner/calendar.hpp"
#include "runtime/credentials.hpp"
#include "runtime/explain.hpp"
#include "runtime/intake.hpp"
#include "runtime/origin.hpp"
#include "runtime/prospects.hpp"
#include "runtime/reservations.hpp"
#include "storage/listing.hpp"

namespace drover {
namespace {

/// A submission takes several times its own size on disk, with its indexes and its log.
constexpr uint64_t kDiskBytesPerRequestByte = 4;

Desk::Disposal answer(const Caller& caller, const Response& response) {
  return GatewayMessage(Answer{caller.request, pack(response)});
}

/// The gateway is already listening for these jobs' ends, so none can slip between it and this.
Result<Desk::Disposal> already_ended(const Reader& reader, const Await& await, RequestId request) {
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

Result<> check_may_manage(const Caller& caller, const ManageNode& request, const Reader& reader) {
  DROVER_CHECK(request.action == NodeAction::remove
                   ? check_authority(caller, Authority::manager, "remove a node")
                   : check_authority(caller, Authority::site_operator, "change a node"));
  if (request.note.size() > limits::kNote.count) {
    return fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count);
  }
  if (!reader.node(request.node)) {
    return fail(Fault::invalid, "there is no node {}; 'drover nodes' lists them",
                quote(request.node));
  }
  return {};
}

}  // namespace

Desk::Desk(const Store& store, const LiveConfig& config, const DiskReserve& disk,
           std::optional<Error> refusal)
    : store_(&store),
      config_(&config),
      disk_(&disk),
      refusal_(std::move(refusal)),
      started_(os::now()) {}

Policy Desk::policy(const Reader& reader) const {
  return policy_in_force(config_->get()->policy, reader);
}

Desk::Disposal Desk::serve(Inquiry inquiry) const {
  const Bytes size{inquiry.request.bytes.size()};
  const bool is_change = is_a_change(inquiry.request);
  Result<Disposal> disposal =
      std::exchange(inquiry.request, {}).unpack().and_then([&](Request request) {
        return is_change ? pass_on(inquiry.caller, std::move(request), size)
                         : look_up(inquiry.caller, request);
      });
  return disposal ? std::move(*disposal) : answer(inquiry.caller, disposal.error());
}

Result<Desk::Disposal> Desk::look_up(const Caller& caller, const Request& request) const {
  const Reader reader(store_->snapshot());
  const auto reply = [&](auto response) { return answer(caller, std::move(response)); };
  if (const auto* jobs = std::get_if<ListJobs>(&request)) {
    return list_jobs(reader, *jobs, caller.user).map(reply);
  }
  if (const auto* members = std::get_if<ListMembers>(&request)) {
    return list_members(reader, *members, caller.user).map(reply);
  }
  if (const auto* question = std::get_if<Explain>(&request)) {
    return explain(reader, policy(reader), question->job, caller.user, os::now()).map(reply);
  }
  if (const auto* await = std::get_if<Await>(&request)) {
    return already_ended(reader, *await, caller.request);
  }
  if (const auto* question = std::get_if<ListOpenings>(&request)) {
    return openings(caller, question->who, reader).map(reply);
  }
  if (std::holds_alternative<ListShares>(request)) {
    return reply(describe_shares(reader, policy(reader), os::now()));
  }
  if (std::holds_alternative<ListReservations>(request)) {
    return reply(list_reservations(reader, policy(reader), os::now()));
  }
  return reply(describe_cluster(reader));
}

Result<Desk::Disposal> Desk::pass_on(const Caller& caller, Request change, Bytes size) const {
  const Reader reader(store_->latest());
  if (auto receipt = reader.receipt(caller)) {
    return GatewayMessage(Answer{caller.request, std::move(*receipt)});
  }
  if (refusal_) {
    return tl::unexpected(*refusal_);
  }
  if (auto* control = std::get_if<Control>(&change)) {
    DROVER_CHECK(validate(*control));
    return Instruction{caller, std::move(*control)};
  }
  if (auto* request = std::get_if<ManageNode>(&change)) {
    DROVER_CHECK(check_may_manage(caller, *request, reader));
    return NodeInstruction{caller, std::move(*request)};
  }
  if (auto* request = std::get_if<Reserve>(&change)) {
    return prepare_booking(caller, std::move(*request), reader, config_->get()->policy, os::now());
  }
  if (std::holds_alternative<Reload>(change)) {
    return reload(caller, reader);
  }
  disk_->take_ballast();
  DROVER_CHECK(disk_->check_room({size.count * kDiskBytesPerRequestByte}));
  return prepare_submission(caller, std::get<Submit>(std::move(change)), *config_->get(), reader,
                            os::now());
}

Result<Desk::Disposal> Desk::reload(const Caller& caller, const Reader& reader) const {
  DROVER_CHECK(check_authority(caller, Authority::manager, "reload the configuration"));
  DROVER_TRY(ServerConfig config, load_config(config_->path()));
  for (const Reservation& booked : reader.bookings()) {
    if (booked.end > os::now() &&
        std::ranges::count(config.policy.reservations, booked.name, &Reservation::name) > 0) {
      return fail(Fault::conflict,
                  "an operator has made a reservation {0} too; rename the file's, or run 'drover "
                  "unreserve {0}'",
                  booked.name);
    }
  }
  const Response response = Reloaded{keep_fixed_settings(*config_->get(), config),
                                     unknown_nodes(config.policy.reservations, reader.nodes())};
  return Reconfiguration{std::move(config), {caller.request, pack(response)}};
}

Result<Openings> Desk::openings(const Caller& caller, Credentials who, const Reader& reader) const {
  const std::shared_ptr<const ServerConfig> config = config_->get();
  who.user = caller.user;
  who.queue = who.queue.empty() ? config->default_queue : who.queue;
  DROVER_CHECK(check_queue(who.queue, *config));
  DROVER_CHECK(settle(who, caller, config->policy));
  return describe_openings(reader, policy(reader), who, os::now());
}

ClusterView Desk::describe_cluster(const Reader& reader) const {
  const std::shared_ptr<const ServerConfig> config = config_->get();
  const Policy in_force = policy(reader);
  ClusterView view{
      .server_started = started_,
      .nodes = view_nodes(reader),
      .refusal = refusal_,
      .is_read_only = refusal_.has_value(),
      .licences = in_force.licences,
      .licences_used = in_force.licences.amounts.empty() ? Stock{} : licences_in_use(reader)};
  const std::vector<QueueCensus> censuses = reader.censuses();
  for (const QueueConfig& queue : in_force.queues) {
    const auto census = std::ranges::find(censuses, queue.name, &QueueCensus::queue);
    view.queues.push_back({queue, queue.name == config->default_queue,
                           census == censuses.end() ? Census{} : census->jobs});
  }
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
