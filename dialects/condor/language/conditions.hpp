#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "dialects/condor/language/macros.hpp"

namespace drover::frontend::condor {

/// Follows the if, elif, else and endif lines of one file.
class Conditions {
 public:
  Result<> enter(std::string_view keyword, std::string_view condition, Expander& expander);

  /// Whether the lines that come next count.
  [[nodiscard]] bool hold() const { return open_.empty() || open_.back() == Branch::taken; }
  [[nodiscard]] bool is_open() const { return !open_.empty(); }

 private:
  enum class Branch : uint8_t { awaited, taken, passed };

  std::vector<Branch> open_;
};

}  // namespace drover::frontend::condor
