#include "dialects/pbs/chunks.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/pbs/node_choice.hpp"

namespace drover::frontend::pbs {
namespace {

/// These belong to the job as a whole, so in a chunk they are a slip: a colon in place of a comma.
constexpr std::string_view kNotInChunks =
    "walltime cput pcput pmem pvmem file nodes procs select place";
constexpr std::string_view kGpuModes =
    "exclusive_thread exclusive exclusive_process default shared reseterr prohibited";

/// Collects the settings of one chunk, which nodes=, select= and -L write in much the same way.
class ChunkBuilder {
 public:
  explicit ChunkBuilder(Chunk start) : chunk_(std::move(start)) {}

  Result<> set_count(std::string_view text) {
    DROVER_TRY(chunk_.count, parse_count(text));
    return {};
  }

  void require(std::string_view property) { chunk_.properties.emplace_back(property); }

  Result<> set(const std::string& name, std::string_view value) {
    if (is_one_of(name, "ncpus ppn tpn")) {
      DROVER_TRY(cores_, parse_count(value));
    } else if (name == "mpiprocs") {
      DROVER_TRY(chunk_.slots, parse_count(value));
    } else if (name == "ompthreads") {
      // It is only checked here, since it sets nothing but variables.
      DROVER_CHECK(parse_count(value));
    } else if (name == "mem") {
      DROVER_TRY(memory_, parse_size(value));
    } else if (name == "vmem") {
      DROVER_TRY(virtual_memory_, parse_size(value));
    } else if (is_one_of(name, "ngpus gpus mics")) {
      DROVER_TRY(const uint32_t devices, parse_count(value, 0));
      chunk_.amounts.push_back({name == "mics" ? name : std::string(kGpus), devices});
    } else if (is_one_of(name, kNotInChunks)) {
      return fail(Fault::invalid, "{} cannot stand here; put a comma before it, not a colon",
                  quote(fmt::format("{}={}", name, value)));
    } else if (chooses_nodes(name, value)) {
      return add_requirement(chunk_, name, value);
    } else {
      DROVER_TRY(chunk_.amounts.emplace_back(), site_amount(name, value));
    }
    return {};
  }

  Chunk finish(Warnings& warnings) && {
    if (memory_ && virtual_memory_) {
      warnings.emplace_back("the virtual size has no effect; only real memory is limited");
    }
    if (const auto size = memory_ ? memory_ : virtual_memory_) {
      chunk_.amounts.push_back({std::string(kMemory), size->count});
    }
    // Such a chunk was written for a site whose default is a whole node.
    if (!cores_ && chunk_.slots > 1U) {
      warnings.push_back(
          fmt::format("{0} ranks will share one core; add ncpus={0} to the chunk", *chunk_.slots));
    }
    chunk_.amounts.push_back({std::string(kCores), cores_.value_or(1)});
    return std::move(chunk_);
  }

 private:
  Chunk chunk_;
  std::optional<uint32_t> cores_;
  std::optional<Bytes> memory_;
  std::optional<Bytes> virtual_memory_;
};

/// Reads chunks that are joined by plus signs. `read` gets each item of a chunk in turn.
template <class Read>
Result<std::vector<Chunk>> parse_chunks(std::string_view text, const Chunk& start,
                                        Warnings& warnings, Read read) {
  std::vector<Chunk> chunks;
  for (std::string_view part : split(text, '+')) {
    part.remove_suffix(part.ends_with(':') ? 1 : 0);
    ChunkBuilder chunk(start);
    bool is_first = true;
    for (const std::string_view item : split(part, ':')) {
      DROVER_CHECK(read(chunk, item, std::exchange(is_first, false)));
    }
    chunks.push_back(std::move(chunk).finish(warnings));
  }
  return chunks;
}

Result<> read_node_item(ChunkBuilder& chunk, std::string_view item, bool is_first) {
  const auto [name, value] = cut(item, '=');
  if (value) {
    return chunk.set(lowercase(name), *value);
  }
  if (is_first && parse_integer<uint64_t>(item)) {
    return chunk.set_count(item);
  }
  if (item.empty() || lowercase(item) == "ppn") {
    return fail(Fault::invalid, "{} cannot stand here; write it like nodes=1:ppn=4,mem=2gb",
                quote(item));
  }
  // The GPU modes are dropped, since a job always has its GPUs to itself.
  if (!is_one_of(lowercase(item), kGpuModes)) {
    chunk.require(item);
  }
  return {};
}

Result<> read_select_item(ChunkBuilder& chunk, std::string_view item, bool is_first) {
  const auto [name, value] = cut(item, '=');
  if (!value && !is_first) {
    return fail(Fault::invalid, "{} is not name=value; write it like select=2:ncpus=8:mem=4gb",
                quote(item));
  }
  return value ? chunk.set(lowercase(name), *value) : chunk.set_count(item);
}

Result<> read_task_item(ChunkBuilder& chunk, std::string_view item, bool is_first,
                        Warnings& warnings) {
  const auto [written, value] = cut(item, '=');
  const std::string name = lowercase(written);
  if (is_first) {
    return name == "tasks" && value
               ? chunk.set_count(*value)
               : fail(Fault::invalid, "it must start with the tasks, as in tasks=2:lprocs=4");
  }
  for (const auto& [own, usual] : {std::pair("lprocs", "ncpus"),
                                   {"memory", "mem"},
                                   {"swap", "vmem"},
                                   {"gpus", "gpus"},
                                   {"mics", "mics"},
                                   {"feature", "feature"},
                                   {"opsys", "opsys"},
                                   {"disk", "scratch_local"}}) {
    if (name == own) {
      return chunk.set(usual, value.value_or(""));
    }
  }
  if (name == "place" && is_one_of(lowercase(value.value_or("")), "core thread")) {
    return {};
  }
  if (is_one_of(name, "usecores usethreads allowthreads usefastcores")) {
    warnings.push_back(name + " has no effect; the node says what counts as a core");
    return {};
  }
  return is_one_of(name, kGpuModes) ? Result<>{} : unsupported(quote(item));
}

/// Merges all chunks into one, for place=pack.
Chunk packed(const std::vector<Chunk>& chunks) {
  Chunk whole{.slots = 0};
  for (const Chunk& chunk : chunks) {
    for (const auto& [resource, value] : chunk.amounts) {
      const uint64_t times = chunk.count;
      whole.amounts.push_back({resource, std::min(value, (limits::kAmount / times) + 1) * times});
      const uint64_t slots = resource == kCores ? chunk.slots.value_or(value) * times : 0;
      whole.slots = std::min<uint64_t>(*whole.slots + slots, limits::kCores + 1);
    }
    whole.properties.insert(whole.properties.end(), chunk.properties.begin(),
                            chunk.properties.end());
  }
  return whole;
}

}  // namespace

Result<Amount> site_amount(std::string_view name, std::string_view value) {
  const Result<Bytes> amount = parse_size(value);
  if (!amount || !validate_plain_name(name) || name == kCores || name == kMemory) {
    return fail(Fault::unknown_resource,
                "{} is not a resource; the usual ones are nodes, ncpus, mem and walltime",
                quote(name));
  }
  return Amount{lowercase(name), amount->count};
}

Result<std::vector<Chunk>> parse_nodes(std::string_view text, Warnings& warnings) {
  return parse_chunks(text, {}, warnings, read_node_item);
}

Result<std::vector<Chunk>> parse_select(std::string_view text, Warnings& warnings) {
  return parse_chunks(text, {.may_share_node = true, .slots = 1}, warnings, read_select_item);
}

Result<std::vector<Chunk>> parse_tasks(std::string_view text, Warnings& warnings) {
  return parse_chunks(text, {.may_share_node = true}, warnings,
                      [&](ChunkBuilder& chunk, std::string_view item, bool is_first) {
                        return read_task_item(chunk, item, is_first, warnings);
                      });
}

Result<> apply_place(ResourceRequest& request, std::string_view text, Warnings& warnings) {
  const std::string lower = lowercase(text);
  for (const std::string_view item : split(lower, ':')) {
    if (is_one_of(item, "excl exclhost")) {
      request.is_exclusive = true;
    } else if (is_one_of(item, "scatter vscatter")) {
      std::ranges::for_each(request.chunks, [](Chunk& chunk) { chunk.may_share_node = false; });
    } else if (is_one_of(item, "pack group=host") && !request.chunks.empty()) {
      request.chunks = {packed(request.chunks)};
    } else if (item.starts_with("group=") && request.nodes() > 1) {
      warnings.push_back(fmt::format(
          "{} has no effect; the site says which nodes are kept together", quote(item)));
    } else if (!is_one_of(item, "free pack shared") && !item.starts_with("group=")) {
      return unsupported(quote(item));
    }
  }
  return {};
}

void group_tasks(ResourceRequest& request, uint32_t per_node) {
  std::vector<Chunk> grouped;
  for (Chunk chunk : request.as_chunks()) {
    const auto found = std::ranges::find(chunk.amounts, kCores, &Amount::resource);
    const uint64_t cores = found == chunk.amounts.end() ? 1 : found->value;
    const uint64_t slots = chunk.slots.value_or(cores);
    const uint64_t tasks = std::min<uint64_t>(slots * chunk.count, limits::kCores + 1);
    std::erase_if(chunk.amounts, [](const Amount& amount) { return amount.resource == kCores; });
    for (const auto& [nodes, each] :
         {std::pair<uint64_t, uint64_t>(tasks / per_node, per_node), {1, tasks % per_node}}) {
      if (nodes * each > 0) {
        Chunk& node = grouped.emplace_back(Chunk{.count = static_cast<uint32_t>(nodes),
                                                 .amounts = chunk.amounts,
                                                 .properties = chunk.properties,
                                                 .slots = static_cast<uint32_t>(each)});
        node.amounts.push_back({std::string(kCores), each * std::max<uint64_t>(cores / slots, 1)});
      }
    }
  }
  request.chunks = std::move(grouped);
  request.may_pack = false;
}

}  // namespace drover::frontend::pbs
