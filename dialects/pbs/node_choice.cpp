#include "dialects/pbs/node_choice.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/host_ranges.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kLocalDisks = "jobfs scratch_local scratch_ssd";
constexpr std::string_view kNodeTraits =
    "arch os opsys host vnode feature mpplabels partition excludenodes nodeset";

/// Reads hosts that plus signs, colons or commas separate, with ranges such as n[1-4].
Result<std::vector<std::string>> hosts_in(std::string_view text) {
  DROVER_TRY(std::vector<std::string> hosts,
             expand_hosts(replace_all(replace_all(text, "+", ","), ":", ",")));
  if (hosts.empty()) {
    return fail(Fault::invalid, "it names no host; write it like n1+n2");
  }
  for (const std::string& host : hosts) {
    DROVER_CHECK(validate_plain_name(host));
  }
  return hosts;
}

/// Reads Maui's nodeset=, as in "ONEOF:FEATURE:fast:slow".
Result<std::string> node_set(std::string_view text) {
  const auto [choice, rest] = cut(text, ':');
  const auto [kind, list] = cut(rest.value_or(""), ':');
  if (!is_one_of(lowercase(choice), "oneof firstof anyof") || lowercase(kind) != "feature" ||
      !list) {
    return fail(Fault::unsupported,
                "a node set must list its features; write it like ONEOF:FEATURE:fast:slow");
  }
  const std::string any = replace_all(replace_all(*list, ":", "|"), ",", "|");
  return lowercase(choice) == "anyof" || any == *list ? any : "[" + any + "]";
}

/// The constraint for a resource that the site has defined, whose value is a boolean or a word.
std::string site_constraint(const std::string& name, std::string_view value) {
  if (is_one_of(lowercase(value), "true false")) {
    return lowercase(value) == "true" ? name : "!" + name;
  }
  return value.starts_with('^') ? fmt::format("!({}={})", name, value.substr(1))
                                : fmt::format("{}={}", name, value);
}

Result<std::vector<std::string>> constraints_for(const std::string& name, std::string_view value) {
  std::vector<std::string> all;
  if (is_one_of(name, kLocalDisks)) {
    DROVER_TRY(const Bytes size, parse_size(value));
    all.push_back(disk_constraint(size));
  } else if (name == "nodeset") {
    DROVER_TRY(all.emplace_back(), node_set(value));
  } else if (is_one_of(name, "host vnode excludenodes")) {
    DROVER_TRY(const std::vector<std::string> hosts, hosts_in(value));
    all.push_back(name == "excludenodes" ? "!" + join(hosts, "&!") : join(hosts, "|"));
  } else if (name == "partition") {
    if (!is_one_of(lowercase(value), "all default")) {
      all.push_back(replace_all(replace_all(value, ":", "|"), ",", "|"));
    }
  } else if (is_one_of(name, kNodeTraits)) {
    const std::string list = replace_all(value, ",", ":");
    for (const std::string_view one : split(list, ':')) {
      all.push_back(is_one_of(name, "arch os opsys") ? lowercase(one) : std::string(one));
    }
  } else if (lowercase(value) != "any") {
    all.push_back(site_constraint(name, value));
  }
  return all;
}

/// Splits one piece off the chunks for each of the hosts, and ties it to that host. It returns
/// those pieces, and leaves the others in `chunks`.
std::vector<Chunk> tie_to_hosts(std::vector<Chunk>& chunks, const std::vector<std::string>& hosts) {
  std::vector<Chunk> tied;
  auto source = chunks.begin();
  for (const std::string& host : hosts) {
    Chunk& piece = tied.emplace_back(*source);
    piece.count = 1;
    piece.properties.push_back(host);
    source += --source->count == 0 ? 1 : 0;
  }
  chunks.erase(chunks.begin(), source);
  return tied;
}

}  // namespace

bool chooses_nodes(const std::string& name, std::string_view value) {
  if (is_one_of(name, kLocalDisks) || is_one_of(name, kNodeTraits)) {
    return true;
  }
  // A kind's name may look like an amount, as in gpu_model=2080 or interconnect=10g.
  const bool names_a_kind = name.ends_with("type") || name.ends_with("model") ||
                            name.ends_with("version") || name.starts_with("node_type") ||
                            is_one_of(name, "phase interconnect");
  const bool is_word = validate_plain_name(value.substr(value.starts_with('^') ? 1 : 0)) &&
                       (names_a_kind || !parse_size(value));
  return is_word && validate_plain_name(name) && name != kCores && name != kMemory;
}

Result<> add_requirement(Chunk& chunk, const std::string& name, std::string_view value) {
  DROVER_TRY(std::vector<std::string> constraints, constraints_for(name, value));
  for (std::string& constraint : constraints) {
    DROVER_CHECK(validate_constraint(constraint));
    chunk.properties.push_back(std::move(constraint));
  }
  return {};
}

Result<> apply_host_list(ResourceRequest& request, std::string_view text, Warnings& warnings) {
  const bool takes_some = text.starts_with('^') || text.ends_with('^');
  const bool takes_more = text.starts_with('*') || text.ends_with('*');
  DROVER_TRY(const std::vector<std::string> hosts,
             hosts_in(replace_all(replace_all(text, "^", ""), "*", "")));
  const bool has_shape = request.total(kCores).has_value();
  std::vector<Chunk>& chunks = request.as_chunks();
  if (!has_shape && !takes_some && !takes_more && chunks.size() == 1) {
    chunks.front().count = static_cast<uint32_t>(hosts.size());
    chunks.front().amounts.push_back({std::string(kCores), 1});
  }
  const uint64_t pieces = request.nodes().value_or(1);
  if (takes_some || pieces < hosts.size()) {
    if (!takes_some && !takes_more) {
      warnings.push_back(fmt::format("the job gets only {} of these {} hosts; add ^ to say so",
                                     pieces, hosts.size()));
    }
    request.add_property(join(hosts, "|"));
    return {};
  }
  if (pieces == hosts.size()) {
    std::ranges::for_each(chunks, [](Chunk& chunk) { chunk.may_share_node = false; });
    request.may_pack = false;
    request.add_property(join(hosts, "|"));
    return {};
  }
  if (!takes_more) {
    std::ranges::for_each(chunks, [](Chunk& chunk) { chunk.may_share_node = true; });
  }
  const std::vector<Chunk> tied = tie_to_hosts(chunks, hosts);
  if (!takes_more) {
    request.add_property(join(hosts, "|"));
  }
  chunks.insert(chunks.begin(), tied.begin(), tied.end());
  return {};
}

}  // namespace drover::frontend::pbs
