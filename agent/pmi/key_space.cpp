#include "agent/pmi/key_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace drover::pmi {
namespace {

/// About what the containers take for each key.
constexpr size_t kKeyOverhead = 128;

/// Consecutive nodes that each get the same number of consecutive tasks.
struct Block {
  size_t first_node = 0;
  size_t nodes = 0;
  size_t tasks_each = 0;
};

}  // namespace

std::optional<std::string> process_mapping(const std::vector<uint32_t>& node_of_task) {
  std::vector<Block> blocks;
  std::map<uint32_t, size_t> numbers;  // The libraries expect nodes in the order of their ranks.
  for (auto run = node_of_task.begin(); run != node_of_task.end();) {
    const auto end = std::find_if(run, node_of_task.end(), [&](uint32_t n) { return n != *run; });
    const Block next{numbers.try_emplace(*run, numbers.size()).first->second, 1,
                     static_cast<size_t>(end - run)};
    if (!blocks.empty() && blocks.back().tasks_each == next.tasks_each &&
        blocks.back().first_node + blocks.back().nodes == next.first_node) {
      ++blocks.back().nodes;
    } else {
      blocks.push_back(next);
    }
    run = end;
  }
  std::string text = "(vector";
  for (const Block& block : blocks) {
    text += fmt::format(",({},{},{})", block.first_node, block.nodes, block.tasks_each);
  }
  text += ")";
  return text.size() < kLongestValue ? std::optional(text) : std::nullopt;
}

KeySpace::KeySpace(const PmiLayout& layout)
    : own_tasks_(layout.own_tasks().size()),
      unsent_{layout.node},
      open_barriers_(layout.nodes.size()) {
  if (auto mapping = process_mapping(layout.node_of_task)) {
    values_["PMI_process_mapping"] = std::move(*mapping);
  }
}

Result<> KeySpace::put(KeyValue entry) {
  DROVER_CHECK(put_here(entry));
  unsent_.keys.push_back(std::move(entry));
  return {};
}

Result<> KeySpace::put_here(KeyValue entry) {
  if (entry.key.size() > kLongestKey || entry.value.size() > kLongestValue) {
    return fail(Fault::over_limit,
                "put a PMI key of {} bytes with a value of {}, and the limits are {} and {}",
                entry.key.size(), entry.value.size(), kLongestKey, kLongestValue);
  }
  size_.count += entry.key.size() + entry.value.size() + kKeyOverhead;
  if (size_ > kMostKeyBytes) {
    return fail(Fault::over_limit, "put more PMI keys than the {} that a step may have",
                format_size(kMostKeyBytes));
  }
  values_.insert_or_assign(std::move(entry.key), std::move(entry.value));
  return {};
}

std::optional<std::string> KeySpace::find(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<BarrierShare> KeySpace::enter_barrier(uint32_t task) {
  if (!entered_.insert(task).second || entered_.size() < own_tasks_) {
    return std::nullopt;
  }
  ++open_barriers_[unsent_.node];
  return std::exchange(unsent_, {unsent_.node});
}

Result<> KeySpace::receive(BarrierShare share) {
  if (share.node >= open_barriers_.size() || share.node == unsent_.node) {
    return fail(Fault::malformed, "got PMI keys from a node that is not another of the step's");
  }
  for (KeyValue& entry : share.keys) {
    DROVER_CHECK(put_here(std::move(entry)));
  }
  ++open_barriers_[share.node];
  return {};
}

bool KeySpace::leave_barrier() {
  if (entered_.size() < own_tasks_ ||
      std::ranges::find(open_barriers_, 0U) != open_barriers_.end()) {
    return false;
  }
  for (uint32_t& barriers : open_barriers_) {
    --barriers;
  }
  entered_.clear();
  return true;
}

}  // namespace drover::pmi
