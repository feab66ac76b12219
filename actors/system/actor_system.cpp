#include "actors/system/actor_system.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>

#include <algorithm>
#include <atomic>
#include <thread>

#include "actors/system/allocator.hpp"
#include "actors/system/tsan_annotations.hpp"

namespace drover {
namespace {

constexpr Bytes kBulkMessage = mebibytes(4);

/// How many messages of that size are in a mailbox or being handled.
std::atomic<size_t> bulk_messages = 0;

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): classes that the header declares have these as members.
/// An actor's handler, which owns all of the actor's state.
struct ActorState {
  explicit ActorState(std::function<void(std::string)> work) : handler(std::move(work)) {}
  ActorState(const ActorState&) = delete;
  ActorState& operator=(const ActorState&) = delete;
  ~ActorState() { tsan::acquire(this); }

  std::function<void(std::string)> handler;
};

struct CafConfig : caf::actor_system_config {
  CafConfig() {
    // Work stealing polls while idle, and collapses with many runnable actors.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", std::max(std::thread::hardware_concurrency(), 2U));
    // Without a bound, one busy actor could keep a worker from all the others.
    set("scheduler.max-throughput", 256);
  }
};

// NOLINTEND(misc-use-internal-linkage)

struct Mailbox::Actor {
  caf::actor handle;
  ActorState* state = nullptr;
};

void Mailbox::send(std::string bytes, Duration delay) const {
  if (bytes.size() >= kBulkMessage.count) {
    ++bulk_messages;
  }
  tsan::release(actor_->state);
  tsan::unwatched([&] {
    if (delay > Duration::zero()) {
      caf::delayed_anon_send(actor_->handle, delay, std::move(bytes));
    } else {
      caf::anon_send(actor_->handle, std::move(bytes));
    }
  });
}

struct ActorSystem::Impl {
  void run(const std::function<void(std::string)>& handler, std::string bytes) {
    const bool is_bulk = bytes.size() >= kBulkMessage.count;
    ++running;
    if (!is_halted) {
      try {
        handler(std::move(bytes));
      } catch (const std::exception& error) {
        // The actor's state is now unknown, so nothing more may act on it.
        is_halted = true;
        on_failure({Fault::system, error.what()});
      }
    }
    // Without this, an idle server would keep the memory that large messages took. It waits for the
    // last of them, because until then each reuses the memory of another.
    if (is_bulk && --bulk_messages == 0) {
      release_free_memory();
    }
    if (--running == 0 && is_halted) {
      running.notify_all();
    }
  }

  std::function<void(const Error&)> on_failure;
  std::atomic<bool> is_halted = false;
  std::atomic<int> running = 0;
  CafConfig config;
  caf::actor_system system{config};
};

ActorSystem::ActorSystem(std::function<void(const Error&)> on_failure)
    : impl_(std::make_unique<Impl>()) {
  impl_->on_failure = std::move(on_failure);
  bulk_messages = 0;  // An earlier system may have been halted before it handled them.
}

ActorSystem::~ActorSystem() = default;

void ActorSystem::halt() {
  impl_->is_halted = true;
  for (int running = impl_->running; running != 0; running = impl_->running) {
    impl_->running.wait(running);
  }
  impl_->system.clock().cancel_all();  // A pending timer would keep its actor alive.
}

Mailbox ActorSystem::spawn_bytes(Thread thread, std::function<void(std::string)> handler) {
  const auto state = std::make_shared<ActorState>(std::move(handler));
  // `impl` is an argument, because CAF 0.17 dereferences a null pointer when there is none.
  const auto behaviour = [state](caf::event_based_actor* /*self*/, Impl* impl) {
    caf::behavior on_message;
    tsan::unwatched([&] {
      on_message = {[impl, state](std::string& bytes) {
        tsan::acquire(state.get());
        impl->run(state->handler, std::move(bytes));
        tsan::release(state.get());
      }};
    });
    return on_message;
  };
  caf::actor handle;
  tsan::release(state.get());
  tsan::unwatched([&] {
    handle = thread == Thread::own ? impl_->system.spawn<caf::detached>(behaviour, impl_.get())
                                   : impl_->system.spawn<caf::lazy_init>(behaviour, impl_.get());
  });
  Mailbox mailbox;
  mailbox.actor_ = std::make_shared<Mailbox::Actor>(Mailbox::Actor{std::move(handle), state.get()});
  return mailbox;
}

}  // namespace drover
