#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "dialects/condor/classad/expression.hpp"

// Translates comparisons with a machine's attributes into constraints on Drover's nodes.
namespace drover::frontend::condor {

/// A constraint. An empty one holds for every node, and an absent one for none.
using Nodes = std::optional<std::string>;

Nodes both(const Nodes& one, const Nodes& other);
Nodes either(const Nodes& one, const Nodes& other);
Nodes all_but(const Nodes& nodes);

/// Where a condition is true, and where it is false. On the other nodes it is UNDEFINED.
struct Verdict {
  Nodes yes;
  Nodes no;
};

class MachineAttribute {
 public:
  /// Refuses an attribute that changes while the node runs. Any that is not known is taken for a
  /// property that the site has given its nodes.
  static Result<MachineAttribute> named(const Expression& attribute, bool is_of_gpu);

  [[nodiscard]] Nodes where_defined() const;
  /// `sign` is one of == != < <= > >=.
  [[nodiscard]] Result<Verdict> compared(std::string_view sign, const Value& value) const;
  [[nodiscard]] Result<Verdict> matching(const std::vector<std::string>& patterns) const;

  enum class Kind : uint8_t { property, text, amount, major_version, distribution, release };

 private:
  [[nodiscard]] Verdict verdict_of(const Nodes& yes) const;
  [[nodiscard]] Nodes equal_to(const std::string& text) const;
  [[nodiscard]] Nodes in_range(std::string_view sign, double number) const;

  std::string key_;
  std::string written_;
  Kind kind_ = Kind::property;
  double unit_ = 1;
};

}  // namespace drover::frontend::condor
