// The part of NodeRecord that gives the terms of a constraint their meaning.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/node_record.hpp"

namespace drover {
namespace {

/// A domain counts only if both the name and the pattern have one.
bool is_called(const NodeRecord& node, std::string_view pattern) {
  const auto [name, domain] = cut(node.name, '.');
  const auto [wanted, wanted_domain] = cut(pattern, '.');
  return fits_pattern(node.name, pattern) ||
         (domain.has_value() != wanted_domain.has_value() && fits_pattern(name, wanted) &&
          wanted.find_first_not_of('*') != std::string_view::npos);
}

bool has_word(const NodeRecord& node, std::string_view word) {
  const NodeFacts& facts = node.facts;
  // A node's name matches with or without a domain after it.
  return (word.starts_with(node.name) &&
          (word.size() == node.name.size() || word[node.name.size()] == '.')) ||
         word == facts.system || word == facts.architecture || word == kScavenge ||
         (facts.is_desktop && word == "desktop") || std::ranges::count(facts.properties, word) > 0;
}

bool has_property_like(const NodeRecord& node, std::string_view pattern) {
  return std::ranges::any_of(node.facts.properties,
                             [&](const std::string& one) { return fits_pattern(one, pattern); });
}

bool compares(double own, Comparison comparison, std::optional<double> wanted) {
  switch (comparison) {
    case Comparison::equal:
      return wanted == own;
    case Comparison::unequal:
      return wanted != own;
    case Comparison::less:
      return wanted && own < *wanted;
    case Comparison::at_most:
      return wanted && own <= *wanted;
    case Comparison::at_least:
      return wanted && own >= *wanted;
    case Comparison::greater:
      return wanted && own > *wanted;
  }
  DROVER_UNREACHABLE();
}

bool compares(std::string_view own, Comparison comparison, std::string_view wanted) {
  const std::optional<double> number = parse_quantity(own);
  return (number && compares(*number, comparison, parse_quantity(wanted))) ||
         (comparison == Comparison::equal && !own.empty() && fits_pattern(own, wanted));
}

std::optional<uint64_t> total_of(const NodeRecord& node, std::string_view key) {
  if (const uint64_t amount = node.capacity.others.of(key);
      amount > 0 || key == kGpus || key.starts_with(kGpuTypePrefix)) {
    return amount;
  }
  for (const auto& [name, total] : {std::pair(kCores, uint64_t{node.capacity.cores}),
                                    {kMemory, node.capacity.memory.count},
                                    {kDisk, node.facts.disk.count},
                                    {"sockets", node.facts.sockets},
                                    {"agent_revision", node.facts.revision}}) {
    if (key == name) {
      return total;
    }
  }
  return std::nullopt;
}

const std::string* fact_of(const NodeFacts& facts, std::string_view key) {
  for (const auto& [name, fact] : {std::pair("os", &facts.system),
                                   {"arch", &facts.architecture},
                                   {"os_id", &facts.distribution},
                                   {"os_version", &facts.distribution_version}}) {
    if (key == name) {
      return fact;
    }
  }
  return nullptr;
}

bool has_gpu_like(const NodeRecord& node, std::string_view pattern) {
  return std::ranges::any_of(node.capacity.others.amounts, [&](const Amount& amount) {
    return amount.resource.starts_with(kGpuTypePrefix) &&
           fits_pattern(std::string_view(amount.resource).substr(kGpuTypePrefix.size()), pattern);
  });
}

/// Compares with the properties that are written NAME=VALUE. A plain NAME has the value "true".
bool has_setting(const NodeRecord& node, std::string_view key, Comparison comparison,
                 std::string_view wanted) {
  bool has_key = false;
  for (const std::string& property : node.facts.properties) {
    if (const auto [name, value] = cut(property, '='); fits_pattern(name, key)) {
      if (compares(value.value_or("true"), comparison, wanted)) {
        return true;
      }
      has_key = true;
    }
  }
  if (has_key || comparison != Comparison::equal) {
    return false;
  }
  // Other schedulers give names to what a site may have listed here as a plain property, or as a
  // type of GPU. "NAME=*" asks only whether the node has the name.
  return wanted == "*" ? key == "gpu_type" && has_gpu_like(node, wanted)
                       : has_property_like(node, wanted) || has_gpu_like(node, wanted);
}

bool meets(const NodeRecord& node, const ConstraintTerm& term) {
  const auto& [name, comparison, value] = term;
  if (!comparison) {
    return is_pattern(name) ? is_called(node, name) || has_property_like(node, name)
                            : has_word(node, name);
  }
  if (comparison == Comparison::unequal) {
    return !meets(node, {name, Comparison::equal, value});
  }
  const std::string key = lowercase(name);
  if (key == "host") {
    return comparison == Comparison::equal && is_called(node, value);
  }
  if (const std::optional<uint64_t> total = total_of(node, key)) {
    return value == "*" ? *total > 0
                        : compares(static_cast<double>(*total), *comparison, parse_quantity(value));
  }
  const std::string* fact = fact_of(node.facts, key);
  return fact == nullptr ? has_setting(node, key, *comparison, value)
                         : compares(*fact, *comparison, value);
}

}  // namespace

bool NodeRecord::is(std::string_view constraint) const {
  return holds(constraint, [this](const ConstraintTerm& term) { return meets(*this, term); });
}

}  // namespace drover
