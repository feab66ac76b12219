#include <algorithm>

#include "cli/job_names.hpp"
#include "cli/pbs/program.hpp"
#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kHelp = R"(Usage: qdel [-W seconds] [-t range] [-b seconds] ID... | all
Cancels jobs: TERM, a grace period (-W), then KILL. -t picks members of an array.

Examples:
  qdel 12 13.head
  qdel -t 5-10 '14[]'
)";

Result<Control> read_control(const std::vector<Option>& options) {
  Control control{.action = Action::cancel};
  for (const auto& [letter, value, place] : options) {
    if (letter == 'W') {
      DROVER_TRY(control.grace, value == "force" ? Duration(0) : parse_duration(value));
    } else if (letter == 't') {
      DROVER_TRY(ArraySpec members, parse_array(value));
      control.members = std::move(members.indexes);
    } else if (letter != 'a' &&
               letter != 'b') {  // -a, not to wait for the job's end, always holds.
      return fail(Fault::unsupported, "{} is not supported; remove it", place);
    }
  }
  return control;
}

Result<int> qdel(const Words& words) {
  if (words.operands.empty()) {
    return fail(Fault::invalid, "name the jobs to delete, or say all");
  }
  DROVER_TRY(Control control, read_control(words.options));
  DROVER_TRY(Client client, connect_with(words.options));
  int status = 0;
  bool is_all = false;
  std::vector<JobId> ids;
  for (const std::string& operand : words.operands) {
    if (const auto id = parse_job_name(operand)) {
      ids.push_back(*id);
    } else if (lowercase(operand) == "all") {
      is_all = true;
    } else {
      report(id.error().message);
      status = exit_code_of(id.error());
    }
  }
  if (is_all) {
    DROVER_TRY(ids, own_live_jobs(client));
    std::ranges::reverse(ids);  // So that no queued job starts in the place of a deleted one.
  }
  std::vector<Control> controls;
  for (const JobId& id : ids) {
    control.job = id;
    controls.push_back(control);
  }
  DROVER_CHECK(control_jobs(client, controls, [&](const Control& sent, const Result<Done>& reply) {
    if (!reply && (!is_all || reply.error().fault != Fault::wrong_state)) {
      const bool is_unknown = reply.error().fault == Fault::unknown_job;
      report(is_unknown ? "nonexistent job id: " + to_string(sent.job)
                        : torque_message(reply.error()));
      status = exit_code_of(reply.error());
    }
  }));
  return status;
}

}  // namespace
}  // namespace drover::cli::pbs

int main(int argc, char** argv) {
  using namespace drover::cli::pbs;
  return run_main({"ab:cm:pt:W:", kHelp, qdel}, argc, argv);
}
