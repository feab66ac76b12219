#include "dialects/condor/classad/expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

using Kind = Expression::Kind;

constexpr size_t kDeepestNesting = 100;

/// Each binary operator with its precedence. Longer signs come before those that they begin with.
constexpr auto kBinaryOperators = std::to_array<std::pair<std::string_view, int>>(
    {{"=?=", 6}, {"=!=", 6}, {"||", 1},   {"&&", 2}, {"==", 6}, {"!=", 6}, {"<<", 8}, {">>", 8},
     {"<=", 7},  {">=", 7},  {"isnt", 6}, {"is", 6}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
     {">", 7},   {"+", 9},   {"-", 9},    {"*", 10}, {"/", 10}, {"%", 10}});

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

template <class... Operands>
Expression operation(std::string_view sign, Operands... operands) {
  Expression result{.kind = Kind::operation, .name = std::string(sign)};
  (result.operands.push_back(std::move(operands)), ...);
  return result;
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : rest_(trim(text)) {}

  Result<Expression> whole() {
    DROVER_TRY(Expression result, conditional(0));
    return rest_.empty() ? Result<Expression>(std::move(result)) : mistake();
  }

 private:
  [[nodiscard]] tl::unexpected<Error> mistake() const {
    return fail(Fault::invalid,
                "the expression cannot be read at {}; text needs double quotes, and a comment a "
                "line of its own",
                rest_.empty() ? "its end" : quote(rest_));
  }

  std::string_view advance(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_ = trim(rest_.substr(size));
    return taken;
  }

  [[nodiscard]] std::string_view next_name() const {
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_name_character)};
  }

  [[nodiscard]] bool is_next(std::string_view sign) const {
    return is_name_character(sign.front()) ? lowercase(next_name()) == sign
                                           : rest_.starts_with(sign);
  }

  bool take(std::string_view sign) { return is_next(sign) && !advance(sign.size()).empty(); }
  Result<> expect(std::string_view sign) { return take(sign) ? Result<>{} : mistake(); }

  Result<Expression> conditional(size_t depth) {
    DROVER_TRY(Expression condition, binary(1, depth));
    if (!take("?")) {
      return condition;
    }
    if (take(":")) {
      DROVER_TRY(Expression otherwise, conditional(depth + 1));
      return operation("?:", std::move(condition), std::move(otherwise));
    }
    DROVER_TRY(Expression chosen, conditional(depth + 1));
    DROVER_CHECK(expect(":"));
    DROVER_TRY(Expression otherwise, conditional(depth + 1));
    return operation("?", std::move(condition), std::move(chosen), std::move(otherwise));
  }

  Result<Expression> binary(int least_precedence, size_t depth) {
    DROVER_TRY(Expression left, unary(depth));
    while (true) {
      const auto* found = std::ranges::find_if(kBinaryOperators,
                                               [&](const auto& one) { return is_next(one.first); });
      if (found == kBinaryOperators.end() || found->second < least_precedence) {
        return left;
      }
      const auto [written, precedence] = *found;
      advance(written.size());
      DROVER_TRY(Expression right, binary(precedence + 1, depth + 1));
      if (is_one_of(written, "&& ||") && left.kind == Kind::operation && left.name == written) {
        left.operands.push_back(std::move(right));
        continue;
      }
      const std::string_view negated = written == "isnt" ? "=!=" : written;
      left = operation(written == "is" ? "=?=" : negated, std::move(left), std::move(right));
      ++depth;
    }
  }

  Result<Expression> unary(size_t depth) {
    if (depth > kDeepestNesting) {
      return fail(Fault::over_limit, "an expression may be nested {} deep", kDeepestNesting);
    }
    for (const std::string_view sign : {"!", "-", "+"}) {
      if (take(sign)) {
        DROVER_TRY(Expression operand, unary(depth + 1));
        return operation(sign, std::move(operand));
      }
    }
    DROVER_TRY(Expression result, primary(depth));
    while (take("[")) {
      DROVER_TRY(Expression index, conditional(++depth));
      DROVER_CHECK(expect("]"));
      result = operation("[", std::move(result), std::move(index));
    }
    return result;
  }

  Result<Expression> primary(size_t depth) {
    if (take("(")) {
      DROVER_TRY(Expression inner, conditional(depth + 1));
      DROVER_CHECK(expect(")"));
      return inner;
    }
    if (take("{")) {
      return with_operands({.kind = Kind::list}, "}", depth);
    }
    if (rest_.starts_with('"')) {
      return string();
    }
    return starts_with_digit(rest_) || rest_.starts_with('.') ? number() : named(depth);
  }

  Result<Expression> with_operands(Expression result, std::string_view close, size_t depth) {
    while (!take(close)) {
      DROVER_CHECK(result.operands.empty() ? Result<>{} : expect(","));
      DROVER_TRY(Expression operand, conditional(depth + 1));
      result.operands.push_back(std::move(operand));
    }
    return result;
  }

  /// In a submit file, a backslash is an ordinary character unless a double quote follows it.
  Result<Expression> string() {
    std::string text;
    for (size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == '"') {
        advance(at + 1);
        return Expression{.value = {std::move(text)}};
      }
      at += rest_.substr(at).starts_with("\\\"") && at + 2 < rest_.size() ? 1 : 0;
      text += rest_[at];
    }
    return mistake();
  }

  Result<Expression> number() {
    double real = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), real);
    if (error != std::errc{}) {
      return mistake();
    }
    const auto whole = parse_integer<int64_t>(advance(end - rest_.begin()));
    return Expression{.value = whole ? Value{*whole} : Value{real}};
  }

  Result<Expression> named(size_t depth) {
    Expression result{.kind = Kind::attribute};
    do {
      if (next_name().empty()) {
        return mistake();
      }
      if (is_one_of(result.name, "my target")) {
        result.owner = result.name == "my" ? Expression::Owner::job : Expression::Owner::machine;
        result.written.clear();
      }
      result.written += result.written.empty() ? "" : ".";
      result.written += advance(next_name().size());
      result.name = lowercase(result.written.substr(0, kDeepestNesting));
    } while (take("."));
    if (is_one_of(result.name, "true false")) {
      return Expression{.value = {result.name == "true"}};
    }
    if (is_one_of(result.name, "undefined error")) {
      return Expression{.value = result.name == "error" ? Value{ErrorValue{}} : Value{}};
    }
    return take("(") ? call(std::move(result), depth) : Result<Expression>(std::move(result));
  }

  Result<Expression> call(Expression function, size_t depth) {
    DROVER_TRY(Expression result, with_operands(std::move(function), ")", depth));
    if (result.name == "ifthenelse" && result.operands.size() == 3) {
      result.kind = Kind::operation;
      result.name = "?";
    } else if (result.name == "time" && result.operands.empty()) {
      result.name = "currenttime";
    } else {
      result.kind = Kind::call;
    }
    return result;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<double> Value::number() const {
  if (is<double>()) {
    return *as<double>();
  }
  const auto whole = whole_number();
  return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
}

std::optional<int64_t> Value::whole_number() const {
  constexpr double kLargest = 9e18;
  if (is<double>() && std::abs(*as<double>()) < kLargest) {
    return static_cast<int64_t>(*as<double>());
  }
  if (is<bool>()) {
    return *as<bool>() ? 1 : 0;
  }
  return is<int64_t>() ? std::optional(*as<int64_t>()) : std::nullopt;
}

std::optional<bool> Value::truth() const {
  const auto amount = number();
  return amount ? std::optional(*amount != 0) : std::nullopt;
}

std::string to_string(const Value& value) {
  if (const auto* text = value.as<std::string>()) {
    return *text;
  }
  if (const auto* real = value.as<double>()) {
    return *real == 0 ? "0.0" : fmt::format("{:.15E}", *real);
  }
  if (const auto* whole = value.as<int64_t>()) {
    return std::to_string(*whole);
  }
  if (const auto* flag = value.as<bool>()) {
    return *flag ? "true" : "false";
  }
  if (const auto* list = value.as<std::vector<Value>>()) {
    std::vector<std::string> items;
    std::ranges::transform(*list, std::back_inserter(items),
                           [](const Value& item) { return to_string(item); });
    return "{ " + join(items, ",") + " }";
  }
  return value.is<Undefined>() ? "undefined" : "error";
}

Result<Expression> parse_expression(std::string_view text) {
  return ExpressionParser(text).whole();
}

}  // namespace drover::frontend::condor
