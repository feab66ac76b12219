#include "runtime/hook/lua_hook.hpp"

#include <lua.hpp>

#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// The places in Lua's registry, after those that Lua uses itself.
enum RegistrySlot : uint8_t { kCheckSlot = LUA_RIDX_LAST + 1, kJobSlot, kBeforeSlot };

LuaHook& hook_of(lua_State* lua) { return **static_cast<LuaHook**>(lua_getextraspace(lua)); }

bool is_before(lua_State* lua) { return *static_cast<const bool*>(lua_touserdata(lua, 1)); }

std::string_view text_at(lua_State* lua, int index) {
  size_t size = 0;
  const char* start = luaL_checklstring(lua, index, &size);
  return {start, size};
}

const HookField& field_named(lua_State* lua) {
  const HookField* field = find_hook_field(text_at(lua, 2));
  if (field == nullptr) {
    luaL_error(lua, "a job has no field '%s'", lua_tostring(lua, 2));
    std::abort();  // The call above does not return.
  }
  return *field;
}

void push(lua_State* lua, const HookValue& value) {
  const auto push_list = [&](const std::vector<std::string>& list) {
    lua_createtable(lua, static_cast<int>(list.size()), 0);
    for (lua_Integer position = 0; const std::string& item : list) {
      lua_pushlstring(lua, item.data(), item.size());
      lua_rawseti(lua, -2, ++position);
    }
  };
  std::visit(
      Overloaded{[&](std::monostate /*nil*/) { lua_pushnil(lua); },
                 [&](bool flag) { lua_pushboolean(lua, flag ? 1 : 0); },
                 [&](double number) {
                   number == std::floor(number) ? lua_pushinteger(lua, std::llround(number))
                                                : lua_pushnumber(lua, number);
                 },
                 [&](std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); },
                 push_list},
      value);
}

HookValue value_at(lua_State* lua, int index) {
  switch (lua_type(lua, index)) {
    case LUA_TNIL:
      return {};
    case LUA_TBOOLEAN:
      return lua_toboolean(lua, index) != 0;
    case LUA_TNUMBER:
      return lua_tonumber(lua, index);
    case LUA_TSTRING:
      return text_at(lua, index).substr(0, limits::kPath.count + 1);
    default:
      return std::vector<std::string>{};  // No field takes this.
  }
}

}  // namespace

LuaHook::LuaHook(HookContext context, size_t jobs)
    : sandbox_(std::chrono::seconds(2) +
               std::chrono::round<Duration>(std::chrono::microseconds(50) * jobs)),
      context_(std::move(context)) {}

Result<> LuaHook::load(std::string_view source) {
  source_ = without_bom(source);
  return sandbox_.call(set_up, this);
}

int LuaHook::set_up(lua_State* lua) {
  auto* hook = static_cast<LuaHook*>(lua_touserdata(lua, 1));
  *static_cast<LuaHook**>(lua_getextraspace(lua)) = hook;
  constexpr auto kUnits = std::to_array<std::pair<const char*, lua_Integer>>(
      {{"MiB", 1 << 20}, {"GiB", 1 << 30}, {"minutes", 60}, {"hours", 3600}, {"days", 86'400}});
  for (const auto& [name, amount] : kUnits) {
    lua_pushinteger(lua, amount);
    lua_setglobal(lua, name);
  }
  lua_register(lua, "refuse", refuse);
  for (const RegistrySlot slot : {kJobSlot, kBeforeSlot}) {
    *static_cast<bool*>(lua_newuserdatauv(lua, sizeof(bool), 0)) = slot == kBeforeSlot;
    constexpr auto kMethods = std::to_array<luaL_Reg>(
        {{"__index", get_field}, {"__newindex", set_field}, {"__metatable", nullptr}, {}});
    lua_newtable(lua);
    luaL_setfuncs(lua, kMethods.data(), 0);
    lua_setmetatable(lua, -2);
    lua_rawseti(lua, LUA_REGISTRYINDEX, slot);
  }
  // Only text is loaded, since crafted bytecode could corrupt the server's memory.
  if (luaL_loadbufferx(lua, hook->source_.data(), hook->source_.size(), "=hook.lua", "t") !=
      LUA_OK) {
    return lua_error(lua);
  }
  lua_call(lua, 0, 0);
  if (lua_getglobal(lua, "check") != LUA_TFUNCTION) {
    return luaL_error(lua, "hook.lua must define a function check(job)");
  }
  lua_rawseti(lua, LUA_REGISTRYINDEX, kCheckSlot);
  return 0;
}

Result<LuaHook::Verdict*> LuaHook::check(const JobSpec& job, const JobSpec* before) {
  job_ = &job;
  before_ = before;
  verdict_.changed.reset();
  verdict_.changes.clear();
  verdict_.refusal.reset();
  const Result<> called = sandbox_.call(call_check, this);
  DROVER_CHECK(verdict_.refusal ? Result<>{} : called);
  return &verdict_;
}

int LuaHook::call_check(lua_State* lua) {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, kCheckSlot);
  lua_rawgeti(lua, LUA_REGISTRYINDEX, kJobSlot);
  if (hook_of(lua).before_ == nullptr) {
    lua_pushnil(lua);
  } else {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, kBeforeSlot);
  }
  lua_call(lua, 2, 1);
  // Whoever returns false or a message means to refuse, so the job must not slip through.
  const bool has_no_result =
      lua_isnil(lua, -1) || (lua_isboolean(lua, -1) && lua_toboolean(lua, -1) != 0);
  return has_no_result
             ? 0
             : luaL_error(lua, "check() returned a value; to refuse a job, call refuse(\"why\")");
}

int LuaHook::get_field(lua_State* lua) {
  LuaHook& hook = hook_of(lua);
  const HookField& field = field_named(lua);
  {
    const LuaSandbox::Uninterrupted guard;
    hook.value_ = field.get(
        is_before(lua) && hook.before_ != nullptr ? *hook.before_ : hook.present(), hook.context_);
  }
  push(lua, hook.value_);
  return 1;
}

int LuaHook::set_field(lua_State* lua) {
  LuaHook& hook = hook_of(lua);
  const HookField& field = field_named(lua);
  const char* name = lua_tostring(lua, 2);
  if (field.set == nullptr || is_before(lua)) {
    return luaL_error(lua, "the field '%s' cannot be set", name);
  }
  bool is_set = false;
  bool is_fixed = false;
  {
    const LuaSandbox::Uninterrupted guard;
    hook.value_ = value_at(lua, 3);
    const bool is_same = field.get(hook.present(), hook.context_) == hook.value_;
    is_fixed = !is_same && hook.before_ != nullptr && !field.is_alterable;
    is_set = is_same || (!is_fixed && hook.change(field));
  }
  if (is_fixed) {
    return luaL_error(lua, "the field '%s' can be set only when a job is submitted", name);
  }
  return is_set ? 0 : luaL_error(lua, "the field '%s' takes %s", name, field.expected);
}

bool LuaHook::change(const HookField& field) {
  constexpr size_t kMostChanges = 256;
  if (!verdict_.changed) {
    verdict_.changed = *job_;
  }
  if (verdict_.changes.size() == kMostChanges || !field.set(*verdict_.changed, value_)) {
    return false;
  }
  verdict_.changes.push_back({std::string(field.name), describe(value_)});
  return true;
}

int LuaHook::refuse(lua_State* lua) {
  const std::string_view why = text_at(lua, 1);
  {
    const LuaSandbox::Uninterrupted guard;
    hook_of(lua).verdict_.refusal = printable(why.substr(0, limits::kNote.count));
  }
  return lua_error(lua);
}

}  // namespace drover
