#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "client/steps/posix/step_queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/accounting/entries.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSstatHelp = R"(Usage: sstat [OPTIONS] -j JOB[.STEP],...
Shows what your running steps have used so far, as Slurm's sstat does. JOB.batch is the job's script.
  -a (all of a job's steps)   -n (no header)   -p, -P (parsable)   -o FIELD[%WIDTH],...   -e (lists the fields)
)";

using enum Takes;
constexpr auto kSstatOptions = std::to_array<OptionSpec>({{"jobs", value, 'j'},
                                                          {"allsteps", nothing, 'a'},
                                                          {"noheader", nothing, 'n'},
                                                          {"parsable", nothing, 'p'},
                                                          {"parsable2", nothing, 'P'},
                                                          {"noconvert", nothing},
                                                          {"format", value, 'o'},
                                                          {"fields", value, 'o'},
                                                          {"helpformat", nothing, 'e'}});

constexpr std::string_view kUsualSstatFields =
    "JobID MaxVMSize MaxVMSizeNode MaxVMSizeTask AveVMSize MaxRSS MaxRSSNode MaxRSSTask AveRSS "
    "MaxPages MaxPagesNode MaxPagesTask AvePages MinCPU MinCPUNode MinCPUTask AveCPU NTasks "
    "AveCPUFreq ReqCPUFreqMin ReqCPUFreqMax ReqCPUFreqGov ConsumedEnergy MaxDiskRead "
    "MaxDiskReadNode MaxDiskReadTask AveDiskRead MaxDiskWrite MaxDiskWriteNode MaxDiskWriteTask "
    "AveDiskWrite TRESUsageInAve TRESUsageInMax TRESUsageInMaxNode TRESUsageInMaxTask "
    "TRESUsageInMin TRESUsageInMinNode TRESUsageInMinTask TRESUsageInTot TRESUsageOutAve "
    "TRESUsageOutMax TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMin TRESUsageOutMinNode "
    "TRESUsageOutMinTask TRESUsageOutTot";

/// These are those of sacct's fields that describe a running step, with a few other widths and
/// places.
std::vector<ReportField<Entry>> sstat_fields() {
  std::vector<ReportField<Entry>> fields;
  for (ReportField<Entry> one : entry_fields()) {
    if (one.name == "NodeList") {
      fields.push_back({"Nodelist", 20, one.value});
    } else if (one.name == "JobID") {
      fields.push_back({one.name, one.width, [](const Entry& entry) {
                          return entry.row->raw_id() + "." + entry.step->suffix();
                        }});
    } else if (is_one_of(one.name, kUsualSstatFields) ||
               is_one_of(one.name, "ConsumedEnergyRaw ReqCPUFreq")) {
      one.width = one.name.starts_with("AveDisk") ? 12 : one.width;
      fields.push_back(one);
    }
    if (one.name == "NTasks") {
      fields.push_back({"Pids", 20});
    }
  }
  const auto position = [&](std::string_view name) {
    return std::ranges::find(fields, name, &ReportField<Entry>::name);
  };
  std::iter_swap(position("ReqCPUFreqGov"), position("ReqCPUFreqMin"));
  return fields;
}

/// Returns the job's steps, with the usage that its first node reports for those that run.
Result<std::vector<StepView>> with_current_usage(const Row& row) {
  const JobStatus& status = row.status();
  std::vector<StepView> records(row.steps.begin(), row.steps.end());
  const AttemptId attempt{row.job->id, status.attempts};
  const auto is_running = [&](const StepView& one) {
    return one.attempt == attempt && !one.step.ended;
  };
  if (std::ranges::any_of(records, is_running)) {
    DROVER_TRY(const std::vector<StepRecord> running, steps::running_steps(row.job->id));
    std::erase_if(records, is_running);
    for (const StepRecord& step : running) {
      records.push_back({attempt, step});
    }
  }
  return records;
}

/// Without --allsteps, a job as a whole stands for its first running step that srun started.
void print_running_steps(const Report<Entry>& table, const Row& row, const Targets& targets,
                         bool shows_all) {
  std::vector<StepRow> steps = steps_of(row, shows_all ? Targets{} : targets);
  std::erase_if(steps, [](const StepRow& step) { return step.record.ended.has_value(); });
  if (steps.empty()) {
    report("error: No steps running for job " + row.id());
  }
  if (!shows_all && targets.names_whole(*row.job)) {
    std::erase_if(steps, [](const StepRow& step) { return step.is_batch; });
    steps.resize(std::min<size_t>(steps.size(), 1));
  }
  for (const StepRow& step : steps) {
    table.print_line({&row, &step});
  }
}

Result<int> sstat(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_command(arguments, kSstatOptions));
  const std::vector<ReportField<Entry>> fields = sstat_fields();
  if (words.has('e')) {
    Report<Entry>::print_names(fields);
    return 0;
  }
  std::vector<std::string> ids = list_in(words, "jobs");
  ids.insert(ids.end(), words.operands.begin(), words.operands.end());
  RowQuery query{.needs_steps = true};
  DROVER_TRY(query.filter, JobFilter::of_ids(join(ids, ",")));
  DROVER_TRY(query.units, Units::from(words));
  const Targets& targets = query.filter.targets;
  if (targets.ids.empty()) {
    return fail(Fault::invalid, "You didn't give me any jobs to stat; name them with -j");
  }
  DROVER_TRY(const auto table,
             Report<Entry>::from(words, fields,
                                 words.has('o') ? join(list_in(words, "format"), ",")
                                                : std::string(kUsualSstatFields)));
  DROVER_TRY(Client client, connect());
  table.print_header();

  // As in Slurm, a job with nothing to show draws a message but is no failure.
  int code = 0;
  DROVER_TRY(const auto unknown, visit_rows(client, query, [&](const Row& row) {
               Row measured = row;
               const Result<std::vector<StepView>> records = with_current_usage(row);
               if (!records) {
                 code = report_error(records.error());
                 return;
               }
               measured.steps = *records;
               print_running_steps(table, measured, targets, words.has('a'));
             }));
  for (const JobId& id : unknown) {
    report("error: couldn't get steps for job " + id_text(id));
  }
  return code;
}

}  // namespace

constexpr Program kSstat{"sstat", kSstatHelp, sstat};

}  // namespace drover::frontend::slurm
