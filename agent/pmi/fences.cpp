#include "agent/pmi/fences.hpp"

#include <set>
#include <utility>

namespace drover::pmi {

Fences::Fences(const PmiLayout& layout)
    : node_(layout.node), nodes_(layout.nodes.size()), node_of_task_(layout.node_of_task) {}

std::optional<std::string> Fences::add(FenceShare share) {
  std::set<uint32_t> members;
  for (const uint32_t task : share.tasks) {
    if (task < node_of_task_.size()) {
      members.insert(node_of_task_[task]);
    }
  }
  const bool is_whole_step = share.tasks.empty();
  if (!is_whole_step && !members.contains(node_)) {
    return std::nullopt;
  }
  auto& waiting = shares_[share.tasks];
  waiting[share.node].push_back(std::move(share.data));
  if (waiting.size() < (is_whole_step ? nodes_ : members.size())) {
    return std::nullopt;
  }
  std::string data;
  for (auto& [node, queue] : waiting) {
    data += queue.front();
    queue.pop_front();
  }
  std::erase_if(waiting, [](const auto& entry) { return entry.second.empty(); });
  if (waiting.empty()) {
    shares_.erase(share.tasks);
  }
  return data;
}

}  // namespace drover::pmi
