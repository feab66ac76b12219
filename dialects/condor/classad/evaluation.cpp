#include "dialects/condor/classad/evaluation.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/classad/functions.hpp"

namespace drover::frontend::condor {
namespace {

Result<Value> evaluate_logic(const Expression& chain, const Attributes& attributes) {
  const bool decisive = chain.name == "||";
  Value result{!decisive};
  for (const Expression& operand : chain.operands) {
    DROVER_TRY(const Value value, evaluate(operand, attributes));
    if (value.is<Undefined>()) {
      result = {};
    } else if (!value.truth()) {
      return Value{ErrorValue{}};
    } else if (value.truth() == decisive) {
      return Value{decisive};
    }
  }
  return result;
}

Result<Value> evaluate_choice(const Expression& choice, const Attributes& attributes) {
  DROVER_TRY(Value first, evaluate(choice.operands[0], attributes));
  if (choice.name == "?:") {
    return first.is<Undefined>() ? evaluate(choice.operands[1], attributes)
                                 : Result<Value>(std::move(first));
  }
  if (const std::optional<bool> truth = first.truth()) {
    return evaluate(choice.operands[*truth ? 1 : 2], attributes);
  }
  return first.is<Undefined>() ? Value{} : Value{ErrorValue{}};
}

}  // namespace

Result<Value> evaluate(const Expression& expression, const Attributes& attributes) {
  using Kind = Expression::Kind;
  if (expression.kind == Kind::literal) {
    return expression.value;
  }
  if (expression.kind == Kind::attribute) {
    return attributes(expression);
  }
  if (expression.name == "&&" || expression.name == "||") {
    return evaluate_logic(expression, attributes);
  }
  if (expression.name.starts_with('?')) {
    return evaluate_choice(expression, attributes);
  }
  std::vector<Value> values;
  for (const Expression& operand : expression.operands) {
    DROVER_TRY(Value value, evaluate(operand, attributes));
    values.push_back(std::move(value));
  }
  if (expression.kind == Kind::list) {
    return Value{std::move(values)};
  }
  if (expression.kind == Kind::operation) {
    return apply_operator(expression.name, values);
  }
  if (std::optional<Value> result = apply_function(expression.name, values)) {
    return std::move(*result);
  }
  return fail(Fault::unsupported, "the function {} is not supported here; write its result instead",
              quote(expression.written));
}

Result<Value> evaluate_constant(std::string_view text) {
  DROVER_TRY(const Expression expression, parse_expression(text));
  return evaluate(expression, [](const Expression& /*attribute*/) { return Value{}; });
}

}  // namespace drover::frontend::condor
