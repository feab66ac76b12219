// The fields of a job, as a site's hook reads and sets them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/server/config.hpp"

namespace drover {

using HookValue =
    std::variant<std::monostate, bool, double, std::string_view, std::vector<std::string>>;

/// What is the same for all the jobs of one request.
struct HookContext {
  const Caller* owner = nullptr;
  const Caller* caller = nullptr;  ///< It is not the owner if an operator alters a job.
  const ServerConfig* config = nullptr;
  std::function<std::string_view(const Digest&)> script;
  Time now;
};

struct HookField {
  std::string_view name;
  HookValue (*get)(const JobSpec&, const HookContext&);
  /// It is null if the field is only for reading. It returns false for a value of the wrong kind.
  bool (*set)(JobSpec&, const HookValue&) = nullptr;
  const char* expected = "";
  bool is_alterable = true;
};

/// Returns null if there is no such field.
const HookField* find_hook_field(std::string_view name);
std::string describe(const HookValue& value);

}  // namespace drover
