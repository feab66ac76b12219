#include "core/placement.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace drover {
namespace {

bool has_all(const NodeRecord& node, const std::vector<std::string>& properties) {
  return std::ranges::all_of(properties, [&](const std::string& one) { return node.is(one); });
}

/// `wanted` with a type from `room` for each of its GPUs; nothing if it does not fit there.
std::optional<Resources> fit(Resources wanted, const Resources& room) {
  if (!wanted.fits_in(room)) {
    return std::nullopt;
  }
  uint64_t untyped = wanted.others.of(kGpus);
  for (const auto& [resource, value] : wanted.others.amounts) {
    untyped -= resource.starts_with(kGpuTypePrefix) ? value : 0;
  }
  for (const auto& [resource, value] : room.others.amounts) {
    if (untyped > 0 && resource.starts_with(kGpuTypePrefix)) {
      const uint64_t named = wanted.others.of(resource);
      const uint64_t taken = std::min(untyped, value - named);
      wanted.others.set(resource, named + taken);
      untyped -= taken;
    }
  }
  return untyped == 0 ? std::optional(std::move(wanted)) : std::nullopt;
}

class Placer {
 public:
  Placer(const Footprint& job, const Room& room, const std::vector<NodeRecord>& nodes)
      : job_(&job), room_(&room), nodes_(&nodes), next_node_(job.parts.size()) {}

  std::optional<std::vector<Seat>> place() {
    // Parts that need nodes of their own choose first.
    for (const bool may_share : {false, true}) {
      for (size_t part = 0; part < job_->parts.size(); ++part) {
        if (job_->parts[part].may_share_node == may_share &&
            !(may_share ? spread(part) : match(part))) {
          return std::nullopt;
        }
      }
    }
    std::vector<Seat> seats;
    for (auto& [node, claim] : claims_) {
      seats.push_back({node, fit(claim.resources, room_->nodes.of(node)).value(), claim.slots});
      if (job_->is_exclusive) {
        seats.back().resources = (*nodes_)[node].capacity;
      }
    }
    std::ranges::sort(seats, {}, [&](const Seat& seat) {
      return std::pair(claims_.at(seat.node).part, seat.node);
    });
    return seats;
  }

 private:
  struct Claim {
    size_t part = 0;
    Resources resources;
    uint32_t slots = 0;
  };

  /// The lowest node from `from` on where one piece of the part could go, were it alone.
  [[nodiscard]] std::optional<size_t> next_suitable(const Part& part, size_t from) const {
    while (const auto node = room_->nodes.first_fit(part.each, from)) {
      if (suits(part, *node)) {
        return node;
      }
      from = *node + 1;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool suits(const Part& part, size_t node) const {
    const Resources& free = room_->nodes.of(node);
    return node < nodes_->size() && has_all((*nodes_)[node], part.properties) &&
           (!job_->is_exclusive || (*nodes_)[node].capacity.fits_in(free)) && fit(part.each, free);
  }

  bool match(size_t part) {
    for (uint32_t piece = 0; piece < job_->parts[part].count; ++piece) {
      std::vector<bool> has_been_asked(job_->parts.size());
      if (!claim_a_node(part, has_been_asked)) {
        return false;
      }
    }
    return true;
  }

  /// Takes an unclaimed node or, failing that, one whose claimant can move to another.
  bool claim_a_node(size_t index, std::vector<bool>& has_been_asked) {
    const Part& part = job_->parts[index];
    const Claim claim{index, part.each, part.slots};
    has_been_asked[index] = true;
    while (const auto node = next_suitable(part, next_node_[index])) {
      next_node_[index] = *node + 1;
      if (claims_.try_emplace(*node, claim).second) {
        return true;
      }
    }
    next_node_[index] = nodes_->size();
    for (auto& [node, rival] : claims_) {
      if (!has_been_asked[rival.part] && suits(part, node) &&
          claim_a_node(rival.part, has_been_asked)) {
        rival = claim;
        return true;
      }
    }
    return false;
  }

  bool spread(size_t index) {
    const Part& part = job_->parts[index];
    uint32_t unplaced = part.count;
    for (auto node = next_suitable(part, 0); node; node = next_suitable(part, *node + 1)) {
      Claim& claim = claims_.try_emplace(*node, Claim{index}).first->second;
      while (fit(Resources(claim.resources) += part.each, room_->nodes.of(*node))) {
        claim.resources += part.each;
        claim.slots += part.slots;
        if (--unplaced == 0) {
          return true;
        }
      }
    }
    return false;
  }

  const Footprint* job_;
  const Room* room_;
  const std::vector<NodeRecord>* nodes_;
  std::vector<size_t> next_node_;  ///< For each part: all suitable nodes below it are claimed.
  std::map<size_t, Claim> claims_;
};

}  // namespace

std::optional<std::vector<Seat>> place(const Footprint& job, const Room& room,
                                       const std::vector<NodeRecord>& nodes) {
  if (job.cores() > room.nodes.cores() || !job.licences.fits_in(room.licences)) {
    return std::nullopt;
  }
  return Placer(job, room, nodes).place();
}

void Floor::set(const NodeRecord& node, const Resources& room) {
  const size_t position = position_by_name_.try_emplace(node.name, nodes_.size()).first->second;
  nodes_.resize(position_by_name_.size());
  nodes_[position] = node;
  room_.nodes.set(position, room);
}

std::string Floor::shortfall(const Footprint& job, std::string_view suffix) const {
  for (const auto& [licence, wanted] : job.licences.amounts) {
    if (const uint64_t there = room_.licences.of(licence); wanted > there) {
      return fmt::format("there are {} of the licence {}{}", there, licence, suffix);
    }
  }
  for (const Part& part : job.parts) {
    if (auto text = shortfall(part, job.is_exclusive, suffix)) {
      return std::move(*text);
    }
  }
  return fmt::format("too few nodes have that much{}", suffix);
}

std::optional<std::string> Floor::shortfall(const Part& part, bool is_exclusive,
                                            std::string_view suffix) const {
  std::optional<Resources> largest;
  uint32_t suitable = 0;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const Resources& room = room_.nodes.of(node);
    if (!nodes_[node].is_removed && has_all(nodes_[node], part.properties)) {
      largest = std::max(largest.value_or(room), room);
      suitable +=
          part.each.fits_in(room) && (!is_exclusive || nodes_[node].capacity.fits_in(room)) ? 1 : 0;
    }
  }
  if (!largest) {
    return fmt::format("no node has the name or property {}",
                       printable(join(part.properties, " and ")));
  }
  if (suitable == 0 && part.each.fits_in(*largest)) {
    return "every such node has a job";
  }
  if (suitable == 0) {
    largest->memory = part.each.memory.count == 0 ? Bytes{} : largest->memory;
    return fmt::format("no node has that much{} (the most is {})", suffix, to_string(*largest));
  }
  if (suitable < part.count && !part.may_share_node) {
    return fmt::format("only {} of the nodes {} that much{}", suitable,
                       suitable == 1 ? "has" : "have", suffix);
  }
  return std::nullopt;
}

}  // namespace drover
