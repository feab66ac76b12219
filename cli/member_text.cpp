#include "cli/member_text.hpp"

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/dependency_status.hpp"

namespace drover::frontend {

std::string row_text(const JobView& job) {
  std::vector<std::string> cells;
  for (const std::string& value : job.status.row) {
    const std::vector<std::string>& columns = job.definition.spec.sweep.value().columns;
    cells.push_back(columns.size() == 1 ? value
                                        : fmt::format("{}={}", columns.at(cells.size()), value));
  }
  return join(cells, " ");
}

std::string label_of(const JobView& job) {
  constexpr size_t kWidest = 200;
  return job.status.row.empty() ? to_string(job.id)
                                : fmt::format("{} ({})", to_string(job.id),
                                              clipped(printable(row_text(job)), kWidest));
}

std::string describe(const PresentUse& use) {
  return fmt::format("{:.1f} cores and {}", use.cores, format_size(use.memory));
}

bool has_gone_well(const JobView& job) {
  const JobSpec& spec = job.definition.spec;
  return job.status.state == State::succeeded ||
         ((!spec.step.empty() || !spec.campaign.empty()) &&
          dependency_status_of(job.status).passes_on == SkipCause::unneeded);
}

}  // namespace drover::frontend
