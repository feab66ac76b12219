#include "core/model/policy/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {

std::string describe(LimitedResource measure, uint64_t amount) {
  constexpr std::array kNouns = {"job", "core", "", "", "node"};
  if (measure == LimitedResource::gpus) {
    return describe_gpus(amount);
  }
  return measure == LimitedResource::memory ? format_size({amount}) + " of memory"
                                            : counted(amount, kNouns.at(value_of(measure)));
}

void Load::add(const Resources& resources, uint64_t times) {
  (*this)[LimitedResource::cores] += resources.cores * times;
  (*this)[LimitedResource::memory] += resources.memory.count * times;
  (*this)[LimitedResource::gpus] += hundredths_of_gpus(resources.others) * times;
}

Load load_of(const Footprint& job) {
  Load load;
  load[LimitedResource::jobs] = 1;
  for (const Part& part : job.parts) {
    load.add(part.each, part.count);
    load[LimitedResource::nodes] += part.may_share_node ? 0 : part.count;
  }
  load[LimitedResource::nodes] = std::max<uint64_t>(load[LimitedResource::nodes], 1);
  return load;
}

std::optional<uint64_t> QueueConfig::max_running() const {
  const uint64_t most = job_policy.limits[LimitedResource::jobs].hard;
  return most == Limit::kNone ? std::nullopt : std::optional(most);
}

Duration QueueConfig::longest_time(Duration limit) const {
  // If the queue itself does not allow overruns, a job that asks for one must not get past the
  // queue's max_time that way.
  const Duration most =
      overrun == Overrun::kill ? max_time.value_or(limits::kDuration) : limits::kDuration;
  return std::min(std::chrono::round<Duration>(limit * overrun_cap), most);
}

std::string LimitRule::subject() const {
  return fmt::format("{}{} {}", user.empty() ? "" : "user " + user + " in ", to_string(kind), name);
}

uint32_t Policy::promises() const {
  constexpr uint32_t kConservativeDepth = 1000;
  return depth.value_or(discipline == Discipline::conservative ? kConservativeDepth : 1);
}

void NodeConfig::override_by(const NodeConfig& stronger) {
  cores = stronger.cores ? stronger.cores : cores;
  gpus = stronger.gpus > 0 ? stronger.gpus : gpus;
  memory = stronger.memory ? stronger.memory : memory;
  pool = stronger.pool.empty() ? pool : stronger.pool;
  for (const std::string& property : stronger.properties) {
    if (std::ranges::count(properties, property) == 0) {
      properties.push_back(property);
    }
  }
  for (const auto& [resource, value] : stronger.resources.amounts) {
    resources.set(resource, value);
  }
  rules.override_by(stronger.rules);
}

NodeSections Policy::node(const std::string& name) const {
  const auto found = std::ranges::lower_bound(nodes, name, {}, &NodeConfig::name);
  return {node_patterns, found != nodes.end() && found->name == name ? *found : NodeConfig{name},
          pools};
}

Prices Policy::prices_in(std::string_view queue_name) const {
  const QueueConfig* config = queue(queue_name);
  const double rate = config == nullptr ? 1 : config->rate;
  return {prices.core * rate, prices.gpu * rate, prices.gibibyte * rate};
}

const QueueConfig* Policy::queue(std::string_view name) const {
  const auto found = std::ranges::find(queues, name, &QueueConfig::name);
  return found == queues.end() ? nullptr : &*found;
}

const JobPolicy* Policy::section(Credential kind, std::string_view name) const {
  if (kind == Credential::queue) {
    const QueueConfig* found = queue(name);
    return found == nullptr ? nullptr : &found->job_policy;
  }
  const auto key = [](const Section& one) {
    return std::pair<Credential, std::string_view>(one.kind, one.name);
  };
  const auto found = std::ranges::lower_bound(sections, std::pair(kind, name), {}, key);
  return found != sections.end() && key(*found) == std::pair(kind, name) ? &found->job_policy
                                                                         : nullptr;
}

const JobPolicy& Policy::job_policy(Credential kind, std::string_view name) const {
  static const JobPolicy kDefault;
  const JobPolicy* found = section(kind, name);
  found = found == nullptr && !name.empty() ? section(kind, kEveryOther) : found;
  return found == nullptr ? kDefault : *found;
}

std::vector<LimitRule> Policy::rules_for(const Credentials& who) const {
  std::vector<LimitRule> rules;
  for (const Credential kind : kCredentials) {
    if (const Limits& limits = job_policy(kind, who.of(kind)).limits; limits != Limits{}) {
      rules.push_back({kind, who.of(kind), "", &limits});
    }
  }
  for (std::string above = job_policy(Credential::account, who.account).parent; !above.empty();) {
    const JobPolicy& account = job_policy(Credential::account, above);
    if (account.limits != Limits{}) {
      rules.push_back({Credential::account, above, "", &account.limits});
    }
    above = account.parent;
  }
  if (const QueueConfig* own = queue(who.queue)) {
    const auto named = std::ranges::find(own->limits_by_user, who.user, &UserLimits::user);
    const Limits& limits = named == own->limits_by_user.end() ? own->user_limits : named->limits;
    if (limits != Limits{}) {
      rules.push_back({Credential::queue, who.queue, who.user, &limits});
    }
  }
  return rules;
}

bool admits(const Reservation& reservation, const Credentials& who, Duration time_limit) {
  const auto lists = [](const std::vector<std::string>& names, const std::string& name) {
    return !name.empty() && std::ranges::count(names, name) > 0;
  };
  return lists(reservation.people, who.user) || lists(reservation.people, "@" + who.group) ||
         lists(reservation.accounts, who.account) || lists(reservation.queues, who.queue) ||
         lists(reservation.qos, who.qos) || time_limit <= reservation.max_time;
}

}  // namespace drover
