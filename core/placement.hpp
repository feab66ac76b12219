#pragma once

#include <functional>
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

/// The room that one node has for a job.
struct Vacancy {
  size_t node = 0;
  Resources room;
};

/// Shows the nodes that may have room for a piece of a part, best first, until told false.
using VacancySearch = std::function<void(const Part&, const std::function<bool(Vacancy)>&)>;

/// Desktops and Windows nodes serve only those who list kScavenge and kWindows.
bool has_all(const NodeRecord& node, const std::vector<std::string>& properties);
/// How many of the part's pieces a node could take with this much room.
uint32_t pieces_in(const Resources& room, const NodeRecord& node, const Part& part,
                   bool is_exclusive);

/// Seats for the whole job on the first nodes that serve, in the order of its parts; or nothing.
/// Licences are not looked at.
std::optional<std::vector<Seat>> place(const Footprint& job, const std::vector<NodeRecord>& nodes,
                                       const VacancySearch& search);
/// A search that shows these, in order. They must outlive it.
VacancySearch search_among(const std::vector<Vacancy>& vacancies);

/// A fixed list of nodes, for asking what would fit on them.
class Floor {
 public:
  explicit Floor(Stock licences) : room_{.licences = std::move(licences)} {}

  /// Adds the node, or replaces what was known of it.
  void set(const NodeRecord& node, const Resources& room);
  [[nodiscard]] bool has_room_for(const Footprint& job) const;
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
