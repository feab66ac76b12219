#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/model/node/free_resource_index.hpp"
#include "core/model/node/node_record.hpp"

namespace drover {

/// What is free in a cluster. Nodes go by their position in a list of records.
struct FreeResources {
  FreeResourceIndex nodes;
  NamedAmounts licences;
};

/// What a job takes of one node. GPUs that it asked for without a type have one here.
struct NodePlacement {
  size_t node = 0;
  Resources resources;
  uint32_t slots = 0;
};

/// The room that one node has for a job.
struct CandidateNode {
  size_t node = 0;
  Resources room;
};

/// Shows the nodes that may have room for a piece of a part, best first, until told false.
using CandidateSearch = std::function<void(const Part&, const std::function<bool(CandidateNode)>&)>;

/// Desktops and Windows nodes serve only those who list kScavenge and kWindows.
bool has_properties(const NodeRecord& node, const std::vector<std::string>& properties);
/// How many of the part's pieces a node could take with this much room.
uint32_t pieces_in(const Resources& room, const NodeRecord& node, const Part& part,
                   bool is_exclusive);

/// Seats for the whole job on the first nodes that serve, in the order of its parts; or nothing.
/// Licences are not looked at.
std::optional<std::vector<NodePlacement>> place(const Footprint& job,
                                                const std::vector<NodeRecord>& nodes,
                                                const CandidateSearch& search);
/// A search that shows these, in order. They must outlive it.
CandidateSearch search_among(const std::vector<CandidateNode>& candidates);

/// A fixed list of nodes, for asking what would fit on them.
class FitChecker {
 public:
  explicit FitChecker(NamedAmounts licences) : room_{.licences = std::move(licences)} {}

  /// Adds the node, or replaces what was known of it.
  void set(const NodeRecord& node, const Resources& room);
  [[nodiscard]] bool has_room_for(const Footprint& job) const;
  /// Why the job does not fit: the first of its wishes that these nodes cannot meet. `suffix`
  /// follows each amount, as in "that much free".
  [[nodiscard]] std::string shortfall(const Footprint& job, std::string_view suffix = "") const;
  [[nodiscard]] const std::vector<NodeRecord>& nodes() const { return nodes_; }
  [[nodiscard]] const FreeResources& room() const { return room_; }

 private:
  [[nodiscard]] std::optional<std::string> shortfall(const Part& part, bool is_exclusive,
                                                     std::string_view suffix) const;

  std::vector<NodeRecord> nodes_;
  std::unordered_map<std::string, size_t> position_by_name_;
  FreeResources room_;
};

}  // namespace drover
