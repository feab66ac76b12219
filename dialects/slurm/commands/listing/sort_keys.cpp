#include "dialects/slurm/commands/listing/sort_keys.hpp"

#include <cstring>

#include "core/base/units.hpp"

namespace drover::frontend::slurm {

std::vector<SortKey> parse_sort_keys(std::string_view list) {
  std::vector<SortKey> keys;
  char before = ',';
  for (const char letter : list) {
    // "#P" asks for partitions in the order of the configuration, which sinfo starts from.
    if (std::string_view(",+-#").find(letter) == std::string_view::npos) {
      keys.push_back(
          {before == '#' && letter == 'P' ? "#p" : std::string(1, letter), before == '-'});
    }
    before = letter;
  }
  return keys;
}

std::string sort_key(std::string value, Ordering ordering) {
  switch (ordering) {
    case Ordering::numbers:
    case Ordering::text:
      break;
    case Ordering::spans:
      return std::to_string(parse_duration(value).value_or(Duration::max()).count());
    case Ordering::sizes:
      return std::to_string(parse_size(value).value_or(Bytes{}).count);
    case Ordering::node_states:
      // Slurm's numbers for the states rise in this order.
      return std::to_string(
          std::string_view("idle allocated mixed resv reserved drained drng draining down*")
              .find(value));
  }
  return value;
}

int compare_keys(const std::string& one, const std::string& other, Ordering ordering) {
  return ordering == Ordering::text ? one.compare(other) : ::strverscmp(one.c_str(), other.c_str());
}

}  // namespace drover::frontend::slurm
