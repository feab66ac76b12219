#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/error.hpp"

// The syntax and the values of ClassAd expressions, in which submit files state conditions and
// amounts.
namespace drover::frontend::condor {

/// The value of an attribute that does not exist.
struct Undefined {
  bool operator==(const Undefined&) const = default;
};

/// The value of an operation that makes no sense, such as a division by zero.
struct ErrorValue {
  bool operator==(const ErrorValue&) const = default;
};

struct Value {
  std::variant<Undefined, ErrorValue, bool, int64_t, double, std::string, std::vector<Value>> held;
  bool operator==(const Value&) const = default;

  template <class Type>
  [[nodiscard]] const Type* as() const {
    return std::get_if<Type>(&held);
  }
  template <class Type>
  [[nodiscard]] bool is() const {
    return as<Type>() != nullptr;
  }
  // A boolean counts as 0 or 1 in these two, and the second drops any fraction.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<int64_t> whole_number() const;
  /// Returns nothing unless the value is a boolean or a number.
  [[nodiscard]] std::optional<bool> truth() const;
};

/// Writes a value as HTCondor does. A string gets no quotes.
std::string to_string(const Value& value);

struct Expression {
  enum class Kind : uint8_t { literal, attribute, operation, call, list };
  /// Whose attribute is meant, as MY. or TARGET. says.
  enum class Owner : uint8_t { either, job, machine };

  Kind kind = Kind::literal;
  Value value;
  /// The attribute or function in lower case, or the operator. The operators && and || take any
  /// number of operands, "?" takes three, and "[" is a subscript.
  std::string name;
  std::string written;  ///< The attribute or function as the user spelt it.
  Owner owner = Owner::either;
  std::vector<Expression> operands;
};

/// Reads ifThenElse() as the operator "?", and time() as the attribute CurrentTime.
Result<Expression> parse_expression(std::string_view text);

}  // namespace drover::frontend::condor
