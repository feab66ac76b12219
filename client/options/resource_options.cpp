#include "client/options/resource_options.hpp"

#include <algorithm>
#include <cctype>

#include "client/options/option_values.hpp"
#include "client/text/check_choice.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/node_record.hpp"

namespace drover::frontend {
namespace {

Result<Bytes> memory_size(const std::string& text) {
  DROVER_TRY(const Bytes size, parse_size(text));
  if (size.count != 0 && size < mebibytes(1) && parse_integer<uint64_t>(trim(text))) {
    return fail(Fault::invalid, "{0} would be bytes; add a unit, as in {0}M", trim(text));
  }
  return size;
}

/// Reads "name=4", "name=100G", or a bare name, which asks for one.
Result<Amount> named_amount(const std::string& text) {
  const auto [written, value] = cut(text, '=');
  const std::string name = lowercase(trim(written));
  DROVER_CHECK(validate_plain_name(name));
  if (name == kCores || name == kMemory || name == kGpus) {
    return fail(Fault::invalid, "{} has an option of its own: --cores, --mem or --gpus", name);
  }
  DROVER_TRY(const Bytes amount, parse_size(value.value_or("1")));
  return Amount{name, amount.count};
}

/// Whether the request is for cores on any nodes, as with "procs=4" or "-n 4". Such a request has
/// no number of nodes, so an amount "on each node" has no meaning for it.
bool asks_for_cores_anywhere(const ResourceRequest& request) {
  return request.chunks.size() == 1 && request.chunks.front().may_share_node && !request.may_pack;
}

/// Turns a request for cores anywhere into one for this many nodes. Each node gets an equal part of
/// the cores, and of the memory and other resources that go with them.
void merge_onto_nodes(ResourceRequest& request, uint32_t nodes) {
  Chunk& chunk = request.chunks.front();
  const uint64_t pieces = (uint64_t{chunk.count} + nodes - 1) / nodes;
  for (Amount& amount : chunk.amounts) {
    amount.value = std::min(amount.value, (limits::kAmount / pieces) + 1) * pieces;
  }
  if (chunk.slots) {
    chunk.slots = std::min<uint64_t>(*chunk.slots * pieces, limits::kCores);
  }
  chunk.count = nodes;
  chunk.may_share_node = false;
}

void set_on_each_node(Draft& draft, std::string_view resource, uint64_t value) {
  ResourceRequest& request = draft.spec.resources;
  if (asks_for_cores_anywhere(request) && resource != kCores) {
    request.set_total(resource, value);
    return;
  }
  if (asks_for_cores_anywhere(request)) {
    merge_onto_nodes(request, 1);
  }
  for (Chunk& chunk : request.chunks) {
    // A node cannot have more tasks than cores, and a job that had one task for each core keeps
    // that.
    if (resource == kCores &&
        (chunk.slots > value ||
         (chunk.slots > 1 &&
          std::ranges::count(chunk.amounts, Amount{std::string(kCores), *chunk.slots}) > 0))) {
      chunk.slots = value;
    }
  }
  request.set_per_node(resource, value);
}

}  // namespace

Result<> set_cores(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_TRY(const uint32_t cores, whole_number(text, 1U, limits::kCores));
  set_on_each_node(draft, kCores, cores);
  return {};
}

Result<> set_memory(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_TRY(const Bytes size, memory_size(text));
  set_on_each_node(draft, kMemory, size.count);
  return {};
}

Result<> set_site_resource(Draft& draft, const std::string& text, const Submitter& submitter) {
  // A value that is a word, as in gpu_type=a100, says what kind of node the job needs.
  if (const auto value = cut(text, '=').second;
      value && !trim(*value).empty() &&
      std::isalpha(static_cast<unsigned char>(trim(*value).front())) != 0) {
    return add_properties(draft, text, submitter);
  }
  DROVER_TRY(const Amount amount, named_amount(text));
  set_on_each_node(draft, amount.resource, amount.value);
  return {};
}

Result<> set_licence(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_TRY(const Amount amount, named_amount(text));
  auto& licences = draft.spec.resources.licences;
  std::erase_if(licences, [&](const Amount& old) { return old.resource == amount.resource; });
  licences.push_back(amount);
  return {};
}

Result<> set_gpus(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_TRY(const Amount gpus, parse_gpus(text));
  set_on_each_node(draft, gpus.resource, gpus.value);
  return {};
}

Result<> set_nodes(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  std::vector<Chunk>& chunks = draft.spec.resources.as_chunks();
  if (chunks.size() > 1) {
    return fail(Fault::conflict,
                "the script asks for nodes of several kinds; change its own request");
  }
  DROVER_TRY(const uint32_t nodes, whole_number(text, 1U, limits::kNodesPerJob));
  if (asks_for_cores_anywhere(draft.spec.resources)) {
    merge_onto_nodes(draft.spec.resources, nodes);
  }
  chunks.front().count = nodes;
  chunks.front().may_share_node = false;
  return {};
}

Result<> add_properties(Draft& draft, const std::string& list, const Submitter& /*submitter*/) {
  for (const std::string_view property : split(list, ',')) {
    DROVER_CHECK(validate_property(trim(property)));
    for (Chunk& chunk : draft.spec.resources.as_chunks()) {
      chunk.properties.emplace_back(trim(property));
    }
  }
  return {};
}

Result<> add_constraint(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  // Blanks may stand beside signs. Between two words they stay, and are refused.
  std::string constraint;
  for (const std::string_view word : words_of(text)) {
    constexpr std::string_view kSigns = "|&!()[]<>=";
    const bool needs_blank = !constraint.empty() &&
                             kSigns.find(constraint.back()) == std::string_view::npos &&
                             kSigns.find(word.front()) == std::string_view::npos;
    constraint.append(needs_blank ? " " : "").append(word);
  }
  DROVER_CHECK(validate_constraint(constraint));
  draft.spec.resources.add_property(constraint);
  return {};
}

Result<> set_disk(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  DROVER_TRY(const Bytes size, memory_size(text));
  for (Chunk& chunk : draft.spec.resources.chunks) {
    std::erase_if(chunk.properties, [&](const std::string& one) {
      const auto [name, least] = cut(one, '=');
      return name == fmt::format("{}>", kDisk) && least && parse_quantity(*least);
    });
  }
  draft.spec.resources.add_property(disk_constraint(size));
  return {};
}

Result<> set_system(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  const std::string system = lowercase(trim(text));
  DROVER_CHECK(check_choice(system, "linux windows"));
  for (Chunk& chunk : draft.spec.resources.chunks) {
    std::erase_if(chunk.properties,
                  [](const std::string& one) { return is_one_of(one, "linux windows"); });
  }
  draft.spec.resources.add_property(system);
  return {};
}

Result<> set_scavenging(Draft& draft, const std::string& flag, const Submitter& /*submitter*/) {
  for (Chunk& chunk : draft.spec.resources.chunks) {
    std::erase(chunk.properties, kScavenge);
  }
  if (flag == "true") {
    draft.spec.resources.add_property(kScavenge);
  }
  return {};
}

}  // namespace drover::frontend
