// The subcommand that lists a job's steps.

#include <algorithm>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

std::string describe_step_end(const StepRecord& step) {
  return step.reason == Reason::exited || step.reason == Reason::signalled
             ? describe(Outcome{
                   .reason = step.reason, .exit_code = step.exit_code, .signal = step.signal})
             : replace_all(to_string(step.reason), "_", " ");
}

void print_steps(const std::vector<StepView>& views) {
  Table table({{"STEP"},
               {"ATTEMPT", kRightAligned},
               {.title = "NAME", .may_shorten = true},
               {"TASKS", kRightAligned},
               {"CORES", kRightAligned},
               {"RAN", kRightAligned},
               {"CPU", kRightAligned},
               {"MEM", kRightAligned},
               {"NODES"},
               {"END"}});
  const Time now = os::now();
  for (const auto& [attempt, step] : views) {
    table.add({{fmt::format("{}.{}", to_string(attempt.job), step.number)},
               {std::to_string(attempt.number)},
               {step.name},
               {std::to_string(step.tasks)},
               {std::to_string(step.resources.cores)},
               {format_duration(std::max(step.ended.value_or(now) - step.started, Duration(0)))},
               {step.usage ? format_duration(step.usage->cpu) : "-"},
               {step.usage ? format_size(step.usage->peak_memory) : "-"},
               {compress_hosts(step.nodes)},
               {step.ended ? describe_step_end(step) : "-"}});
  }
  table.print();
}

}  // namespace

Result<Exit> steps(const JobId& id, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const JobView job, find_job(client, id));
  DROVER_TRY(const StepPage found, fetch_steps(client, {{job.id}}));
  if (format == Format::json) {
    json::List list;
    for (const StepView& view : found.steps) {
      list.add(json::step(view));
    }
    list.close();
  } else if (found.steps.empty()) {
    report(fmt::format("job {} has started no steps", to_string(job.id)));
  } else {
    print_steps(found.steps);
  }
  return Exit::success;
}

}  // namespace drover::frontend
