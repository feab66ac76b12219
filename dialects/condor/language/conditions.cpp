#include "dialects/condor/language/conditions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "dialects/condor/classad/evaluation.hpp"
#include "dialects/condor/classad/functions.hpp"

namespace drover::frontend::condor {
namespace {

/// The release of HTCondor that Drover is compared with.
constexpr std::array<int64_t, 3> kVersion = {23, 9, 6};

/// Judges text such as ">= 8.1". Only as many parts count as it has.
std::optional<bool> compare_version(std::string_view text) {
  const std::string_view sign = text.substr(0, text.find_first_not_of("<>=!"));
  const std::vector<std::string_view> parts = split(trim(text.substr(sign.size())), '.');
  std::array<Value, 2> sides;
  for (size_t at = 0; at < std::min(parts.size(), kVersion.size()) && sides[0] == sides[1]; ++at) {
    const auto number = parse_integer<int64_t>(parts[at]);
    sides = {Value{kVersion.at(at)}, number ? Value{*number} : Value{}};
  }
  return is_one_of(sign, "== != < <= > >=") ? apply_operator(sign, sides).truth() : std::nullopt;
}

std::optional<bool> truth_of(std::string_view text, const Expander& expander) {
  if (text.starts_with("defined")) {
    const std::string_view name = trim(text.substr(std::size("defined") - 1));
    return is_macro_name(name) && !starts_with_digit(name)
               ? !expander.find(name).value_or("").empty()
               : !name.empty();
  }
  if (text.starts_with("version")) {
    return compare_version(trim(text.substr(std::size("version") - 1)));
  }
  if (text.empty() || is_one_of(text, "yes no")) {
    return text == "yes";
  }
  return evaluate_constant(text).value_or(Value{}).truth();
}

Result<bool> judge(std::string_view condition, Expander& expander) {
  const bool is_negated = condition.starts_with('!');
  DROVER_TRY(const std::string text, expander.expand(condition.substr(is_negated ? 1 : 0)));
  const std::optional<bool> truth = truth_of(lowercase(trim(text)), expander);
  if (!truth) {
    DROVER_CHECK(check_known(text));
    return fail(Fault::invalid,
                "{} is no condition; write it like: defined NAME, version >= 9.0, or $(NAME)",
                quote(text));
  }
  return *truth != is_negated;
}

}  // namespace

Result<> Conditions::enter(std::string_view keyword, std::string_view condition,
                           Expander& expander) {
  if (keyword == "if") {
    open_.push_back(hold() ? Branch::awaited : Branch::passed);
  } else if (open_.empty()) {
    return fail(Fault::invalid, "this {} has no if before it", keyword);
  }
  if (is_one_of(keyword, "else endif") && !condition.empty() && !condition.starts_with('#')) {
    return fail(Fault::invalid, "nothing may follow {}; for another condition, use elif", keyword);
  }
  if (keyword == "endif") {
    open_.pop_back();
  } else if (open_.back() == Branch::awaited) {
    DROVER_TRY(const bool is_met, keyword == "else" ? true : judge(condition, expander));
    open_.back() = is_met ? Branch::taken : Branch::awaited;
  } else {
    open_.back() = Branch::passed;
  }
  return {};
}

}  // namespace drover::frontend::condor
