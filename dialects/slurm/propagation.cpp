#include "dialects/slurm/propagation.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "client/submission/process_limits.hpp"
#include "client/text/check_choice.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {

Result<std::vector<ProcessLimit>> limits_to_propagate(std::string_view list) {
  const std::string names = uppercase(list.empty() ? "ALL" : list);
  std::vector<ProcessLimit> chosen;
  for (const std::string_view name : items_of(names)) {
    DROVER_CHECK(
        check_choice(name, "ALL NONE AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK"));
    std::ranges::copy_if(
        current_process_limits(), std::back_inserter(chosen),
        [&](const ProcessLimit& one) { return name == "ALL" || name == uppercase(one.name); });
  }
  return chosen;
}

}  // namespace drover::frontend::slurm
