#pragma once

#include <cstdint>
#include <optional>

#include "core/base/error.hpp"
#include "dialects/condor/classad/expression.hpp"

namespace drover::frontend::condor {

/// A point in the life of a job, at which HTCondor would evaluate its policy.
struct Situation {
  enum class Status : uint8_t { idle, running, exited, held };

  Status status = Status::idle;
  int64_t starts = 0;
  std::optional<uint16_t> ending;  ///< How its last attempt ended, as in an ExitRule.
  int64_t time = 0;                ///< The seconds for which it has had this status.
  int64_t cpu = 0;                 ///< In seconds.
  int64_t memory = 0;              ///< In megabytes.
  std::optional<int64_t> hold_code;

  /// Returns one of the attributes that HTCondor keeps up to date. It fails for one that the
  /// situation does not settle.
  [[nodiscard]] Result<Value> attribute(const Expression& use) const;
};

}  // namespace drover::frontend::condor
