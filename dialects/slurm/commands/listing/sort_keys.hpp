#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The orders that squeue and sinfo are given with --sort.

namespace drover::frontend::slurm {

/// How a field's values compare. With `numbers`, runs of digits compare by value.
enum class Ordering : uint8_t { numbers, text, spans, sizes, node_states };

struct SortKey {
  std::string letter;
  bool is_reversed = false;
};

/// Reads "P,t,-p". As in Slurm, the commas may be left out.
std::vector<SortKey> parse_sort_keys(std::string_view list);

/// Turns a value as it is shown into what compare_keys() takes.
std::string sort_key(std::string value, Ordering ordering);
int compare_keys(const std::string& one, const std::string& other, Ordering ordering);

}  // namespace drover::frontend::slurm
