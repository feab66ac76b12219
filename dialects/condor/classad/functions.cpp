#include "dialects/condor/classad/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

using Values = std::span<const Value>;
using List = std::vector<Value>;

Value error_value() { return {ErrorValue{}}; }

/// Most operations give ERROR or UNDEFINED if one of their operands is that.
std::optional<Value> propagated(Values operands) {
  if (std::ranges::any_of(operands, &Value::is<ErrorValue>)) {
    return error_value();
  }
  return std::ranges::any_of(operands, &Value::is<Undefined>) ? std::optional(Value{})
                                                              : std::nullopt;
}

template <class Type>
Value compared(std::string_view sign, const Type& left, const Type& right) {
  if (left == right) {
    return {sign != "!=" && sign.ends_with('=')};
  }
  return {sign == "!=" || sign.starts_with(left < right ? '<' : '>')};
}

Value compare(std::string_view sign, const Value& left, const Value& right) {
  if (left.is<std::string>() && right.is<std::string>()) {
    return compared(sign, lowercase(to_string(left)), lowercase(to_string(right)));
  }
  return left.number() && right.number() ? compared(sign, *left.number(), *right.number())
                                         : error_value();
}

/// Computes without sign where it can, so that an overflow wraps around.
Value compute(std::string_view sign, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left);
  const auto b = static_cast<uint64_t>(right);
  if (sign == "/" || sign == "%") {
    if (right == 0 || left == INT64_MIN) {
      return error_value();
    }
    return {sign == "/" ? left / right : left % right};
  }
  for (const auto& [name, result] : {std::pair("+", a + b),
                                     {"-", a - b},
                                     {"*", a * b},
                                     {"&", a & b},
                                     {"|", a | b},
                                     {"^", a ^ b},
                                     {"<<", a << (b % 64)},
                                     {">>", a >> (b % 64)}}) {
    if (sign == name) {
      return {static_cast<int64_t>(result)};
    }
  }
  return error_value();
}

Value compute(std::string_view sign, double a, double b) {
  for (const auto& [name, result] : {std::pair("+", a + b), {"-", a - b}, {"*", a * b}}) {
    if (sign == name) {
      return {result};
    }
  }
  return sign == "/" && b != 0 ? Value{a / b} : error_value();
}

Value apply_binary(std::string_view sign, const Value& left, const Value& right) {
  if (sign == "[") {
    const auto* list = left.as<List>();
    const auto index = static_cast<uint64_t>(right.whole_number().value_or(-1));
    return list != nullptr && index < list->size() ? (*list)[index] : error_value();
  }
  if (is_one_of(sign, "== != < <= > >=")) {
    return compare(sign, left, right);
  }
  if (!left.number() || !right.number()) {
    return error_value();
  }
  return left.is<double>() || right.is<double>()
             ? compute(sign, *left.number(), *right.number())
             : compute(sign, *left.whole_number(), *right.whole_number());
}

Value as_real(const Value& value) {
  if (const auto* text = value.as<std::string>()) {
    char* end = nullptr;
    const double number = std::strtod(text->c_str(), &end);
    return end == text->c_str() ? error_value() : Value{number};
  }
  return value.number() ? Value{*value.number()} : error_value();
}

Value rounded(const Value& value, double (*round)(double)) {
  const std::optional<double> number = as_real(value).number();
  const auto whole = number ? Value{round(*number)}.whole_number() : std::nullopt;
  if (value.is<int64_t>()) {
    return value;
  }
  return whole ? Value{*whole} : error_value();
}

Value extreme(const Value& list, std::string_view sign) {
  if (!list.is<List>()) {
    return error_value();
  }
  Value best;
  for (const Value& item : *list.as<List>()) {
    if (!item.number() && !item.is<Undefined>()) {
      return error_value();
    }
    best = best.is<Undefined>() || compare(sign, item, best) == Value{true} ? item : best;
  }
  return best;
}

Value quantize(Values v) {
  const Value steps = rounded(apply_binary("/", as_real(v[0]), v[1]), std::ceil);
  return apply_binary("*", steps, v[1]);
}

Value power(Values v) {
  if (!v[0].number() || !v[1].number()) {
    return error_value();
  }
  const Value result{std::pow(*v[0].number(), *v[1].number())};
  const bool is_whole = v[0].is<int64_t>() && v[1].is<int64_t>() && *v[1].number() >= 0;
  return is_whole ? rounded(result, std::round) : result;
}

Value concatenate(Values parts) {
  std::string text;
  for (const Value& part : parts) {
    text += to_string(part);
    if (text.size() > limits::kArguments.count) {
      return error_value();
    }
  }
  return {text};
}

Value part_of(Values v) {
  const auto length = v.size() > 2 ? v[2].whole_number() : std::nullopt;
  return v[0].is<std::string>() && v[1].whole_number()
             ? Value{substring(to_string(v[0]), *v[1].whole_number(), length)}
             : error_value();
}

Value size_of(Values v) {
  if (const auto* list = v[0].as<List>()) {
    return {static_cast<int64_t>(list->size())};
  }
  return v[0].is<std::string>() ? Value{static_cast<int64_t>(to_string(v[0]).size())}
                                : error_value();
}

Value is_member(Values v) {
  const auto equals = [&](const Value& item) { return compare("==", v[0], item) == Value{true}; };
  return v[1].is<List>() ? Value{std::ranges::any_of(*v[1].as<List>(), equals)} : error_value();
}

Value is_listed(const std::string& item, const std::string& list) {
  return {std::ranges::count(items_of(list), item) > 0};
}

struct Function {
  std::string_view name;
  size_t least_arguments;
  size_t most_arguments;
  Value (*apply)(Values);
};

/// These get ERROR and UNDEFINED as arguments like any other value. The rest pass them on.
constexpr auto kTotalFunctions = std::to_array<Function>({
    {"floor", 1, 1, [](Values v) { return rounded(v[0], std::floor); }},
    {"ceiling", 1, 1, [](Values v) { return rounded(v[0], std::ceil); }},
    {"round", 1, 1, [](Values v) { return rounded(v[0], std::nearbyint); }},
    {"quantize", 2, 2, quantize},
    {"pow", 2, 2, power},
    {"isundefined", 1, 1, [](Values v) { return Value{v[0].is<Undefined>()}; }},
    {"iserror", 1, 1, [](Values v) { return Value{v[0].is<ErrorValue>()}; }},
    {"isstring", 1, 1, [](Values v) { return Value{v[0].is<std::string>()}; }},
    {"isinteger", 1, 1, [](Values v) { return Value{v[0].is<int64_t>()}; }},
    {"isreal", 1, 1, [](Values v) { return Value{v[0].is<double>()}; }},
    {"isboolean", 1, 1, [](Values v) { return Value{v[0].is<bool>()}; }},
});

constexpr auto kFunctions = std::to_array<Function>({
    {"int", 1, 1, [](Values v) { return rounded(v[0], std::trunc); }},
    {"real", 1, 1, [](Values v) { return as_real(v[0]); }},
    {"max", 1, 1, [](Values v) { return extreme(v[0], ">"); }},
    {"min", 1, 1, [](Values v) { return extreme(v[0], "<"); }},
    {"string", 1, 1, concatenate},
    {"strcat", 0, SIZE_MAX, concatenate},
    {"substr", 2, 3, part_of},
    {"size", 1, 1, size_of},
    {"tolower", 1, 1, [](Values v) { return Value{lowercase(to_string(v[0]))}; }},
    {"toupper", 1, 1, [](Values v) { return Value{uppercase(to_string(v[0]))}; }},
    {"member", 2, 2, is_member},
    {"stringlistmember", 2, 2,
     [](Values v) { return is_listed(to_string(v[0]), to_string(v[1])); }},
    {"stringlistimember", 2, 2,
     [](Values v) { return is_listed(lowercase(to_string(v[0])), lowercase(to_string(v[1]))); }},
});

}  // namespace

Value apply_operator(std::string_view sign, Values operands) {
  const Value& first = operands.front();
  if (sign == "=?=" || sign == "=!=") {
    return {(first == operands.back()) == (sign == "=?=")};
  }
  if (const std::optional<Value> special = propagated(operands)) {
    return *special;
  }
  if (sign == "!") {
    return first.truth() ? Value{!*first.truth()} : error_value();
  }
  if (operands.size() == 1) {
    return first.is<bool>() ? error_value() : apply_binary(sign, {int64_t{0}}, first);
  }
  return apply_binary(sign, first, operands.back());
}

std::optional<Value> apply_function(std::string_view name, Values arguments) {
  const auto fits = [&](const Function& one) {
    return one.name == name && arguments.size() >= one.least_arguments &&
           arguments.size() <= one.most_arguments;
  };
  if (const auto* found = std::ranges::find_if(kTotalFunctions, fits);
      found != kTotalFunctions.end()) {
    return found->apply(arguments);
  }
  const auto* found = std::ranges::find_if(kFunctions, fits);
  if (found == kFunctions.end()) {
    return std::nullopt;
  }
  const std::optional<Value> special = propagated(arguments);
  return special ? *special : found->apply(arguments);
}

std::vector<std::string> items_of(std::string_view list) {
  const std::string blanks = replace_all(list, ",", " ");
  const std::vector<std::string_view> items = words_of(blanks);
  return {items.begin(), items.end()};
}

std::string substring(std::string_view text, int64_t start, std::optional<int64_t> length) {
  const auto place = [&](int64_t at) {
    const auto size = static_cast<int64_t>(text.size());
    return static_cast<size_t>(std::clamp<int64_t>(at < 0 ? size + at : at, 0, size));
  };
  text.remove_prefix(place(start));
  return std::string(length ? text.substr(0, place(*length)) : text);
}

}  // namespace drover::frontend::condor
