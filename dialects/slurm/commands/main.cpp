#include <array>
#include <map>

#include "client/text/terminal.hpp"
#include "dialects/slurm/commands/program.hpp"

namespace drover::cli::slurm {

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

}  // namespace drover::cli::slurm

int main(int argc, char** argv) {
  using namespace drover::cli::slurm;
  const std::array programs = {&kSbatch, &kSqueue, &kScancel, &kSacct, &kSinfo, &kSrun, &kScontrol};
  const auto version = []() -> std::string {
    return "slurm 22.05.8 (Drover " DROVER_VERSION ")\n";
  };
  return drover::cli::run_command_suite({programs, version, report_error}, argc, argv);
}
