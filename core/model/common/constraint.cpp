#include "core/model/common/constraint.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Longer signs come before those that they begin with.
constexpr auto kComparisonSigns =
    std::to_array<std::pair<std::string_view, Comparison>>({{"!=", Comparison::unequal},
                                                            {"<=", Comparison::at_most},
                                                            {">=", Comparison::at_least},
                                                            {"=", Comparison::equal},
                                                            {"<", Comparison::less},
                                                            {">", Comparison::greater}});

/// Evaluates a constraint as it reads it, so that judging a node allocates nothing.
class ConstraintReader {
 public:
  using Judge = std::function<bool(const ConstraintTerm&)>;

  ConstraintReader(std::string_view text, const Judge& judge) : rest_(text), judge_(&judge) {}

  bool read() {
    const bool is_bracketed = take("[");
    const bool result = any(0);
    expect((!is_bracketed || take("]")) && rest_.empty());
    return result && !mistake_;
  }

  /// The text from the first mistake on, if there is one.
  [[nodiscard]] std::optional<std::string_view> mistake() const { return mistake_; }

 private:
  bool take(std::string_view sign) {
    const bool is_next = rest_.starts_with(sign);
    rest_.remove_prefix(is_next ? sign.size() : 0);
    return is_next;
  }

  bool expect(bool is_right) {
    if (!is_right && !mistake_) {
      mistake_ = std::exchange(rest_, {});
    }
    return is_right;
  }

  bool any(size_t depth) {
    bool result = all(depth);
    while (take("|")) {
      result = all(depth) || result;
    }
    return result;
  }

  bool all(size_t depth) {
    bool result = factor(depth);
    while (take("&")) {
      result = factor(depth) && result;
    }
    return result;
  }

  bool factor(size_t depth) {
    if (!expect(depth <= limits::kConstraintDepth)) {
      return false;
    }
    if (take("!")) {
      return !factor(depth + 1);
    }
    if (!take("(")) {
      return term();
    }
    const bool result = any(depth + 1);
    return expect(take(")")) && result;
  }

  bool term() {
    ConstraintTerm term{word()};
    const auto* sign =
        std::ranges::find_if(kComparisonSigns, [&](const auto& one) { return take(one.first); });
    if (sign != kComparisonSigns.end()) {
      term.comparison = sign->second;
      term.value = word();
    }
    return !mistake_ && (*judge_)(term);
  }

  std::string_view word() {
    const auto ends_word = [](char c) {
      return static_cast<unsigned char>(c) <= ' ' ||
             std::string_view("|&()!<>=[],").find(c) != std::string_view::npos;
    };
    size_t size = 0;
    while (size < rest_.size()) {
      if (size > 0 && rest_[size] == '[') {
        const size_t close = rest_.find_first_of("]|&()", size);
        if (close == std::string_view::npos || rest_[close] != ']') {
          break;
        }
        size = close;
      } else if (ends_word(rest_[size])) {
        break;
      }
      ++size;
    }
    if (!expect(size > 0 && size <= limits::kName.count)) {
      return {};
    }
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  const Judge* judge_;
  std::optional<std::string_view> mistake_;
};

int folded(char c) { return std::tolower(static_cast<unsigned char>(c)); }

/// Whether the character is in a set such as "a-c7", or is not in one such as "!a-c".
bool is_in_set(char c, std::string_view set) {
  const bool is_negated = set.starts_with('!') || set.starts_with('^');
  set.remove_prefix(is_negated ? 1 : 0);
  bool is_in = false;
  while (!set.empty()) {
    const size_t last = set.size() > 2 && set[1] == '-' ? 2 : 0;
    is_in = is_in || (folded(set[0]) <= folded(c) && folded(c) <= folded(set[last]));
    set.remove_prefix(last + 1);
  }
  return is_in != is_negated;
}

/// Returns the length of the pattern's first item if the character fits that, and otherwise 0.
size_t match_first_item(char c, std::string_view pattern) {
  if (const size_t close = pattern.starts_with('[') ? pattern.find(']') : std::string_view::npos;
      close != std::string_view::npos) {
    return is_in_set(c, pattern.substr(1, close - 1)) ? close + 1 : 0;
  }
  return !pattern.empty() && (pattern[0] == '?' || folded(pattern[0]) == folded(c)) ? 1 : 0;
}

}  // namespace

bool holds(std::string_view constraint, const std::function<bool(const ConstraintTerm&)>& judge) {
  return ConstraintReader(constraint, judge).read();
}

Result<> validate_constraint(std::string_view constraint) {
  std::optional<std::string_view> bad_number;
  const ConstraintReader::Judge check = [&](const ConstraintTerm& term) {
    if (term.comparison > Comparison::unequal && !parse_quantity(term.value)) {
      bad_number = term.value;
    }
    return true;
  };
  ConstraintReader reader(constraint, check);
  reader.read();
  if (const auto mistake = reader.mistake(); mistake || printable(constraint) != constraint) {
    return fail(Fault::invalid,
                "the constraint {} cannot be read{}; write it like fast, a|b, (a|b)&!c or "
                "memory>=64G, with no blanks",
                quote(constraint), mistake && !mistake->empty() ? " at " + quote(*mistake) : "");
  }
  if (bad_number) {
    return fail(Fault::invalid, "{} in the constraint {} is not a number; write it like 4 or 64G",
                quote(*bad_number), quote(constraint));
  }
  if (is_shared_choice(constraint) &&
      alternatives_of(constraint).size() > limits::kSharedAlternatives) {
    return fail(Fault::over_limit, "a constraint in brackets may have at most {} alternatives",
                limits::kSharedAlternatives);
  }
  return {};
}

Result<> validate_property(std::string_view property) {
  const auto [name, value] = cut(property, '=');
  DROVER_CHECK(validate_plain_name(name));
  return value ? validate_plain_name(*value) : Result<>{};
}

std::vector<std::string_view> alternatives_of(std::string_view shared_choice) {
  std::vector<std::string_view> alternatives;
  size_t start = 1;
  int depth = 0;
  for (size_t at = start; at < shared_choice.size(); ++at) {
    const char c = shared_choice[at];
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if ((c == '|' && depth == 0) || at + 1 == shared_choice.size()) {
      alternatives.push_back(shared_choice.substr(start, at - start));
      start = at + 1;
    }
  }
  return alternatives;
}

std::string disk_constraint(Bytes size) {
  const std::string brief = format_size(size);
  return fmt::format("{}>={}", kDisk,
                     parse_size(brief) == size ? brief : std::to_string(size.count));
}

std::optional<double> parse_quantity(std::string_view text) {
  if (!starts_with_digit(text.substr(text.starts_with('-') ? 1 : 0))) {
    return std::nullopt;
  }
  double number = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      error == std::errc{} && end == text.end()) {
    return number;
  }
  const Result<Bytes> size = parse_size(text);
  return size ? std::optional(static_cast<double>(size->count)) : std::nullopt;
}

bool is_pattern(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

namespace {

/// Whether the digits are among numbers such as "001-128,200". As in a list of hosts, the first
/// number of a range says how many digits each has at least.
bool is_in_ranges(std::string_view digits, std::string_view ranges) {
  const auto number = parse_integer<uint32_t>(digits);
  return number && std::ranges::any_of(split(ranges, ','), [&](std::string_view range) {
           const auto [from, to] = cut(range, '-');
           return parse_integer<uint32_t>(from) <= number &&
                  number <= parse_integer<uint32_t>(to.value_or(from)) &&
                  digits == fmt::format("{:0{}}", *number, from.size());
         });
}

bool fits_glob(std::string_view text, std::string_view pattern) {
  // Only the latest star ever needs to take more of the text, which keeps the cost quadratic.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = {text, pattern};
    } else if (const size_t item = match_first_item(text.front(), pattern); item > 0) {
      text.remove_prefix(1);
      pattern.remove_prefix(item);
    } else if (after_star) {
      after_star->first.remove_prefix(1);
      text = after_star->first;
      pattern = after_star->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace

bool fits_pattern(std::string_view text, std::string_view pattern) {
  constexpr std::string_view kDigits = "0123456789";
  const auto [before, opened] = cut(pattern, '[');
  const auto [inside, after] = cut(opened.value_or(""), ']');
  if (!after || inside.size() < 2 ||
      inside.find_first_not_of("0123456789,-") != std::string::npos ||
      (inside.size() == 3 && inside[1] == '-')) {
    return fits_glob(text, pattern);
  }
  // A range takes all the digits up to the next other character, so it cannot be tried many times.
  for (size_t start = text.find_first_of(kDigits); start < text.size(); ++start) {
    const size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
    if (is_in_ranges(text.substr(start, end - start), inside) &&
        fits_glob(text.substr(0, start), before)) {
      return fits_pattern(text.substr(end), *after);
    }
  }
  return false;
}

}  // namespace drover
