#include "agent/slot/transfer_words.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace drover {
namespace {

constexpr auto kTransferFlags = std::to_array<std::pair<std::string_view, bool Transfer::*>>(
    {{"--optional", &Transfer::is_optional},
     {"--on-success", &Transfer::needs_success},
     {"--changes", &Transfer::takes_changes},
     {"--program", &Transfer::is_program}});

}  // namespace

std::vector<std::string> transfer_words(const Command& command, const std::vector<Transfer>& files,
                                        const os::Path& directory, const Placeholders& values) {
  std::vector<std::string> words;
  const auto add = [&](const Transfer& transfer) {
    for (const auto& [word, flag] : kTransferFlags) {
      if (transfer.*flag) {
        words.emplace_back(word);
      }
    }
    words.push_back(os::Path(directory / fill_path(transfer.on_node, values)).native());
  };
  std::ranges::for_each(files, add);
  for (const Transfer& transfer : command.stage_out) {
    if (&files == &command.stage_in && transfer.takes_changes) {
      add(transfer);
    }
  }
  return words;
}

std::vector<Transfer> read_transfer_words(std::span<const std::string> words) {
  std::vector<Transfer> transfers;
  Transfer next;
  for (const std::string& word : words) {
    const auto* flag =
        std::ranges::find_if(kTransferFlags, [&](const auto& one) { return one.first == word; });
    if (flag == kTransferFlags.end()) {
      next.on_node = word;
      transfers.push_back(std::exchange(next, {}));
    } else {
      next.*flag->second = true;
    }
  }
  return transfers;
}

}  // namespace drover
