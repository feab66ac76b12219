#include "runtime/auth/group_cache.hpp"

#include <algorithm>
#include <chrono>

#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr Duration kLifetime = std::chrono::minutes(1);

/// It looks both ways, since the clock may have been set back.
bool is_recent(Time then, Time now) { return std::chrono::abs(now - then) < kLifetime; }

}  // namespace

void GroupCache::on_door_joined(const std::string& door, const std::string& host) {
  source_by_host_[host] = {door};
  host_by_door_[door] = host;
}

void GroupCache::on_door_left(const std::string& door) {
  if (const auto left = host_by_door_.extract(door)) {
    source_by_host_.erase(left.mapped());
  }
}

void GroupCache::on_answer(const std::string& host, UserGroups answer, Time now) {
  if (const auto source = source_by_host_.find(host);
      source != source_by_host_.end() && source->second.users.contains(answer.user)) {
    source->second.users[answer.user] = {std::move(answer.groups), std::move(answer.failure), now};
  }
}

bool GroupCache::ask(const std::string& host, const std::string& user) {
  const auto source = source_by_host_.find(host);
  if (source != source_by_host_.end()) {
    questions_.emplace_back(source->second.door, LookUpUser{user});
  }
  return source != source_by_host_.end();
}

Result<> GroupCache::update(Caller& caller, const std::string& server_host, Time now) {
  const bool asks_own_host = source_by_host_.contains(caller.host);
  const auto source = source_by_host_.find(asks_own_host ? caller.host : server_host);
  if (source == source_by_host_.end() || is_recent(caller.issued.value(), now)) {
    return {};
  }
  const auto [found, is_new] = source->second.users.try_emplace(caller.user);
  auto& [groups, failure, answered] = found->second;
  if (is_new || (answered && !is_recent(*answered, now))) {
    answered.reset();
    questions_.emplace_back(source->second.door, LookUpUser{caller.user});
  }
  if (!answered) {
    return fail(Fault::busy, "your groups are being looked up");
  }
  if (failure) {
    const std::string cause = printable(failure->message);
    source->second.users.erase(found);
    return fail(Fault::unreachable, "on {}: {}", source->first, cause);
  }

  if (asks_own_host && !groups) {
    return fail(Fault::unauthenticated, "{} finds no account {} any more, so its tokens are void",
                caller.host, quote(caller.user));
  }
  if (asks_own_host) {
    caller.groups = *groups;
  } else if (groups) {
    // A host other than the caller's own can take a group away, but cannot grant one.
    const std::vector<std::string>& current = *groups;
    std::erase_if(caller.groups, [&](const std::string& group) {
      return std::ranges::count(current, group) == 0;
    });
  } else if (!caller.groups.empty()) {
    caller.groups.resize(1);  // The primary group stays, since jobs are charged to it.
  }
  return {};
}

}  // namespace drover
