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

/// So much of a named resource. Memory is in bytes.
struct Amount {
  std::string resource;
  uint64_t value = 0;
  DROVER_FIELDS(resource, value)
  auto operator<=>(const Amount&) const = default;
};

/// Amounts of GPUs, licences or a site's own resources: in order of name, and none of them zero.
struct NamedAmounts {
  std::vector<Amount> amounts;
  DROVER_FIELDS(amounts)
  auto operator<=>(const NamedAmounts&) const = default;

  [[nodiscard]] uint64_t of(std::string_view resource) const;
  void set(std::string_view resource, uint64_t value);
  [[nodiscard]] bool fits_in(const NamedAmounts& room) const;
  NamedAmounts& operator+=(const NamedAmounts& other);
  /// Stops at zero.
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
  /// Stops at zero, as where a node has shrunk below its running jobs.
  Resources& operator-=(const Resources& other);
  [[nodiscard]] Resources less(const Resources& used) const { return Resources(*this) -= used; }
};

// Resource by resource.
NamedAmounts least_of(const NamedAmounts& one, const NamedAmounts& other);
Resources least_of(const Resources& one, const Resources& other);
Resources most_of(const Resources& one, const Resources& other);

/// "2 gpus:a100, 100 scratch".
std::string to_string(const NamedAmounts& named);
/// "4 cores and 8G of memory".
std::string to_string(const Resources& resources);

/// Reads "2", "a100" or "a100:2".
Result<Amount> parse_gpus(std::string_view text);

/// `count` nodes that have these properties, and these amounts on each.
struct Chunk {
  uint32_t count = 1;
  std::vector<Amount> amounts;
  std::vector<std::string> properties;  ///< A node's name is one of its properties.
  bool may_share_node = false;          ///< With the job's other chunks, so fewer nodes may do.
  std::optional<uint32_t> slots;        ///< Lines in the node file, if not one for each core.
  DROVER_FIELDS(count, amounts, properties, may_share_node, slots)
  bool operator==(const Chunk&) const = default;
};

/// What a job asks for.
struct ResourceRequest {
  std::vector<Chunk> chunks;
  std::vector<Amount> job_wide;  ///< Totals, which are divided among the chunks.
  std::vector<Amount> licences;
  bool is_exclusive = false;  ///< Takes the whole of each node.
  bool may_pack = false;      ///< Its chunks may share nodes, in a queue that packs them.
  DROVER_FIELDS(chunks, job_wide, licences, is_exclusive, may_pack)
  bool operator==(const ResourceRequest&) const = default;

  /// Over the whole job; nothing if it was not asked for.
  [[nodiscard]] std::optional<uint64_t> total(std::string_view resource) const;
  [[nodiscard]] std::optional<uint64_t> nodes() const;
  /// Whether any chunk lists this property.
  [[nodiscard]] bool lists(std::string_view property) const;
  /// Cores and memory.
  [[nodiscard]] Resources totals() const;
  // These replace whatever was asked for `resource`.
  void set_total(std::string_view resource, uint64_t value);
  void set_per_node(std::string_view resource, uint64_t value);
  /// For every chunk that lacks it.
  void add_property(std::string_view property);
  /// The chunks, with one made if there is none. It takes over the totals.
  std::vector<Chunk>& as_chunks();
};

/// A chunk, with the job's totals divided out.
struct Part {
  uint32_t count = 1;
  Resources each;
  uint32_t slots = 0;
  std::vector<std::string> properties;
  bool may_share_node = false;
  DROVER_FIELDS(count, each, slots, properties, may_share_node)
  auto operator<=>(const Part&) const = default;
};

/// All that decides where a job fits.
struct Footprint {
  std::vector<Part> parts;
  NamedAmounts licences;
  bool is_exclusive = false;
  DROVER_FIELDS(parts, licences, is_exclusive)
  auto operator<=>(const Footprint&) const = default;

  [[nodiscard]] uint64_t cores() const;
};

Footprint footprint_of(const ResourceRequest& request);
/// "2 nodes with 4 cores and the property fast".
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

/// Where an attempt runs. Its script starts on the first node.
struct Allocation {
  AllocationId id{};
  std::vector<NodeShare> shares;
  std::optional<Duration> time_limit;
  /// It began with a reservation ahead on its nodes, and must leave when that begins.
  bool makes_way = false;
  DROVER_FIELDS(id, shares, time_limit, makes_way)

  /// Absent if the node is not among the shares.
  [[nodiscard]] std::optional<size_t> position_of(std::string_view node) const;
};

}  // namespace drover
