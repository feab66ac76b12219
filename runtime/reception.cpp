#include "runtime/reception.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "runtime/deeds.hpp"

namespace drover {
namespace {

bool is_compute_node(HostRole role) { return role == HostRole::node || role == HostRole::desktop; }

Error has_left(const JobId& job, const std::string& node) {
  return {Fault::wrong_state,
          fmt::format("no job {} of yours is running on {}", to_string(job), printable(node))};
}

}  // namespace

Reception::Reception(Keyring& keys, Staff staff, std::string owner)
    : keys_(&keys), owner_(std::move(owner)) {
  appoint(std::move(staff));
}

void Reception::appoint(Staff staff) {
  staff_ = std::move(staff);
  // Both could take the keys from the disk anyway.
  staff_.managers.insert(staff_.managers.end(), {owner_, "root"});
}

void Reception::on_door_joined(const std::string& door, const HostKeys& host, bool is_visit) {
  host_by_door_[door] = host;
  if (!is_visit) {
    door_by_host_[host.name] = door;
  }
}

void Reception::on_door_left(const std::string& door) {
  if (const auto left = host_by_door_.extract(door)) {
    const auto own = door_by_host_.find(left.mapped().name);
    const bool was_visit = own == door_by_host_.end() || own->second != door;
    if (!was_visit) {
      door_by_host_.erase(own);
    }
    switchboard_.on_door_left(door);
    relay_.on_door_left(door, was_visit ? "" : left.mapped().name);
  }
}

void Reception::on_call(const std::string& door, RelayedCall relayed, Time now) {
  const HostKeys& host = host_by_door_.at(door);
  const ReturnAddress from{{door, relayed.connection}, relayed.call.tag};
  Caller caller{.user = std::move(relayed.user),
                .key = relayed.call.key,
                .host = host.name,
                .groups = std::move(relayed.groups)};
  if (host.role == HostRole::user) {
    caller.user = host.holder.user;
    caller.groups = host.holder.groups;
  }
  const Result<HostRole> role = relayed.call.token && !is_guest(host.role)
                                    ? heed_token(relayed.call, caller, now)
                                    : host.role;
  caller.authority = role == HostRole::admin ? authority_of(caller) : Authority::user;
  const Result<> routed = role.and_then([&](HostRole as) {
    return route(from, as, std::move(caller), std::move(relayed.call.request), now);
  });
  if (!routed) {
    replies_.push_back(reply(from, routed.error()));
  }
}

Result<HostRole> Reception::heed_token(const Call& call, Caller& caller, Time now) {
  DROVER_TRY(WebToken token, bearers_.admit(call.token.value(), call.request, now));
  const std::optional<HostRole> role = keys_->role_of(token.host);
  if (!role) {
    return unknown_token();  // It went with its host's keys.
  }
  caller.user = std::move(token.user);
  caller.groups = std::move(token.groups);
  caller.host = std::move(token.host);
  caller.token = token.digest;
  return *role;
}

Authority Reception::authority_of(const Caller& caller) const {
  if (is_among(caller, staff_.managers)) {
    return Authority::manager;
  }
  return is_among(caller, staff_.operators) ? Authority::site_operator : Authority::user;
}

Result<> Reception::route(const ReturnAddress& from, HostRole role, Caller caller,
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
      DROVER_TRY(KeyList keys, keys_->manage(*change, caller, now));
      if (std::string deed = deed_of(*change); !deed.empty()) {
        key_changes_.push_back({caller.user, caller.host, std::move(deed)});
      }
      replies_.push_back(reply(from, std::move(keys)));
      return {};
    }
    return relay(from, role, caller, std::move(request));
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
  if (role == HostRole::desktop && !relay_.is_expected(caller.user, caller.host)) {
    caller.user
        .clear();  // Whoever sits at it could otherwise read all jobs of those who ran there.
  }
  switchboard_.accept(from, std::move(caller), std::move(packed));
  return {};
}

Result<> Reception::relay(const ReturnAddress& from, HostRole role, const Caller& caller,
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

void Reception::on_client_left(const Origin& client) {
  switchboard_.on_client_left(client);
  relay_.on_client_left(client);
}

void Reception::on_summon_failed(const std::string& door, const SummonFailed& failure) {
  const std::string& host = host_by_door_.at(door).name;
  relay_.give_up(failure.user, {.host = host},
                 fail_at("cannot reach your files on " + host, failure.error).value());
}

void Reception::on_tenancy(const Tenancy& tenancy) {
  const auto& [node, user, job, begins] = tenancy;
  if (begins) {
    tenancies_.emplace(node, user, job);
  } else {
    tenancies_.erase({node, user, job});
    relay_.give_up(user, {Service::tasks, job, node}, has_left(job, node));
  }
}

void Reception::on_delivery_wanted(const DeliveryWanted& wanted) {
  // Nobody waits for the answer. The ticket goes by the job, so that there is one question at a
  // time.
  const Caller owner{.user = wanted.user, .key = {.low = value_of(wanted.job.number)}};
  const Helper helper{Service::files, wanted.job, wanted.host};
  if (door_by_host_.contains(wanted.host) && !relay_.has_question(owner, helper)) {
    relay_.ask({}, owner, {helper});
  }
}

bool Reception::has_job_on(const std::string& node, const std::string& user) const {
  const auto next = tenancies_.lower_bound({node, user, JobId{}});
  return next != tenancies_.end() && std::get<0>(*next) == node && std::get<1>(*next) == user;
}

bool Reception::is_on(const std::string& node, const std::string& user, const JobId& job) const {
  return tenancies_.contains({node, user, job});
}

std::vector<std::pair<std::string, ToDoor>> Reception::take_mail() {
  std::vector<std::pair<std::string, ToDoor>> mail;
  std::array batches = {std::exchange(replies_, {}), switchboard_.take_replies(),
                        relay_.take_replies()};
  for (std::vector<Outgoing>& batch : batches) {
    for (auto& [to, response] : batch) {
      mail.emplace_back(to.origin.first,
                        RelayedReply{to.origin.second, {to.tag, std::move(response)}});
    }
  }
  for (auto& [host, user] : relay_.take_summons()) {
    if (const auto door = door_by_host_.find(host); door != door_by_host_.end()) {
      mail.emplace_back(door->second, Summon{std::move(user)});
    }
  }
  return mail;
}

}  // namespace drover
