#include "dialects/condor/job/name_patterns.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

using Patterns = std::vector<std::string>;

constexpr size_t kMostPatterns = 256;
constexpr size_t kDeepestGroups = 8;

/// Lists the alternatives of a regular expression. The anchors ^ and $ stay in them.
class RegexReader {
 public:
  explicit RegexReader(std::string_view regex) : rest_(regex) {}

  std::optional<Patterns> whole() {
    auto patterns = alternatives(0);
    return rest_.empty() ? patterns : std::nullopt;
  }

 private:
  bool take(std::string_view text) {
    const bool is_next = rest_.starts_with(text);
    rest_.remove_prefix(is_next ? text.size() : 0);
    return is_next;
  }

  std::optional<Patterns> alternatives(size_t depth) {
    Patterns all;
    do {
      const std::optional<Patterns> more = sequence(depth);
      if (!more || all.size() > kMostPatterns) {
        return std::nullopt;
      }
      all.insert(all.end(), more->begin(), more->end());
    } while (take("|"));
    return all;
  }

  std::optional<Patterns> sequence(size_t depth) {
    Patterns starts = {""};
    while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') {
      const std::optional<Patterns> ends = repeated(depth);
      if (!ends || starts.size() * ends->size() > kMostPatterns ||
          starts.back().size() > limits::kName.count) {
        return std::nullopt;
      }
      for (const std::string& start : std::exchange(starts, {})) {
        for (const std::string& end : *ends) {
          starts.push_back(start + end);
        }
      }
    }
    return starts;
  }

  std::optional<Patterns> repeated(size_t depth) {
    std::optional<Patterns> patterns = atom(depth);
    if (patterns && take("?")) {
      patterns->emplace_back();
    }
    const bool may_be_absent = take("*");
    if (!patterns || (!may_be_absent && !take("+"))) {
      return patterns;
    }
    if (*patterns == Patterns{"?"}) {
      return Patterns{may_be_absent ? "*" : "?*"};
    }
    // Any text may follow the end of the expression, so repeats there add nothing.
    if (!rest_.empty() && (depth > 0 || rest_.front() != '|')) {
      return std::nullopt;
    }
    return may_be_absent ? Patterns{""} : patterns;
  }

  std::optional<Patterns> atom(size_t depth) {
    if (take("(?:") || take("(")) {
      auto inner = depth < kDeepestGroups ? alternatives(depth + 1) : std::nullopt;
      return take(")") ? inner : std::nullopt;
    }
    if (take("\\d")) {
      return Patterns{"[0-9]"};
    }
    const bool is_escaped = take("\\");
    const std::string_view item =
        rest_.substr(0, !is_escaped && rest_.starts_with('[') ? rest_.find(']') + 1 : 1);
    rest_.remove_prefix(item.size());
    if (item.empty() || (is_escaped ? std::isalnum(static_cast<unsigned char>(item[0])) != 0
                                    : item.find_first_of("*+?{\\") != std::string_view::npos)) {
      return std::nullopt;
    }
    if (!is_escaped && (item.size() > 1 || is_one_of(item, "^ $ ."))) {
      return Patterns{item == "." ? "?" : std::string(item)};
    }
    return Patterns{property_value(item)};
  }

  std::string_view rest_;
};

}  // namespace

std::string property_value(std::string_view text) {
  std::string value = text.empty() ? "_" : lowercase(text);
  std::ranges::replace_if(
      value, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return value;
}

Result<Patterns> patterns_of_regex(std::string_view regex) {
  std::optional<Patterns> patterns = RegexReader(regex).whole();
  if (!patterns) {
    return fail(
        Fault::unsupported,
        "the regular expression {} is not supported; use only text, ^ $ . .* [0-9] ? and (a|b)",
        quote(regex));
  }
  for (std::string& pattern : *patterns) {
    pattern = pattern.starts_with('^') ? pattern.substr(1) : fmt::format("*{}", pattern);
    pattern = pattern.ends_with('$') ? pattern.substr(0, pattern.size() - 1)
                                     : fmt::format("{}*", pattern);
  }
  return *patterns;
}

}  // namespace drover::frontend::condor
