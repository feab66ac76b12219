#pragma once

#include <functional>
#include <string>
#include <vector>

#include "planner/logs/score.hpp"

namespace drover::cli {

struct Outturn {
  std::string name;
  std::string policy;
  std::optional<Overrun> overrun;
  Score score;
};

/// Figures as text, for a terminal or a page. The first column names the row.
struct Sheet {
  std::vector<std::string> titles;
  std::vector<std::vector<std::string>> rows;
};

using Breakdown = std::vector<Figures> Score::*;

std::string describe(const Workload& workload);
Sheet summary_of(const std::vector<Outturn>& results);
/// The first `most` rows, with the trials side by side.
Sheet breakdown_of(const std::vector<Outturn>& results, Breakdown breakdown, size_t most);

void print_sheet(const Sheet& sheet);
/// An object or, for several trials, an array of them.
std::string to_json(const Workload& workload, const std::vector<Outturn>& results);

}  // namespace drover::cli
