#include "dialects/slurm/commands/program.hpp"

#include <map>
#include <string_view>

#include "client/text/terminal.hpp"

namespace drover::frontend::slurm {

int report_error(const Error& error) {
  using enum Fault;
  static const std::map<Fault, std::string_view> kPhrases = {
      {unknown_job, "Invalid job id specified"},
      {unknown_queue, "Invalid partition name specified"},
      {bad_dependency, "Job dependency problem"},
      {forbidden, "Access/permission denied"},
      {queue_denied, "User's group not permitted to use this partition"},
      {queue_closed, "Required partition not available (inactive or drain)"},
      {over_limit, "Requested node configuration is not available"},
      {unknown_resource, "Invalid generic resource (gres) specification"},
      {queue_full,
       "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
      {user_queue_full,
       "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"}};
  const auto phrase = kPhrases.find(error.fault);
  report(phrase == kPhrases.end() ? "error: " + error.message
                                  : fmt::format("error: {}: {}", phrase->second, error.message));
  return 1;
}

}  // namespace drover::frontend::slurm
