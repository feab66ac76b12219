#include "core/model/node/placement.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/common/gpu_shares.hpp"

namespace drover {
namespace {

/// Returns `wanted` with a type from `room` chosen for each untyped GPU, or nothing if it does not
/// fit there.
std::optional<Resources> fit_whole(Resources wanted, const Resources& room) {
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

/// Like fit_whole(), but minds the GPUs that jobs share.
std::optional<Resources> fit(Resources wanted, const Resources& room, const NodeRecord& node) {
  const NamedAmounts& all = node.capacity.others;
  if (wanted.others.amounts.empty() || bin_in(all) == nullptr) {
    return fit_whole(std::move(wanted), room);
  }
  if (wanted.others.of(kGpuShare) > 0 && !choose_gpu_bin(wanted.others, room.others, all)) {
    return std::nullopt;
  }
  return fit_whole(std::move(wanted),
                   {room.cores, room.memory, without_shared_gpus(room.others, all)});
}

/// Divides the candidate nodes among the parts of a job. Parts that need nodes of their own are
/// matched to nodes by augmenting paths, which finds a placement whenever there is one for them.
class Placer {
 public:
  Placer(const Footprint& job, const std::vector<NodeRecord>& nodes)
      : job_(&job), nodes_(&nodes), choices_(job.parts.size()) {}

  std::optional<std::vector<NodePlacement>> place(const CandidateSearch& search) {
    for (size_t part = 0; part < job_->parts.size(); ++part) {
      if (!gather(part, search)) {
        return std::nullopt;
      }
    }
    // Parts that need nodes of their own choose first.
    for (const bool may_share : {false, true}) {
      for (size_t part = 0; part < job_->parts.size(); ++part) {
        if (job_->parts[part].may_share_node == may_share &&
            !(may_share ? spread(part) : match(part))) {
          return std::nullopt;
        }
      }
    }
    std::vector<NodePlacement> placements;
    placements.reserve(claims_.size());
    std::vector<std::tuple<size_t, size_t, const Claim*>> by_part;
    by_part.reserve(claims_.size());
    for (const auto& [node, claim] : claims_) {
      by_part.emplace_back(claim.part, node, &claim);
    }
    std::ranges::sort(by_part);
    for (const auto& [part, node, claim] : by_part) {
      const NodeRecord& record = (*nodes_)[node];
      placements.push_back({node, resources_of(*claim, record), slots_of(*claim, record)});
    }
    return placements;
  }

 private:
  struct Claim {
    size_t part = 0;
    const Resources* room = nullptr;
    Resources resources;
    uint32_t slots = 0;
  };
  struct Choice {
    std::vector<CandidateNode> candidates;
    size_t next = 0;  ///< All the candidates before this one are claimed.
  };

  [[nodiscard]] Resources resources_of(const Claim& claim, const NodeRecord& node) const {
    if (job_->is_exclusive && !job_->takes_only_memory) {
      Resources whole = node.capacity;
      remove_gpu_shares(whole);
      return whole;
    }
    Resources taken = fit(claim.resources, *claim.room, node).value();
    taken.memory = job_->takes_only_memory ? node.capacity.memory : taken.memory;
    return taken;
  }

  [[nodiscard]] uint32_t slots_of(const Claim& claim, const NodeRecord& node) const {
    if (!job_->fills_slots || claim.slots == 0) {
      return claim.slots;
    }
    return std::max(claim.slots,
                    node.capacity.cores / std::max(claim.resources.cores / claim.slots, 1U));
  }

  /// Collects the candidates for one part. It stops once there are so many that enough would be
  /// left even if the other parts took theirs from among them.
  bool gather(size_t index, const CandidateSearch& search) {
    const Part& part = job_->parts[index];
    uint64_t rivals = 0;
    for (const Part& other : job_->parts) {
      rivals += &other == &part ? 0 : other.count;
    }
    std::vector<CandidateNode>& candidates = choices_[index].candidates;
    uint64_t pieces = 0;
    search(part, [&](CandidateNode candidate) {
      if (const uint32_t here =
              pieces_in(candidate.room, (*nodes_)[candidate.node], part, job_->is_exclusive);
          here > 0) {
        pieces += here;
        candidates.push_back(std::move(candidate));
      }
      return (rivals == 0 ? pieces : candidates.size()) < part.count + rivals;
    });
    return pieces >= part.count;
  }

  bool match(size_t part) {
    for (uint32_t piece = 0; piece < job_->parts[part].count; ++piece) {
      std::vector<bool> has_been_tried(job_->parts.size());
      if (!claim_a_node(part, has_been_tried)) {
        return false;
      }
    }
    return true;
  }

  /// Takes an unclaimed node or, if there is none, a node whose part can move to another node.
  bool claim_a_node(size_t index, std::vector<bool>& has_been_tried) {
    const Part& part = job_->parts[index];
    auto& [candidates, next] = choices_[index];
    has_been_tried[index] = true;
    while (next < candidates.size()) {
      const auto& [node, room] = candidates[next++];
      if (claims_.try_emplace(node, Claim{index, &room, part.each, part.slots}).second) {
        return true;
      }
    }
    for (const auto& [node, room] : candidates) {
      if (Claim& rival = claims_.at(node);
          !has_been_tried[rival.part] && claim_a_node(rival.part, has_been_tried)) {
        rival = {index, &room, part.each, part.slots};
        return true;
      }
    }
    return false;
  }

  bool spread(size_t index) {
    const Part& part = job_->parts[index];
    uint32_t unplaced = part.count;
    for (const auto& [node, room] : choices_[index].candidates) {
      Claim& claim = claims_.try_emplace(node, Claim{index, &room}).first->second;
      while (fit(Resources(claim.resources) += part.each, room, (*nodes_)[node])) {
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
  const std::vector<NodeRecord>* nodes_;
  std::vector<Choice> choices_;
  std::map<size_t, Claim> claims_;
};

/// Names the constraint that no node meets or, if each is met by some node, all of them.
std::string why_none_suits(const std::vector<NodeRecord>& nodes, std::vector<std::string> wanted) {
  const auto is_met = [&](const std::vector<std::string>& constraints) {
    return std::ranges::any_of(nodes, [&](const NodeRecord& node) {
      return !node.is_removed &&
             std::ranges::all_of(constraints, [&](const std::string& one) { return node.is(one); });
    });
  };
  if (is_met(wanted)) {
    return "those that would do are desktops (see --scavenge) or run Windows (see --os)";
  }
  if (std::erase(wanted, kCurrentAgent) > 0 && is_met(wanted)) {
    return "those that would do have an agent of an earlier release, which cannot run it; have one "
           "upgraded";
  }
  const auto unmet =
      std::ranges::find_if(wanted, [&](const std::string& one) { return !is_met({one}); });
  const std::string text = printable(unmet == wanted.end() ? join(wanted, " and ") : *unmet);
  return (text.find_first_of("|&!<>=*?[") == std::string::npos ? "no node has the name or property "
                                                               : "no node meets the constraint ") +
         text;
}

}  // namespace

bool has_properties(const NodeRecord& node, const std::vector<std::string>& properties) {
  const auto is_listed = [&](std::string_view one) {
    return std::ranges::count(properties, one) > 0;
  };
  return (node.facts.system != kWindows || is_listed(kWindows)) &&
         (!node.facts.is_desktop || is_listed(kScavenge)) &&
         std::ranges::all_of(properties, [&](const std::string& one) { return node.is(one); });
}

uint32_t pieces_in(const Resources& room, const NodeRecord& node, const Part& part,
                   bool is_exclusive) {
  if (!has_properties(node, part.properties) || (is_exclusive && !node.capacity.fits_in(room)) ||
      !fit(part.each, room, node)) {
    return 0;
  }
  uint64_t pieces = part.may_share_node ? part.count : 1;
  const auto bound = [&](uint64_t there, uint64_t each) {
    pieces = each == 0 ? pieces : std::min(pieces, there / each);
  };
  bound(room.cores, part.each.cores);
  bound(room.memory.count, part.each.memory.count);
  for (const auto& [resource, value] : part.each.others.amounts) {
    bound(room.others.of(resource), value);
  }
  // The pieces on one node must fit one bin together, and whole GPUs must not be shared ones.
  const auto fit_together = [&] {
    Resources together;
    for (const auto& [resource, value] : part.each.others.amounts) {
      together.others.set(resource, value * pieces);
    }
    return fit(std::move(together), room, node).has_value();
  };
  while (pieces > 1 && bin_in(node.capacity.others) != nullptr && !fit_together()) {
    --pieces;
  }
  return static_cast<uint32_t>(pieces);
}

std::optional<std::vector<NodePlacement>> place(const Footprint& job,
                                                const std::vector<NodeRecord>& nodes,
                                                const CandidateSearch& search) {
  const std::vector<Footprint> alternatives = job.alternatives();
  for (const Footprint& alternative : alternatives) {
    if (auto placements = Placer(alternative, nodes).place(search)) {
      return placements;
    }
  }
  return alternatives.empty() ? Placer(job, nodes).place(search) : std::nullopt;
}

CandidateSearch search_among(const std::vector<CandidateNode>& candidates) {
  return [&candidates](const Part& /*part*/, const std::function<bool(CandidateNode)>& show) {
    std::ignore = std::ranges::all_of(candidates, show);
  };
}

bool FitChecker::has_room_for(const Footprint& job) const {
  const auto search = [this](const Part& part, const std::function<bool(CandidateNode)>& show) {
    auto node = room_.nodes.first_fit(part.each);
    while (node && *node < nodes_.size() && show({*node, room_.nodes.of(*node)})) {
      node = room_.nodes.first_fit(part.each, *node + 1);
    }
  };
  return job.cores() <= room_.nodes.cores() && job.licences.fits_in(room_.licences) &&
         place(job, nodes_, search).has_value();
}

void FitChecker::set(const NodeRecord& node, const Resources& room) {
  const size_t position = position_by_name_.try_emplace(node.name, nodes_.size()).first->second;
  nodes_.resize(position_by_name_.size());
  nodes_[position] = node;
  Resources with_bins = room;
  if (bin_in(node.capacity.others) == nullptr && node.facts.revision > 0) {
    add_gpu_bins(nodes_[position].capacity);
    add_gpu_bins(with_bins);
  }
  room_.nodes.set(position, with_bins);
}

std::string FitChecker::shortfall(const Footprint& job, std::string_view suffix) const {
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
  return fmt::format("too few nodes {}have that much{}",
                     job.alternatives().empty() ? "" : "of one kind ", suffix);
}

std::optional<std::string> FitChecker::shortfall(const Part& part, bool is_exclusive,
                                                 std::string_view suffix) const {
  std::optional<Resources> largest;
  uint32_t suitable = 0;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const Resources& room = room_.nodes.of(node);
    if (!nodes_[node].is_removed && has_properties(nodes_[node], part.properties)) {
      largest = std::max(largest.value_or(room), room);
      suitable +=
          part.each.fits_in(room) && (!is_exclusive || nodes_[node].capacity.fits_in(room)) ? 1 : 0;
    }
  }
  if (!largest) {
    return why_none_suits(nodes_, part.properties);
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
