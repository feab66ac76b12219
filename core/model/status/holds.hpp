#pragma once

#include <cstdint>

#include "core/base/fields.hpp"

namespace drover {

/// The kinds of hold that a job has. It can have all of them at once, and starts only when it has
/// none.
struct HoldKinds {
  bool by_user = false;
  bool by_operator = false;
  bool by_system = false;
  DROVER_FIELDS(by_user, by_operator, by_system)
  bool operator==(const HoldKinds&) const = default;

  [[nodiscard]] bool any() const { return by_user || by_operator || by_system; }
};

/// Why a job has a system hold, which decides who may release it.
enum class SystemHold : uint8_t {
  /// The store lost commits, so the job may have run already. Its owner may release it.
  may_have_run,
  /// An operator asked for it, and only an operator may release it.
  command,
  /// The owner's name now belongs to another user id. The hold ends when a manager says whose job
  /// it is.
  uid_changed,
  kCount
};

}  // namespace drover
