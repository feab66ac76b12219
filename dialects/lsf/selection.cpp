#include "dialects/lsf/selection.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

/// The pattern that every node matches.
constexpr std::string_view kAnyNode = "*";

/// Drover gives a job cores and memory of its own, so a node's load decides nothing.
constexpr std::string_view kLoadIndices =
    "r15s r1m r15m ut pg io ls it swp swap maxswp status cpuf slots maxslots ndisks rexpri";

/// LSF's names for a node's totals, and Drover's.
constexpr auto kTotals = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"mem", "memory"},
    {"maxmem", "memory"},
    {"tmp", "disk"},
    {"maxtmp", "disk"},
    {"ncpus", "cores"},
    {"nprocs", "sockets"},
    {"ngpus", "gpus"},
    {"ngpus_physical", "gpus"},
});

struct Comparison {
  std::string_view name;
  std::string relation;  ///< It is empty if the term is only a name.
  std::string_view value;
};

Comparison comparison_of(std::string_view term) {
  const size_t start = std::min(term.find_first_of("<>=!"), term.size());
  const size_t end = std::min(term.find_first_not_of("<>=!", start), term.size());
  return {trim(term.substr(0, start)), replace_all(term.substr(start, end - start), "==", "="),
          unquoted(term.substr(end))};
}

/// The constraint that a resource has this text for its value.
std::string text_constraint(std::string_view name, std::string_view value) {
  const std::string lower = lowercase(value);
  if (name == "hname") {
    return host_term(value);
  }
  if (is_one_of(name, "type model") && is_one_of(lower, "any local")) {
    return std::string(kAnyNode);
  }
  if (name == "type" && is_one_of(lower, "x86_64 linux64 linux86")) {
    return "arch=x86_64";
  }
  return fmt::format("{}={}", name, value);
}

Result<std::string> constraint_of(std::string_view term, const Submitter& submitter,
                                  Selection& selection) {
  const auto [name, relation, value] = comparison_of(term);
  if (is_one_of(name, kLoadIndices)) {
    selection.ignored.emplace_back(term);
    return std::string(kAnyNode);
  }
  if (relation.empty()) {
    return std::string(name);
  }
  if (name.empty() || value.empty() || !is_one_of(relation, "< <= = != >= >")) {
    return fail(Fault::invalid, "{} is not a comparison; write it like mem>4000", quote(term));
  }
  if (const auto* total = std::ranges::find(kTotals, name, &decltype(kTotals)::value_type::first);
      total != kTotals.end()) {
    DROVER_TRY(const Bytes amount, is_one_of(total->second, "memory disk")
                                       ? parse_amount(value, submitter)
                                       : parse_size(value));
    return fmt::format("{}{}{}", total->second, relation, amount.count);
  }
  if (name != "hname" && relation.find_first_of("<>") != std::string::npos && parse_size(value)) {
    return fmt::format("{}{}{}", name, relation, value);
  }
  // A node whose text is equal is one of those for which <= or >= holds.
  if (relation == "<" || relation == ">") {
    return unsupported(fmt::format("the order of texts, as in {},", quote(term)));
  }
  return (relation == "!=" ? "!" : "") + text_constraint(name, value);
}

/// Unless a site asks for strict syntax, LSF takes a blank between two terms for &&.
std::string with_blanks_as_and(std::string_view text) {
  constexpr std::string_view kSigns = "&|,<>=!()";
  std::string result;
  for (const std::string_view word : words_of(text)) {
    // Only a comparison counts, so that the unit in "mem > 4 GB" stays with its number.
    const bool starts_term = kSigns.find(word.front()) == std::string_view::npos &&
                             word.find_first_of("<>=") != std::string_view::npos;
    const bool follows_term =
        !result.empty() && kSigns.find(result.back()) == std::string_view::npos;
    result += fmt::format("{}{}", starts_term && follows_term ? "&" : " ", word);
  }
  return result;
}

/// Rewrites "defined(name)" as "name", and the operators as single characters.
std::string simplified(std::string_view text) {
  const std::string plain =
      replace_all(replace_all(replace_all(text, "&&", "&"), "||", "|"), ",", "&");
  return replace_all(plain, "defined(", "(");
}

/// Translates each term of an expression that has alternatives or parentheses.
Result<std::string> whole_constraint(std::string_view rest, const Submitter& submitter,
                                     Selection& selection) {
  std::string result;
  for (rest = trim(rest); !rest.empty(); rest = trim(rest)) {
    const size_t length =
        rest.starts_with('!') ? 0 : std::min(rest.find_first_of("&|()"), rest.size());
    if (length == 0) {
      result += rest.front();
    } else {
      DROVER_TRY(const std::string term,
                 constraint_of(trim(rest.substr(0, length)), submitter, selection));
      result += term;
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

/// Splits an expression into the parts that must all hold.
std::vector<std::string_view> conjuncts_of(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
    if (depth == 0 && text[i] == '|') {
      return {text};
    }
    if (depth == 0 && text[i] == '&') {
      parts.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

}  // namespace

Result<Selection> parse_selection(std::string_view text, const Submitter& submitter) {
  Selection selection;
  const std::string plain = simplified(with_blanks_as_and(text));
  for (std::string_view part : conjuncts_of(plain)) {
    part = trim(part);
    if (part.starts_with('(') && part.find_first_of("()&|", 1) == part.size() - 1) {
      part = part.substr(1, part.size() - 2);
    }
    const Comparison alone = comparison_of(part);
    if (alone.name == "mem" && alone.relation.starts_with('>') &&
        part.find_first_of("&|") == std::string_view::npos) {
      DROVER_TRY(selection.free_memory, parse_amount(alone.value, submitter));
      continue;
    }
    DROVER_TRY(std::string constraint, whole_constraint(part, submitter, selection));
    if (!constraint.empty() && constraint != kAnyNode) {
      selection.constraints.push_back(std::move(constraint));
    }
  }
  return selection;
}

}  // namespace drover::frontend::lsf
