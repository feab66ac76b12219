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

/// What is free in a cluster. A node is identified by its position in a list of records.
struct FreeResources {
  FreeResourceIndex nodes;
  NamedAmounts licences;
};

/// What a job takes of one node. Any GPUs that it asked for without a type have been given one.
struct NodePlacement {
  size_t node = 0;
  Resources resources;
  uint32_t slots = 0;
};

/// A node that might take a part of a job, with the resources that it has free for that job.
struct CandidateNode {
  size_t node = 0;
  Resources room;
};

/// Offers the nodes that may have room for one piece of a part, the best first, until the callback
/// returns false.
using CandidateSearch = std::function<void(const Part&, const std::function<bool(CandidateNode)>&)>;

/// Whether the node has all these properties. A desktop also needs kScavenge to be among them, and
/// a Windows node needs kWindows.
bool has_properties(const NodeRecord& node, const std::vector<std::string>& properties);
/// Returns how many of the part's pieces the node could take if it had this much room.
uint32_t pieces_in(const Resources& room, const NodeRecord& node, const Part& part,
                   bool is_exclusive);

/// Places the whole job on the first suitable nodes, or returns nothing if it does not fit. The
/// result is in the order of the job's parts. Licences are not checked.
std::optional<std::vector<NodePlacement>> place(const Footprint& job,
                                                const std::vector<NodeRecord>& nodes,
                                                const CandidateSearch& search);
/// Returns a search that offers these candidates in order. They must outlive the search.
CandidateSearch search_among(const std::vector<CandidateNode>& candidates);

/// Holds a list of nodes, and answers whether a job would fit on them.
class FitChecker {
 public:
  explicit FitChecker(NamedAmounts licences) : room_{.licences = std::move(licences)} {}

  /// Adds the node, or replaces what was known of it.
  void set(const NodeRecord& node, const Resources& room);
  [[nodiscard]] bool has_room_for(const Footprint& job) const;
  /// Says why the job does not fit, by naming the first of its requirements that these nodes cannot
  /// meet. `suffix` follows each amount, as " free" does in "that much free".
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
