#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/cluster.hpp"
#include "core/room_index.hpp"

namespace drover {

/// What is free in a cluster. Nodes go by their position in a list of records.
struct Room {
  RoomIndex nodes;
  Stock licences;
};

/// What a job takes of one node. GPUs that it asked for without a type have one here.
struct Seat {
  size_t node = 0;
  Resources resources;
  uint32_t slots = 0;
};

/// Seats for the whole job on the lowest nodes that serve, in the order of its parts; or nothing.
std::optional<std::vector<Seat>> place(const Footprint& job, const Room& room,
                                       const std::vector<NodeRecord>& nodes);

/// A fixed list of nodes, for asking what would fit on them.
class Floor {
 public:
  explicit Floor(Stock licences) : room_{.licences = std::move(licences)} {}

  /// Adds the node, or replaces what was known of it.
  void set(const NodeRecord& node, const Resources& room);
  [[nodiscard]] bool has_room_for(const Footprint& job) const {
    return place(job, room_, nodes_).has_value();
  }
  /// Why the job does not fit: the first of its wishes that these nodes cannot meet. `suffix`
  /// follows each amount, as in "that much free".
  [[nodiscard]] std::string shortfall(const Footprint& job, std::string_view suffix = "") const;
  [[nodiscard]] const std::vector<NodeRecord>& nodes() const { return nodes_; }
  [[nodiscard]] const Room& room() const { return room_; }

 private:
  [[nodiscard]] std::optional<std::string> shortfall(const Part& part, bool is_exclusive,
                                                     std::string_view suffix) const;

  std::vector<NodeRecord> nodes_;
  std::unordered_map<std::string, size_t> position_by_name_;
  Room room_;
};

}  // namespace drover
