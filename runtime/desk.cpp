#include "runtime/desk.hpp"

#include <algorithm>

#include "actors/recovery.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/host.hpp"
#include "runtime/explain.hpp"
#include "runtime/intake.hpp"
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

Desk::Desk(const Store& store, const ServerConfig& config, const DiskReserve& disk,
           std::optional<Error> refusal)
    : store_(&store),
      config_(&config),
      disk_(&disk),
      refusal_(std::move(refusal)),
      policy_(policy_in_force(config.policy, Reader(store.latest()))),
      started_(os::now()) {}

Desk::Disposal Desk::serve(Inquiry inquiry) const {
  const Bytes size{inquiry.request.bytes.size()};
  Result<Request> request = std::exchange(inquiry.request, {}).unpack();
  Result<Disposal> disposal = request ? dispose(inquiry.caller, std::move(*request), size)
                                      : tl::unexpected(request.error());
  return disposal ? std::move(*disposal) : answer(inquiry.caller, disposal.error());
}

Result<Desk::Disposal> Desk::dispose(const Caller& caller, Request request, Bytes size) const {
  if (std::holds_alternative<Submit>(request) || std::holds_alternative<Control>(request) ||
      std::holds_alternative<ManageNode>(request)) {
    return pass_on(caller, std::move(request), size);
  }
  const Reader reader(store_->snapshot());
  const auto reply = [&](auto response) { return answer(caller, std::move(response)); };
  if (const auto* jobs = std::get_if<ListJobs>(&request)) {
    return list_jobs(reader, *jobs, caller.user).map(reply);
  }
  if (const auto* members = std::get_if<ListMembers>(&request)) {
    return list_members(reader, *members, caller.user).map(reply);
  }
  if (const auto* question = std::get_if<Explain>(&request)) {
    return explain(reader, policy_, question->job, caller.user, os::now()).map(reply);
  }
  if (const auto* await = std::get_if<Await>(&request)) {
    return already_ended(reader, *await, caller.request);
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
  disk_->take_ballast();
  DROVER_CHECK(disk_->check_room({size.count * kDiskBytesPerRequestByte}));
  return prepare_submission(caller, std::get<Submit>(std::move(change)), *config_, reader);
}

ClusterView Desk::describe_cluster(const Reader& reader) const {
  ClusterView view{
      .server_started = started_,
      .nodes = view_nodes(reader),
      .refusal = refusal_,
      .is_read_only = refusal_.has_value(),
      .licences = policy_.licences,
      .licences_used = policy_.licences.amounts.empty() ? Stock{} : licences_in_use(reader)};
  const std::vector<QueueCensus> censuses = reader.censuses();
  for (const QueueConfig& queue : policy_.queues) {
    const auto census = std::ranges::find(censuses, queue.name, &QueueCensus::queue);
    view.queues.push_back({queue, queue.name == config_->default_queue,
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
