#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/hook/job_fields.hpp"
#include "runtime/hook/lua_sandbox.hpp"

namespace drover {

/// A site's hook, loaded for the jobs of one request. Nothing that it stores outlasts the request.
class LuaHook {
 public:
  /// What the hook has made of a job.
  struct Verdict {
    std::optional<JobSpec> changed;
    std::vector<HookTrial::Change> changes;
    std::optional<std::string> refusal;
  };

  LuaHook(HookContext context, size_t jobs);

  /// Runs the source, which must define the function `check`.
  Result<> load(std::string_view source);
  /// `before` is null unless the job is being altered. An error means that the hook is broken. The
  /// verdict is valid until the next call.
  Result<Verdict*> check(const JobSpec& job, const JobSpec* before);

 private:
  // Lua calls these. It reports errors by longjmp, so they keep objects with destructors in
  // members.
  static int set_up(lua_State* lua);
  static int call_check(lua_State* lua);
  static int get_field(lua_State* lua);
  static int set_field(lua_State* lua);
  static int refuse(lua_State* lua);

  /// Returns whether the field could be set to `value_`.
  bool change(const HookField& field);
  [[nodiscard]] const JobSpec& present() const {
    return verdict_.changed ? *verdict_.changed : *job_;
  }

  LuaSandbox sandbox_;
  HookContext context_;
  std::string_view source_;
  const JobSpec* job_ = nullptr;
  const JobSpec* before_ = nullptr;
  Verdict verdict_;
  HookValue value_;
};

}  // namespace drover
