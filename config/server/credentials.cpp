#include "config/server/credentials.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/model/policy/demand.hpp"
#include "planner/timeline/reservation_windows.hpp"

namespace drover {
namespace {

/// The first of the caller's groups that the policy mentions, or else their primary group.
std::string default_group(const Caller& caller, const Policy& policy) {
  const auto matters = [&](const std::string& group) {
    return policy.section(Credential::group, group) != nullptr ||
           std::ranges::any_of(policy.reservations, [&](const Reservation& one) {
             return std::ranges::count(one.people, "@" + group) > 0;
           });
  };
  const auto found = std::ranges::find_if(caller.groups, matters);
  if (found != caller.groups.end()) {
    return *found;
  }
  return caller.groups.empty() ? "" : caller.groups.front();
}

Result<> check_may_use(Credential kind, const std::string& name, const Caller& caller,
                       const Policy& policy) {
  if (kind == Credential::qos && (name == kEveryOther || policy.section(kind, name) == nullptr)) {
    std::vector<std::string> names;
    for (const Section& section : policy.sections) {
      if (section.kind == kind && section.name != kEveryOther) {
        names.push_back(section.name);
      }
    }
    return fail(Fault::invalid, "there is no QOS {}; {}", quote(name),
                names.empty() ? "this cluster has none" : "use one of " + join(names, ", "));
  }
  for (const Section& section : policy.sections) {
    if (section.kind == kind && lowercase(section.name) == lowercase(name) &&
        policy.section(kind, name) == nullptr) {
      return fail(Fault::invalid, "the {} is spelt {}", to_string(kind), quote(section.name));
    }
  }
  if (const auto& allowed = policy.job_policy(kind, name).allow;
      allowed && !is_among(caller, *allowed)) {
    return fail(Fault::forbidden,
                "{} {} is not open to {}; choose another, or ask an administrator", to_string(kind),
                quote(name), caller.user);
  }
  return {};
}

}  // namespace

Result<> resolve_credentials(Credentials& who, const Caller& caller, const Policy& policy) {
  using enum Credential;
  if (who.group.empty()) {
    who.group = default_group(caller, policy);
  } else if (std::ranges::count(caller.groups, who.group) == 0) {
    return fail(Fault::forbidden, "{} is not in the group {}; use one of {}", caller.user,
                quote(who.group), join(caller.groups, ", "));
  }
  const auto resolve_one = [&](Credential kind, std::string& name,
                               std::string JobPolicy::* its_default) -> Result<> {
    const bool is_chosen = !name.empty();
    // An account or a QOS that the site gives someone by default is open to them without any
    // further check.
    for (const Credential source : {user, account, group, queue}) {
      if (const std::string& given = policy.job_policy(source, who.of(source)).*its_default;
          !given.empty() && (name.empty() || name == given)) {
        name = given;
        return {};
      }
    }
    return is_chosen ? check_may_use(kind, name, caller, policy) : Result<>{};
  };
  DROVER_CHECK(resolve_one(account, who.account, &JobPolicy::default_account));
  return resolve_one(qos, who.qos, &JobPolicy::default_qos);
}

Result<> check_reservation(const JobSpec& spec, const Credentials& who, const Policy& policy,
                           const std::vector<Reservation>& from_operators, Time now) {
  const Reservation* reservation = nullptr;
  for (const auto* some : {&from_operators, &policy.reservations}) {
    const auto found = std::ranges::find(*some, spec.reservation, &Reservation::name);
    reservation = found == some->end() || found->end <= now ? reservation : &*found;
  }
  if (reservation == nullptr) {
    return fail(Fault::invalid, "there is no reservation {}; 'drover reservations' lists them",
                quote(spec.reservation));
  }
  const Duration limit =
      spec.time_limit.value_or(policy.queue(who.queue)->default_time.value_or(kNoTimeLimit));
  if (!admits(*reservation, who, limit)) {
    return fail(Fault::forbidden,
                "reservation {} is open to {}, and not to this job; --group, --account, --queue "
                "and --qos say whose it is",
                reservation->name, describe_access(*reservation));
  }
  Duration longest{};
  for (const auto& [start, end] : windows_of(*reservation, now)) {
    // For a repeating reservation, windows_of() ends with one long window that stands for all those
    // far ahead. No job can really run for that long, so it is left out.
    const bool is_real = !reservation->recurrence || end != reservation->end ||
                         start <= std::max(now, reservation->start) + std::chrono::weeks(1);
    longest = is_real ? std::max(longest, end == kNever ? kNoTimeLimit : end - std::max(start, now))
                      : longest;
  }
  if (limit > longest) {
    return fail(Fault::over_limit,
                "reservation {} has room for at most {}; give the job a time limit within that",
                reservation->name,
                format_duration(std::chrono::floor<std::chrono::seconds>(longest)));
  }
  return {};
}

}  // namespace drover
