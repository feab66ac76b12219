#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Decides when a job gets an actor and when it loses it. `Actor` is whatever reaches one.
///
/// A job's first message spawns its actor. The actor is dropped when it asks for that, but only if
/// it had handled every message that has been sent to it. So no message is lost, and a job never
/// has two actors. The table has no lock of its own.
template <class Actor>
class JobActorTable {
 public:
  /// Counts a message that is about to be sent, and returns the actor that must get it.
  template <class Spawn>
  Actor& count_message(JobNumber job, Spawn spawn) {
    auto found = entries_.find(job);
    if (found == entries_.end()) {
      found = entries_.emplace(job, Entry{spawn()}).first;
    }
    ++found->second.sent;
    return found->second.actor;
  }

  /// The job must have an actor.
  Actor& at(JobNumber job) { return entries_.at(job).actor; }

  /// Removes the actor and returns it, unless more messages are on their way to it.
  std::optional<Actor> passivate(const Passivate& request) {
    if (entries_.at(request.job).sent != request.handled) {
      return std::nullopt;
    }
    return std::move(entries_.extract(request.job).mapped().actor);
  }

 private:
  struct Entry {
    Actor actor;
    uint64_t sent = 0;
  };

  std::unordered_map<JobNumber, Entry> entries_;
};

}  // namespace drover
