#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

inline constexpr std::string_view kCores = "cores";
inline constexpr std::string_view kMemory = "memory";
/// Every GPU counts once under this name, and once under that of its type, such as "gpus:a100".
inline constexpr std::string_view kGpus = "gpus";
inline constexpr std::string_view kGpuTypePrefix = "gpus:";
/// A part of one GPU, in hundredths. A request may add a type, as in "gpu_share:a100".
inline constexpr std::string_view kGpuShare = "gpu_share";
inline constexpr uint64_t kWholeGpu = 100;

/// An amount of a named resource. Memory is in bytes.
struct Amount {
  std::string resource;
  uint64_t value = 0;
  DROVER_FIELDS(resource, value)
  auto operator<=>(const Amount&) const = default;
};

/// Amounts of GPUs, licences or a site's own resources. They are sorted by name, and none is zero.
struct NamedAmounts {
  std::vector<Amount> amounts;
  DROVER_FIELDS(amounts)
  auto operator<=>(const NamedAmounts&) const = default;

  [[nodiscard]] uint64_t of(std::string_view resource) const;
  void set(std::string_view resource, uint64_t value);
  [[nodiscard]] bool fits_in(const NamedAmounts& room) const;
  NamedAmounts& operator+=(const NamedAmounts& other);
  /// No amount goes below zero.
  NamedAmounts& operator-=(const NamedAmounts& other);
};

/// What a node has, or what a job takes of it.
struct Resources {
  uint32_t cores = 0;
  Bytes memory;
  NamedAmounts others;
  DROVER_FIELDS(cores, memory, others)
  auto operator<=>(const Resources&) const = default;

  [[nodiscard]] bool fits_in(const Resources& room) const {
    return cores <= room.cores && memory <= room.memory &&
           (others.amounts.empty() || others.fits_in(room.others));
  }
  void add(std::string_view resource, uint64_t value);
  Resources& operator+=(const Resources& other);
  /// No amount goes below zero. It would otherwise do so where a node has become smaller than the
  /// jobs that are running on it.
  Resources& operator-=(const Resources& other);
  [[nodiscard]] Resources less(const Resources& used) const { return Resources(*this) -= used; }
};

// These compare each resource separately.
NamedAmounts least_of(const NamedAmounts& one, const NamedAmounts& other);
Resources least_of(const Resources& one, const Resources& other);
Resources most_of(const Resources& one, const Resources& other);

/// Returns text such as "2 a100 GPUs and 100 of scratch".
std::string to_string(const NamedAmounts& named);
/// Returns text such as "4 cores and 8G of memory".
std::string to_string(const Resources& resources);

/// Counts whole GPUs and parts of them together.
uint64_t hundredths_of_gpus(const NamedAmounts& amounts);
inline double gpus_in(const NamedAmounts& amounts) {
  return static_cast<double>(hundredths_of_gpus(amounts)) / kWholeGpu;
}
/// Returns text such as "2 GPUs" or "0.25 GPUs".
std::string describe_gpus(uint64_t hundredths);

/// Reads "2", "a100", "a100:2" or "0.25".
Result<Amount> parse_gpus(std::string_view text);

/// A request for `count` nodes that have these properties, with these amounts on each. It is what
/// PBS calls a chunk.
struct Chunk {
  uint32_t count = 1;
  std::vector<Amount> amounts;
  /// Each is a constraint (see constraint.hpp), of which the simplest is a property or a node's
  /// name.
  std::vector<std::string> properties;
  /// Whether it may share a node with the job's other chunks, so that fewer nodes may be enough.
  bool may_share_node = false;
  /// The number of lines that it gets in the node file. The default is one for each core.
  std::optional<uint32_t> slots;
  DROVER_FIELDS(count, amounts, properties, may_share_node, slots)
  bool operator==(const Chunk&) const = default;
};

/// What a job's request for memory means.
enum class MemoryRule : uint8_t {
  limit,  ///< The amount is set aside, and the job is stopped if it uses more.
  /// The amount is set aside. The job may use more for as long as its node does not run short.
  reservation,
  whole_node,  ///< There is no amount. The job waits for idle nodes, and takes all of their memory.
  kCount
};

/// The resources that a job asks for.
struct ResourceRequest {
  std::vector<Chunk> chunks;
  std::vector<Amount> job_wide;  ///< Totals, which are divided among the chunks.
  std::vector<Amount> licences;
  bool is_exclusive = false;  ///< The job takes the whole of each of its nodes.
  bool may_pack = false;  ///< Its chunks may share nodes if its queue is configured to pack them.
  /// If it takes whole nodes, each gets as many slots of the chunk's size as its cores allow.
  bool fills_slots = false;
  MemoryRule memory_rule = MemoryRule::limit;  ///< Any new amount of memory is a limit.
  DROVER_FIELDS(chunks, job_wide, licences, is_exclusive, may_pack, fills_slots, memory_rule)
  bool operator==(const ResourceRequest&) const = default;

  [[nodiscard]] bool needs_idle_nodes() const {
    return is_exclusive || memory_rule == MemoryRule::whole_node;
  }
  /// The amount for the whole job, or nothing if the job does not ask for this resource.
  [[nodiscard]] std::optional<uint64_t> total(std::string_view resource) const;
  [[nodiscard]] std::optional<uint64_t> nodes() const;
  /// Whether any chunk lists this property.
  [[nodiscard]] bool lists(std::string_view property) const;
  /// The job's total cores and memory. Other resources are left out.
  [[nodiscard]] Resources totals() const;
  // These two replace any earlier request for `resource`.
  void set_total(std::string_view resource, uint64_t value);
  void set_per_node(std::string_view resource, uint64_t value);
  /// Adds the property to every chunk that lacks it.
  void add_property(std::string_view property);
  /// Returns the chunks. If there are none, it first makes one that holds the job-wide amounts.
  std::vector<Chunk>& as_chunks();
};

/// A chunk together with its share of the job-wide totals. Each of its `count` repetitions is
/// called a piece.
struct Part {
  uint32_t count = 1;
  Resources each;
  uint32_t slots = 0;
  std::vector<std::string> properties;
  bool may_share_node = false;
  DROVER_FIELDS(count, each, slots, properties, may_share_node)
  auto operator<=>(const Part&) const = default;
};

/// Everything that decides where a job fits.
struct Footprint {
  std::vector<Part> parts;
  NamedAmounts licences;
  bool is_exclusive = false;  ///< It needs idle nodes.
  bool fills_slots = false;
  /// Of each idle node it takes all the memory, but only the cores and devices that it asks for.
  bool takes_only_memory = false;
  DROVER_FIELDS(parts, licences, is_exclusive, fills_slots, takes_only_memory)
  auto operator<=>(const Footprint&) const = default;

  [[nodiscard]] uint64_t cores() const;
  /// If a part has a constraint such as "[a|b]", this returns the footprint once for each of the
  /// alternatives, with that in the constraint's place. Otherwise it returns none.
  [[nodiscard]] std::vector<Footprint> alternatives() const;
};

Footprint footprint_of(const ResourceRequest& request);
/// Returns text such as "2 nodes with 4 cores (fast)".
std::string to_string(const Footprint& footprint);

/// One node's part of an allocation.
struct NodeShare {
  std::string node;
  Incarnation incarnation{};
  Resources resources;
  uint32_t slots = 0;
  bool is_vacated = false;  ///< The node has reported that the job's processes on it are gone.
  DROVER_FIELDS(node, incarnation, resources, slots, is_vacated)
};

/// The nodes and resources of one attempt. The job's script starts on the first node.
struct Allocation {
  AllocationId id{};
  std::vector<NodeShare> shares;
  std::optional<Duration> time_limit;
  /// The attempt started on nodes that have a reservation ahead, and must leave when that begins.
  bool makes_way = false;
  /// Allocations of one chain have the same resources, and their node runs them one after another.
  /// A chain goes by the id of its first allocation.
  std::optional<AllocationId> chain;
  DROVER_FIELDS(id, shares, time_limit, makes_way, chain)

  /// Returns the node's position in `shares`, or nothing if it is not there.
  [[nodiscard]] std::optional<size_t> position_of(std::string_view node) const;
};

}  // namespace drover
