#pragma once

#include <csetjmp>
#include <csignal>
#include <ctime>
#include <memory_resource>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

struct lua_State;

namespace drover {

/// A Lua state that can reach nothing outside itself, and is bounded in time and memory. Only the
/// thread that made it may use it, and a thread has one at a time.
///
/// Lua's own hook for counting instructions cannot stop a slow library call, such as the match of a
/// pattern against a user's script. So a timer's signal leaves the call by a jump, and the state is
/// then thrown away unread. All its memory is in one pool, so nothing leaks.
class LuaSandbox {
 public:
  /// The processor time that one call may take.
  static constexpr Duration kTimePerCall{200};

  /// While one of these lives, no jump is made. C++ code that Lua calls must hold one.
  class Uninterrupted {
   public:
    Uninterrupted();
    Uninterrupted(const Uninterrupted&) = delete;
    Uninterrupted& operator=(const Uninterrupted&) = delete;
    ~Uninterrupted();

   private:
    std::sig_atomic_t was_interruptible_;
  };

  /// `total_time` bounds all calls together.
  explicit LuaSandbox(Duration total_time);
  LuaSandbox(const LuaSandbox&) = delete;
  LuaSandbox& operator=(const LuaSandbox&) = delete;
  ~LuaSandbox();

  /// Runs the function in Lua's protected mode, with `context` as its only argument. It must hold
  /// no object with a destructor while it calls Lua.
  Result<> call(int (*function)(lua_State*), void* context);

 private:
  static void on_tick(int signal);
  static void* allocate(void* sandbox, void* old, size_t old_size, size_t size);

  std::pmr::unsynchronized_pool_resource memory_;
  size_t used_ = 0;
  lua_State* lua_ = nullptr;
  std::optional<timer_t> timer_;
  sigjmp_buf exit_{};
  volatile std::sig_atomic_t is_interruptible_ = 0;
  volatile std::sig_atomic_t ticks_for_call_ = 0;
  volatile std::sig_atomic_t ticks_in_all_;
};

}  // namespace drover
