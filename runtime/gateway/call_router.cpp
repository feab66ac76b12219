#include "runtime/gateway/call_router.hpp"

#include <array>

#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "runtime/requests/audit.hpp"

namespace drover {
namespace {

/// Jobs are put on hold for a changed user id only on the word of a login or admin host.
bool may_report_new_uid(std::optional<HostRole> role) {
  return role == HostRole::login || role == HostRole::admin;
}

}  // namespace

void CallRouter::on_door_joined(const std::string& door, const HostKeys& host,
                                const DoorHello& hello) {
  host_by_door_[door] = host;
  if (!hello.is_direct) {
    door_by_host_[host.name] = door;
    // A guest's accounts are not the cluster's, so its door is never asked about them.
    if (hello.looks_up_users && !is_guest(host.role)) {
      authorizer_.groups().on_door_joined(door, host.name);
    }
  }
}

void CallRouter::on_door_left(const std::string& door) {
  if (const auto left = host_by_door_.extract(door)) {
    const auto own = door_by_host_.find(left.mapped().name);
    const bool was_direct = own == door_by_host_.end() || own->second != door;
    authorizer_.groups().on_door_left(door);
    if (!was_direct) {
      door_by_host_.erase(own);
      owners_.on_door_left(left.mapped().name);
    }
    tracker_.on_door_left(door);
    relay_.on_door_left(door, was_direct ? "" : left.mapped().name);
  }
}

void CallRouter::on_call(const std::string& door, RelayedCall relayed, Time now) {
  const ReturnAddress from{{door, relayed.connection}, relayed.call.tag};
  if (const Result<> routed = route(from, host_by_door_.at(door), std::move(relayed), now);
      !routed) {
    replies_.push_back(reply(from, routed.error()));
  }
}

Result<> CallRouter::route(const ReturnAddress& from, const HostKeys& host, RelayedCall relayed,
                           Time now) {
  Packed<Request>& request = relayed.call.request;
  const std::optional<RequestRules> rules = rules_of(request);
  if (!rules) {
    return fail(Fault::malformed, "malformed message: a field has the wrong type or value");
  }
  DROVER_TRY(Sender sender, authorizer_.identify(host, relayed, *rules, now));
  sender.is_file_helper = is_compute_node(sender.role) &&
                          relay_.has_file_question(sender.caller.user, sender.caller.host);
  DROVER_CHECK(authorizer_.check_host(sender, *rules, request));
  if (rules->lane == RequestLane::gateway) {
    return serve_here(from, sender, request, now);
  }
  pass_to_lane(from, std::move(sender), *rules, std::move(request));
  return {};
}

void CallRouter::pass_to_lane(const ReturnAddress& from, Sender sender, const RequestRules& rules,
                              Packed<Request> request) {
  Caller& caller = sender.caller;
  if (!authorizer_.speaks_for_user(sender, rules)) {
    caller.user.clear();
  }
  tracker_.accept(from, std::move(caller), std::move(request));
}

Result<> CallRouter::serve_here(const ReturnAddress& from, const Sender& sender,
                                const Packed<Request>& packed, Time now) {
  // The request is decoded on the gateway's thread, which must not spend long on any one.
  if (packed.bytes.size() > limits::kRelayedMessage.count) {
    return fail(Fault::over_limit, "such a message may take at most {}",
                format_size(limits::kRelayedMessage));
  }
  DROVER_TRY(Request request, packed.unpack());
  return std::visit(
      [&]<class Kind>(Kind& held) -> Result<> {
        if constexpr (RowOf<Kind>::kRules.lane == RequestLane::gateway) {
          return this->serve(from, sender, std::move(held), now);
        } else {
          DROVER_UNREACHABLE();
        }
      },
      request);
}

Result<> CallRouter::serve(const ReturnAddress& from, const Sender& sender,
                           const ManageKeys& request, Time now) {
  const Caller& caller = sender.caller;
  DROVER_TRY(KeyList keys, keys_->manage(request, caller, now));
  if (std::string what = describe_key_change(request, keys); !what.empty()) {
    key_changes_.push_back({caller.user, caller.host, std::move(what)});
  }
  replies_.push_back(reply(from, std::move(keys)));
  return {};
}

Result<> CallRouter::serve(const ReturnAddress& from, const Sender& sender, Ask request,
                           Time /*now*/) {
  const Helper& helper = request.helper;
  DROVER_CHECK(authorizer_.check_may_ask(sender, helper));
  if (helper.service == Service::files && !door_by_host_.contains(helper.host)) {
    return fail(Fault::unreachable, "the door on {} is not connected", printable(helper.host));
  }
  relay_.ask(from, sender.caller, std::move(request));
  return {};
}

Result<> CallRouter::serve(const ReturnAddress& from, const Sender& sender, const Listen& request,
                           Time /*now*/) {
  DROVER_CHECK(authorizer_.check_may_listen(sender.caller, request));
  relay_.listen(from, sender.caller, request);
  return {};
}

Result<> CallRouter::serve(const ReturnAddress& from, const Sender& sender, Respond request,
                           Time /*now*/) {
  relay_.respond(from, sender.caller, std::move(request));
  return {};
}

void CallRouter::on_client_left(const ClientId& client) {
  tracker_.on_client_left(client);
  relay_.on_client_left(client);
}

void CallRouter::on_helper_failed(const std::string& door, const HelperFailed& failure) {
  const std::string& host = host_by_door_.at(door).name;
  relay_.give_up(failure.user, {.host = host},
                 fail_at("cannot reach your files on " + host, failure.error).value());
}

void CallRouter::on_user_groups(const std::string& door, UserGroups answer, Time now) {
  const HostKeys& host = host_by_door_.at(door);
  if (answer.uid && may_report_new_uid(host.role) && check_user_name(answer.user)) {
    // The request handler compares the user id in every call with the one that it knows, so a
    // harmless query in the user's name makes it notice a change.
    pass_to_lane({}, {{.user = answer.user, .host = host.name, .uid = answer.uid}, host.role},
                 RowOf<DescribeCaller>::kRules, pack(Request(DescribeCaller{})));
  }
  owners_.on_answer(host.name, answer.user, answer.uid);
  authorizer_.groups().on_answer(host.name, std::move(answer), now);
}

void CallRouter::on_account_check(const AccountCheck& check, std::optional<UserId> known_uid) {
  if (check.node) {
    owners_.verify(check,
                   may_report_new_uid(keys_->role_of(check.host)) ? known_uid : std::nullopt);
  } else {
    authorizer_.groups().ask(check.host, check.user);
  }
}

void CallRouter::on_occupancy(const NodeOccupancy& occupancy) {
  authorizer_.on_occupancy(occupancy);
  if (const auto& [node, user, job, begins] = occupancy; !begins) {
    relay_.give_up(user, {Service::tasks, job, node}, job_is_not_on(job, node));
  }
}

void CallRouter::on_delivery_wanted(const DeliveryWanted& wanted) {
  // Nobody waits for the answer. The ticket is made from the job's id, so that a job has only
  // one such question at a time.
  const Caller owner{.user = wanted.user,
                     .key = {.high = wanted.job.index ? uint64_t{*wanted.job.index} + 1 : 0,
                             .low = value_of(wanted.job.number)}};
  const Helper helper{Service::files, wanted.job, wanted.host};
  if (door_by_host_.contains(wanted.host) && !keys_->awaits_review(wanted.host) &&
      !relay_.has_question(owner, helper)) {
    relay_.ask({}, owner, {helper});
  }
}

std::vector<std::pair<std::string, ToDoor>> CallRouter::take_outgoing() {
  std::vector<std::pair<std::string, ToDoor>> outgoing;
  std::array batches = {std::exchange(replies_, {}), tracker_.take_replies(),
                        relay_.take_replies()};
  for (std::vector<Outgoing>& batch : batches) {
    for (auto& [to, response] : batch) {
      outgoing.emplace_back(to.client.first,
                            RelayedReply{to.client.second, {to.tag, std::move(response)}});
    }
  }
  for (auto& [door, question] : authorizer_.groups().take_questions()) {
    outgoing.emplace_back(std::move(door), std::move(question));
  }
  for (auto& [host, user] : relay_.take_helpers_to_start()) {
    if (const auto door = door_by_host_.find(host); door != door_by_host_.end()) {
      outgoing.emplace_back(door->second, StartHelper{std::move(user)});
    }
  }
  return outgoing;
}

}  // namespace drover
