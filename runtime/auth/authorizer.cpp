#include "runtime/auth/authorizer.hpp"

#include <optional>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

tl::unexpected<Error> awaits_review(const std::string& host, Fault fault) {
  return fail(fault,
              "the key of {} is from a backup, and does not count until the restoration is "
              "accepted; only an operator may do that, with 'drover review' on the server's host",
              printable(host));
}

/// Only words the refusal. The table has already decided it.
tl::unexpected<Error> refuse_host(const Sender& sender, const RequestRules& rules,
                                  const Packed<Request>& request) {
  const std::string& host = sender.caller.host;
  if (sender.role == HostRole::desktop && rules.is_change()) {
    return fail(
        Fault::forbidden,
        "{} is a desktop, whose key changes nothing; use a login host, or a key of your own", host);
  }
  if (is_a<ReadAttachment>(request)) {
    return fail(Fault::forbidden, "a compute node may not read jobs' scripts or environments");
  }
  if (is_a<IssueToken>(request)) {
    return fail(Fault::forbidden, "a compute node may not make web tokens; use a login host");
  }
  if (sender.role == HostRole::node && rules.allows(senders::kNodeWithJob)) {
    return fail(Fault::forbidden,
                "{} is a compute node, where only users with a running job may change anything; "
                "use a login host",
                host);
  }
  return fail(Fault::forbidden, "{} has the role {}, which may not ask for that; use another host",
              host, to_string(sender.role));
}

}  // namespace

Authorizer::Authorizer(const Keyring& keys, Staff staff, std::string owner)
    : keys_(&keys), owner_(std::move(owner)) {
  set_staff(std::move(staff));
}

void Authorizer::set_staff(Staff staff) {
  staff_ = std::move(staff);
  // These two are always managers, since both could take the keys from the disk anyway.
  staff_.managers.insert(staff_.managers.end(), {owner_, "root"});
}

void Authorizer::on_occupancy(const NodeOccupancy& occupancy) {
  const auto& [node, user, job, begins] = occupancy;
  if (begins) {
    occupancies_.emplace(node, user, job);
  } else {
    occupancies_.erase({node, user, job});
  }
}

Result<Sender> Authorizer::identify(const HostKeys& host, RelayedCall& relayed,
                                    const RequestRules& rules, Time now) {
  Sender sender{{.user = std::move(relayed.user),
                 .key = relayed.call.key,
                 .host = host.name,
                 .groups = std::move(relayed.groups),
                 .uid = relayed.uid},
                host.role};
  Caller& caller = sender.caller;
  if (host.role == HostRole::user) {
    caller.user = host.holder.user;
    caller.groups = host.holder.groups;
    caller.uid.reset();
    caller.issued = host.holder.issued.value_or(host.issued);
  }
  if (relayed.call.token && !is_guest(host.role)) {
    DROVER_CHECK(apply_token(relayed.call, rules, sender, now));
  }
  // Looking up groups can make the client repeat its call, which it cannot do with a link that has
  // just been spent. The session that the link is traded for is checked at each of its calls.
  if (caller.issued && !(caller.token && rules.allows(senders::kLink))) {
    DROVER_CHECK(groups_.update(caller, keys_->own_host(), now));
  }
  if (sender.role == HostRole::admin && !keys_->awaits_review(caller.host)) {
    caller.authority = authority_of(caller);
  }
  DROVER_CHECK(check_user_name(caller.user));
  return sender;
}

Result<> Authorizer::apply_token(const Call& call, const RequestRules& rules, Sender& sender,
                                 Time now) {
  Caller& caller = sender.caller;
  // The web daemon checks who sends a token, and the door must not be a way around that.
  const bool is_web_daemon = caller.user == owner_ || caller.user == "root";
  DROVER_TRY(WebToken token,
             tokens_.admit(call.token.value(),
                           is_web_daemon ? std::nullopt : std::optional(caller.user), rules, now));
  const std::optional<HostRole> role = keys_->role_of(token.host);
  if (!role) {
    return unknown_token();  // Revoking a host's keys ends the tokens that were made there.
  }
  sender.role = *role;
  caller.user = std::move(token.user);
  caller.groups = std::move(token.groups);
  caller.host = std::move(token.host);
  caller.token = token.digest;
  caller.uid.reset();
  caller.issued = token.issued;
  return {};
}

Authority Authorizer::authority_of(const Caller& caller) const {
  if (is_among(caller, staff_.managers)) {
    return Authority::manager;
  }
  return is_among(caller, staff_.operators) ? Authority::site_operator : Authority::user;
}

Senders Authorizer::key_of(const Sender& sender) const {
  switch (sender.role) {
    case HostRole::node:
      return has_job_on(sender.caller.host, sender.caller.user) ? senders::kNodeWithJob
                                                                : senders::kNodeWithoutJob;
    case HostRole::login:
      return senders::kLoginHost;
    case HostRole::admin:
      return senders::kAdminHost;
    case HostRole::desktop:
      return senders::kDesktop;
    case HostRole::user:
      return senders::kUserKey;
    case HostRole::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

Result<> Authorizer::check_host(const Sender& sender, const RequestRules& rules,
                                const Packed<Request>& request) const {
  if (!rules.allows(senders::kUnreviewed) && keys_->awaits_review(sender.caller.host)) {
    return awaits_review(sender.caller.host, Fault::forbidden);
  }
  // A job's files may be delivered to a node long after the job that submitted it there has ended.
  const bool is_for_files =
      sender.role == HostRole::node && sender.is_file_helper && rules.allows(senders::kFileHelper);
  return is_for_files || rules.allows(key_of(sender)) ? Result<>{}
                                                      : refuse_host(sender, rules, request);
}

bool Authorizer::speaks_for_user(const Sender& sender, const RequestRules& rules) const {
  const auto& [caller, role, is_file_helper] = sender;
  if (keys_->awaits_review(caller.host)) {
    return false;
  }
  if (!is_compute_node(role)) {
    return true;
  }
  if (!has_job_on(caller.host, caller.user)) {
    return is_file_helper && rules.allows(senders::kFileHelper);
  }
  // Whoever sits at a desktop could otherwise read all the jobs of those who run there.
  return role == HostRole::node || (is_file_helper && rules.allows(senders::kDesktopHelper));
}

Result<> Authorizer::check_may_listen(const Caller& caller, const Listen& listen) const {
  if (listen.service != Service::files && !is_on(caller.host, caller.user, listen.job)) {
    return tl::unexpected(job_is_not_on(listen.job, caller.host));
  }
  return {};
}

Result<> Authorizer::check_may_ask(const Sender& sender, const Helper& helper) const {
  const Caller& caller = sender.caller;
  const HostRole role = sender.role;
  const auto& [service, job, host] = helper;
  // The nodes of a running parallel job must go on reaching each other during a review. Others get
  // Fault::unreachable, which couriers wait out, so that their output arrives after the review.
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
  if (is_compute_node(role) && service == Service::terminal) {
    return fail(Fault::forbidden, "start an interactive job from a login host, not a compute node");
  }
  if (is_compute_node(role) && !is_on(caller.host, caller.user, job)) {
    return tl::unexpected(job_is_not_on(job, caller.host));
  }
  if (service == Service::tasks && !is_on(host, caller.user, job)) {
    return tl::unexpected(job_is_not_on(job, host));
  }
  return {};
}

bool Authorizer::has_job_on(const std::string& node, const std::string& user) const {
  const auto next = occupancies_.lower_bound({node, user, JobId{}});
  return next != occupancies_.end() && std::get<0>(*next) == node && std::get<1>(*next) == user;
}

bool Authorizer::is_on(const std::string& node, const std::string& user, const JobId& job) const {
  return occupancies_.contains({node, user, job});
}

Result<> check_user_name(const std::string& user) {
  if (user.empty() || user.size() > limits::kName.count || printable(user) != user) {
    return fail(Fault::forbidden, "{} cannot be the name of a user", quote(user));
  }
  return {};
}

Error job_is_not_on(const JobId& job, const std::string& node) {
  return {Fault::wrong_state,
          fmt::format("no job {} of yours is running on {}", to_string(job), printable(node))};
}

}  // namespace drover
