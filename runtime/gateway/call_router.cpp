#include "runtime/gateway/call_router.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "runtime/requests/audit.hpp"

namespace drover {
namespace {

bool is_compute_node(HostRole role) { return role == HostRole::node || role == HostRole::desktop; }

/// Only such a host's word that a user id has changed puts jobs on hold.
bool may_report_new_uid(std::optional<HostRole> role) {
  return role == HostRole::login || role == HostRole::admin;
}

Error has_left(const JobId& job, const std::string& node) {
  return {Fault::wrong_state,
          fmt::format("no job {} of yours is running on {}", to_string(job), printable(node))};
}

/// Couriers wait for a host that is unreachable, so their output arrives after the review.
tl::unexpected<Error> awaits_review(const std::string& host, Fault fault) {
  return fail(fault,
              "the key of {} is from a backup, and does not count until the restoration is "
              "accepted; only an operator may do that, with 'drover review' on the server's host",
              printable(host));
}

}  // namespace

CallRouter::CallRouter(Keyring& keys, Staff staff, std::string owner)
    : keys_(&keys), owner_(std::move(owner)) {
  appoint(std::move(staff));
}

void CallRouter::appoint(Staff staff) {
  staff_ = std::move(staff);
  // Both could take the keys from the disk anyway.
  staff_.managers.insert(staff_.managers.end(), {owner_, "root"});
}

void CallRouter::on_door_joined(const std::string& door, const HostKeys& host,
                                const DoorHello& hello) {
  host_by_door_[door] = host;
  if (!hello.is_direct) {
    door_by_host_[host.name] = door;
    // A guest's accounts are not the cluster's.
    if (hello.looks_up_users && !is_guest(host.role)) {
      groups_.on_door_joined(door, host.name);
    }
  }
}

void CallRouter::on_door_left(const std::string& door) {
  if (const auto left = host_by_door_.extract(door)) {
    const auto own = door_by_host_.find(left.mapped().name);
    const bool was_direct = own == door_by_host_.end() || own->second != door;
    if (!was_direct) {
      door_by_host_.erase(own);
    }
    groups_.on_door_left(door);
    if (!was_direct) {
      owners_.on_door_left(left.mapped().name);
    }
    tracker_.on_door_left(door);
    relay_.on_door_left(door, was_direct ? "" : left.mapped().name);
  }
}

void CallRouter::on_call(const std::string& door, RelayedCall relayed, Time now) {
  const HostKeys& host = host_by_door_.at(door);
  const ReturnAddress from{{door, relayed.connection}, relayed.call.tag};
  Caller caller{.user = std::move(relayed.user),
                .key = relayed.call.key,
                .host = host.name,
                .groups = std::move(relayed.groups),
                .uid = relayed.uid};
  if (host.role == HostRole::user) {
    caller.user = host.holder.user;
    caller.groups = host.holder.groups;
    caller.uid.reset();
    caller.issued = host.holder.issued.value_or(host.issued);
  }
  const Result<HostRole> role = relayed.call.token && !is_guest(host.role)
                                    ? heed_token(relayed.call, caller, now)
                                    : host.role;
  const Result<> routed = role.and_then([&](HostRole as) -> Result<> {
    // A link is spent by now, and could not be sent again. Its session is checked at each call.
    if (caller.issued && !(caller.token && is_a<IssueToken>(relayed.call.request))) {
      DROVER_CHECK(groups_.update(caller, keys_->first_host(), now));
    }
    if (as == HostRole::admin && !keys_->awaits_review(caller.host)) {
      caller.authority = authority_of(caller);
    }
    return route(from, as, std::move(caller), std::move(relayed.call.request), now);
  });
  if (!routed) {
    replies_.push_back(reply(from, routed.error()));
  }
}

Result<HostRole> CallRouter::heed_token(const Call& call, Caller& caller, Time now) {
  // The web daemon checks who sends a token, and the door must not be a way around that.
  const bool is_web_daemon = caller.user == owner_ || caller.user == "root";
  DROVER_TRY(
      WebToken token,
      tokens_.admit(call.token.value(), is_web_daemon ? std::nullopt : std::optional(caller.user),
                    call.request, now));
  const std::optional<HostRole> role = keys_->role_of(token.host);
  if (!role) {
    return unknown_token();  // It went with its host's keys.
  }
  caller.user = std::move(token.user);
  caller.groups = std::move(token.groups);
  caller.host = std::move(token.host);
  caller.token = token.digest;
  caller.uid.reset();
  caller.issued = token.issued;
  return *role;
}

Authority CallRouter::authority_of(const Caller& caller) const {
  if (is_among(caller, staff_.managers)) {
    return Authority::manager;
  }
  return is_among(caller, staff_.operators) ? Authority::site_operator : Authority::user;
}

Result<> CallRouter::route(const ReturnAddress& from, HostRole role, Caller caller,
                           Packed<Request> packed, Time now) {
  if (caller.user.empty() || caller.user.size() > limits::kName.count ||
      printable(caller.user) != caller.user) {
    return fail(Fault::forbidden, "{} cannot be the name of a user", quote(caller.user));
  }
  if (is_a<Ask, Listen, Respond, ManageKeys>(packed)) {
    // These are decoded on the gateway's thread, which must not spend long on any.
    if (packed.bytes.size() > limits::kRelayedMessage.count) {
      return fail(Fault::over_limit, "such a message may take at most {}",
                  format_size(limits::kRelayedMessage));
    }
    DROVER_TRY(Request request, packed.unpack());
    if (const auto* change = std::get_if<ManageKeys>(&request)) {
      return manage_keys(from, caller, *change, now);
    }
    return relay(from, role, caller, std::move(request));
  }
  DROVER_CHECK(limit_to_host(role, caller, packed));
  tracker_.accept(from, std::move(caller), std::move(packed));
  return {};
}

Result<> CallRouter::limit_to_host(HostRole role, Caller& caller,
                                   const Packed<Request>& packed) const {
  if (keys_->awaits_review(caller.host)) {
    if (is_a_change(packed)) {
      return awaits_review(caller.host, Fault::forbidden);
    }
    caller.user.clear();
  }
  if (role == HostRole::desktop && is_a_change(packed)) {
    return fail(
        Fault::forbidden,
        "{} is a desktop, whose key changes nothing; use a login host, or a key of your own",
        caller.host);
  }
  if (is_compute_node(role) && is_a<ReadAttachment>(packed)) {
    return fail(Fault::forbidden, "a compute node may not read jobs' scripts or environments");
  }
  if (role == HostRole::node && is_a<IssueToken>(packed)) {
    return fail(Fault::forbidden, "a compute node may not make web tokens; use a login host");
  }
  if (is_compute_node(role) && !has_job_on(caller.host, caller.user)) {
    if (is_a_change(packed)) {
      return fail(Fault::forbidden,
                  "{} is a compute node, where only users with a running job may change anything; "
                  "use a login host",
                  caller.host);
    }
    // The helper for files reads its job's paths. Anyone else gets what any stranger would.
    if (!is_a<ListJobs>(packed) || !relay_.is_expected(caller.user, caller.host)) {
      caller.user.clear();
    }
  }
  if (role == HostRole::desktop &&
      (is_a<Await>(packed) || !relay_.is_expected(caller.user, caller.host))) {
    // Whoever sits at it could otherwise read all jobs of those who ran there, or cancel one by
    // abandoning a wait.
    caller.user.clear();
  }
  return {};
}

Result<> CallRouter::manage_keys(const ReturnAddress& from, const Caller& caller,
                                 const ManageKeys& request, Time now) {
  if (keys_->awaits_review(caller.host)) {
    return awaits_review(caller.host, Fault::forbidden);
  }
  DROVER_TRY(KeyList keys, keys_->manage(request, caller, now));
  std::string audit_entry =
      request.accepts_restored && !keys.hosts.empty()
          ? "accept the restored keys of " + counted(keys.hosts.size(), "host")
          : audit_entry_of(request);
  if (!audit_entry.empty()) {
    key_changes_.push_back({caller.user, caller.host, std::move(audit_entry)});
  }
  replies_.push_back(reply(from, std::move(keys)));
  return {};
}

Result<> CallRouter::relay(const ReturnAddress& from, HostRole role, const Caller& caller,
                           Request request) {
  if (auto* respond = std::get_if<Respond>(&request)) {
    relay_.respond(from, caller, std::move(*respond));
    return {};
  }
  if (const auto* listen = std::get_if<Listen>(&request)) {
    if (listen->service != Service::files && !is_on(caller.host, caller.user, listen->job)) {
      return tl::unexpected(has_left(listen->job, caller.host));
    }
    relay_.listen(from, caller, *listen);
    return {};
  }
  Ask& ask = std::get<Ask>(request);
  const auto& [service, job, host] = ask.helper;
  // The nodes of a parallel job that is running must go on reaching each other.
  const bool is_between_nodes = is_compute_node(role) && service == Service::tasks;
  if (keys_->awaits_review(caller.host) && !is_between_nodes) {
    return awaits_review(caller.host, Fault::unreachable);
  }
  if (service == Service::files && keys_->awaits_review(host)) {
    return awaits_review(host, Fault::unreachable);
  }
  if (caller.token && service != Service::files) {
    return fail(Fault::forbidden, "a web token cannot reach a job's tasks or terminal");
  }
  if (is_compute_node(role) && service != Service::terminal &&
      !is_on(caller.host, caller.user, job)) {
    return tl::unexpected(has_left(job, caller.host));
  }
  if (is_compute_node(role) && service == Service::terminal) {
    return fail(Fault::forbidden, "start an interactive job from a login host, not a compute node");
  }
  if (service == Service::tasks && !is_on(host, caller.user, job)) {
    return tl::unexpected(has_left(job, host));
  }
  if (service == Service::files && !door_by_host_.contains(host)) {
    return fail(Fault::unreachable, "the door on {} is not connected", printable(host));
  }
  relay_.ask(from, caller, std::move(ask));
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
  if (answer.uid && may_report_new_uid(host.role)) {
    // A desk holds the id against the one that it knows, as it does for any call of the user's.
    const Caller user{.user = answer.user, .host = host.name, .uid = answer.uid};
    std::ignore = route({}, host.role, user, pack(Request(DescribeCaller{})), now);
  }
  owners_.on_answer(host.name, answer.user, answer.uid);
  groups_.on_answer(host.name, std::move(answer), now);
}

void CallRouter::on_account_check(const AccountCheck& check, std::optional<UserId> known_uid) {
  if (check.node) {
    owners_.verify(check,
                   may_report_new_uid(keys_->role_of(check.host)) ? known_uid : std::nullopt);
  } else {
    groups_.ask(check.host, check.user);
  }
}

void CallRouter::on_tenancy(const NodeOccupancy& tenancy) {
  const auto& [node, user, job, begins] = tenancy;
  if (begins) {
    tenancies_.emplace(node, user, job);
  } else {
    tenancies_.erase({node, user, job});
    relay_.give_up(user, {Service::tasks, job, node}, has_left(job, node));
  }
}

void CallRouter::on_delivery_wanted(const DeliveryWanted& wanted) {
  // Nobody waits for the answer. The ticket goes by the job, so that there is one question at a
  // time.
  const Caller owner{.user = wanted.user, .key = {.low = value_of(wanted.job.number)}};
  const Helper helper{Service::files, wanted.job, wanted.host};
  if (door_by_host_.contains(wanted.host) && !keys_->awaits_review(wanted.host) &&
      !relay_.has_question(owner, helper)) {
    relay_.ask({}, owner, {helper});
  }
}

bool CallRouter::has_job_on(const std::string& node, const std::string& user) const {
  const auto next = tenancies_.lower_bound({node, user, JobId{}});
  return next != tenancies_.end() && std::get<0>(*next) == node && std::get<1>(*next) == user;
}

bool CallRouter::is_on(const std::string& node, const std::string& user, const JobId& job) const {
  return tenancies_.contains({node, user, job});
}

std::vector<std::pair<std::string, ToDoor>> CallRouter::take_mail() {
  std::vector<std::pair<std::string, ToDoor>> mail;
  std::array batches = {std::exchange(replies_, {}), tracker_.take_replies(),
                        relay_.take_replies()};
  for (std::vector<Outgoing>& batch : batches) {
    for (auto& [to, response] : batch) {
      mail.emplace_back(to.client.first,
                        RelayedReply{to.client.second, {to.tag, std::move(response)}});
    }
  }
  for (auto& [door, question] : groups_.take_questions()) {
    mail.emplace_back(std::move(door), std::move(question));
  }
  for (auto& [host, user] : relay_.take_helpers_to_start()) {
    if (const auto door = door_by_host_.find(host); door != door_by_host_.end()) {
      mail.emplace_back(door->second, StartHelper{std::move(user)});
    }
  }
  return mail;
}

}  // namespace drover
