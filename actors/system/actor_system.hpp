#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/base/units.hpp"
#include "core/protocol/codec/wire.hpp"

// The small part of CAF that Drover uses. Only actor_system.cpp includes CAF, whose headers are
// slow to compile.
namespace drover {

/// An actor's mailbox, which carries bytes. The actor ends once no copy of this is left.
class Mailbox {
 public:
  void send(std::string bytes, Duration delay) const;

 private:
  friend class ActorSystem;
  struct Actor;
  std::shared_ptr<Actor> actor_;
};

/// The address of an actor that accepts the alternatives of the variant `Message`. They travel as
/// msgpack.
template <class Message>
class Address {
 public:
  Address() = default;
  explicit Address(Mailbox mailbox) : mailbox_(std::move(mailbox)) {}

  void send(const Message& message, Duration delay = {}) const {
    mailbox_.send(encode(message), delay);
  }

 private:
  Mailbox mailbox_;
};

class ActorSystem {
 public:
  /// Actors that block on the disk or compute for long get a thread of their own.
  enum class Thread : uint8_t { shared, own };

  /// `on_failure` is called if an exception leaves an actor. No handler runs after that.
  explicit ActorSystem(std::function<void(const Error&)> on_failure);
  /// Waits for every actor to end, so call halt() and drop all addresses first.
  ~ActorSystem();

  template <class Message, class Handler>
  Address<Message> spawn(Thread thread, Handler handler) {
    // The state is shared because std::function needs a copyable callable, and an actor's state
    // cannot be copied.
    auto state = std::make_shared<Handler>(std::move(handler));
    return Address<Message>(spawn_bytes(thread, [state](std::string bytes) {
      Message message = decode<Message>(bytes).value();
      std::string().swap(bytes);
      (*state)(std::move(message));
    }));
  }

  /// Returns once no handler is running. None runs afterwards.
  void halt();

 private:
  Mailbox spawn_bytes(Thread thread, std::function<void(std::string)> handler);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover
