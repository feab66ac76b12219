#include "runtime/hook/lua_sandbox.hpp"

#include <lua.hpp>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr Duration kTick{20};

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): a signal handler has no other way to it.
thread_local LuaSandbox* own_sandbox = nullptr;

int open_safe_libraries(lua_State* lua) {
  constexpr auto kLibraries = std::to_array<luaL_Reg>({{LUA_GNAME, luaopen_base},
                                                       {LUA_STRLIBNAME, luaopen_string},
                                                       {LUA_TABLIBNAME, luaopen_table},
                                                       {LUA_MATHLIBNAME, luaopen_math},
                                                       {LUA_UTF8LIBNAME, luaopen_utf8}});
  for (const auto& [name, open] : kLibraries) {
    luaL_requiref(lua, name, open, 1);
    lua_pop(lua, 1);
  }
  for (const char* name : {"collectgarbage", "dofile", "load", "loadfile", "print", "warn"}) {
    lua_pushnil(lua);
    lua_setglobal(lua, name);
  }
  return 0;
}

}  // namespace

LuaSandbox::Uninterrupted::Uninterrupted() : was_interruptible_(own_sandbox->is_interruptible_) {
  own_sandbox->is_interruptible_ = 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

LuaSandbox::Uninterrupted::~Uninterrupted() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  own_sandbox->is_interruptible_ = was_interruptible_;
}

LuaSandbox::LuaSandbox(Duration total_time) : ticks_in_all_(static_cast<int>(total_time / kTick)) {
  own_sandbox = this;
  struct sigaction action{};
  action.sa_handler = on_tick;
  action.sa_flags = SA_NODEFER | SA_RESTART;  // The jump does not restore the mask.
  ::sigaction(SIGRTMIN, &action, nullptr);
  sigset_t tick{};
  ::sigaddset(&tick, SIGRTMIN);
  ::pthread_sigmask(SIG_UNBLOCK, &tick, nullptr);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN;
  event._sigev_un._tid = static_cast<pid_t>(::syscall(SYS_gettid));
  if (timer_t timer{}; ::timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) {
    timer_ = timer;
    const timespec period{0, std::chrono::nanoseconds(kTick).count()};
    const itimerspec setting{period, period};
    ::timer_settime(timer, 0, &setting, nullptr);
    lua_ = lua_newstate(allocate, this);
    std::ignore = call(open_safe_libraries, nullptr);
  }
}

LuaSandbox::~LuaSandbox() {
  if (timer_) {
    ::timer_delete(*timer_);
  }
  own_sandbox = nullptr;
}

void LuaSandbox::on_tick(int /*signal*/) {
  LuaSandbox* sandbox = own_sandbox;
  if (sandbox == nullptr) {
    return;
  }
  sandbox->ticks_for_call_ = sandbox->ticks_for_call_ - 1;
  sandbox->ticks_in_all_ = sandbox->ticks_in_all_ - 1;
  if (sandbox->is_interruptible_ != 0 &&
      (sandbox->ticks_for_call_ < 0 || sandbox->ticks_in_all_ < 0)) {
    ::siglongjmp(sandbox->exit_, 1);
  }
}

void* LuaSandbox::allocate(void* sandbox, void* old, size_t old_size, size_t size) {
  const Uninterrupted guard;
  LuaSandbox& self = *static_cast<LuaSandbox*>(sandbox);
  old_size = old == nullptr ? 0 : old_size;
  if (size > old_size && size - old_size > limits::kHookMemory.count - self.used_) {
    return nullptr;
  }
  void* block = size == 0 ? nullptr : self.memory_.allocate(size);
  if (old != nullptr) {
    std::copy_n(static_cast<char*>(old), std::min(size, old_size), static_cast<char*>(block));
    self.memory_.deallocate(old, old_size);
  }
  self.used_ += size - old_size;
  return block;
}

Result<> LuaSandbox::call(int (*function)(lua_State*), void* context) {
  if (lua_ == nullptr) {
    return fail(Fault::system, "the hook cannot be run now");
  }
  // NOLINTNEXTLINE(*-setjmp-longjmp, cert-err52-cpp): the class comment gives the reason.
  if (sigsetjmp(exit_, 0) != 0) {
    is_interruptible_ = 0;
    lua_ = nullptr;
    return ticks_for_call_ < 0
               ? fail(Fault::over_limit, "the hook ran for more than {} ms", kTimePerCall.count())
               : fail(Fault::over_limit, "the hook is too slow for this many jobs at once");
  }
  lua_settop(lua_, 0);
  lua_pushcfunction(lua_, function);
  lua_pushlightuserdata(lua_, context);
  ticks_for_call_ = kTimePerCall / kTick;
  is_interruptible_ = 1;
  const int status = lua_pcall(lua_, 1, 0, 0);
  is_interruptible_ = 0;
  if (status == LUA_ERRMEM) {
    return fail(Fault::over_limit, "the hook needs more than {} of memory",
                format_size(limits::kHookMemory));
  }
  if (status != LUA_OK) {
    const std::string_view text =
        lua_type(lua_, -1) == LUA_TSTRING ? lua_tostring(lua_, -1) : "the hook raised an error";
    return fail(Fault::invalid, "{}", printable(text.substr(0, limits::kNote.count)));
  }
  return {};
}

}  // namespace drover
