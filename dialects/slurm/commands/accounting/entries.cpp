#include "dialects/slurm/commands/accounting/entries.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/job_fields.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using E = const Entry&;

/// For a measurement, which only a step has.
template <std::string (*kValue)(const StepRow&, const Usage&)>
std::string measured(E entry) {
  return entry.step != nullptr && entry.step->record.usage
             ? kValue(*entry.step, *entry.step->record.usage)
             : "";
}

std::string job_field(E entry, std::string_view name) {
  const std::string text = entry.step == nullptr ? field(*entry.row, name) : "";
  return text == "(null)" ? "" : text;
}

SlurmState slurm_state(E entry) {
  const JobStatus& status = entry.row->status();
  if (entry.step != nullptr) {
    return state_of(entry.step->record);
  }
  if (entry.is_earlier) {
    return state_of_earlier(status);
  }
  return status.state == State::exiting ? state_of(JobStatus{.state = State::running})
                                        : state_of(status);
}

std::string state(E entry) {
  constexpr std::string_view kPrefix = "cancelled by ";
  const SlurmState state = slurm_state(entry);
  const std::string_view detail = entry.row->status().outcome.detail;
  if (entry.step == nullptr && state.brief == "CA" && detail.starts_with(kPrefix)) {
    const std::string& uid =
        user_number(std::string(cut(detail.substr(kPrefix.size()), ':').first));
    return fmt::format("{}{}", state.full, starts_with_digit(uid) ? " by " + uid : "");
  }
  return std::string(state.full);
}

/// sacct shows only the low seven bits of a code, and 125 as the signal for a lack of memory.
std::string exit_text(ExitStatus status, std::string_view state) {
  constexpr int32_t kOutOfMemory = 125;
  return (state == "OOM" ? ExitStatus{0, kOutOfMemory}
                         : ExitStatus{status.code % 128, status.signal})
      .text();
}

std::string exit_code(E entry) {
  const std::string_view state = entry.brief_state();
  if (entry.step != nullptr) {
    return exit_text(exit_status_of(entry.step->record), state);
  }
  // The signal with which the scheduler ended a job is shown only for the job's steps.
  return exit_text(is_one_of(state, "CD F") ? exit_status_of(entry.row->status()) : ExitStatus{},
                   state);
}

std::string derived_exit_code(E entry) {
  const bool is_over = entry.is_earlier || has_ended(entry.row->status().state);
  return entry.step == nullptr
             ? exit_text(is_over ? derived_exit_status(*entry.row) : ExitStatus{}, "")
             : "";
}

Duration elapsed(E entry) {
  return std::chrono::floor<std::chrono::seconds>(entry.step != nullptr ? entry.step->run_time()
                                                                        : entry.row->run_time());
}

Tres tres_of(E entry) {
  return entry.step != nullptr ? entry.step->tres() : allocated(*entry.row->job);
}

Tres asked_tres(E entry) {
  return entry.step != nullptr ? entry.step->tres() : requested(entry.row->spec());
}

bool has_begun(E entry) { return entry.row->status().started.has_value(); }
Duration core_time(E entry) { return elapsed(entry) * tres_of(entry).resources.cores; }
std::string core_count(E entry) { return std::to_string(tres_of(entry).resources.cores); }
std::string seconds_text(Duration span) { return std::to_string(whole_seconds(span)); }
std::string padded_span(Duration span) { return format_span(span, true); }

std::string start_time(E entry) {
  if (entry.step != nullptr) {
    return format_time(entry.step->record.started);
  }
  const JobStatus& status = entry.row->status();
  // A job that ended without running starts at its end.
  return time_or(!status.started && has_ended(status.state) ? status.ended : status.started,
                 "Unknown");
}

std::string end_time(E entry) {
  const JobStatus& status = entry.row->status();
  // A running job has an end only if --truncate has given it one.
  const bool has_end =
      entry.is_earlier || has_ended(status.state) || status.state == State::running;
  const auto of_attempt = has_end ? status.ended : std::nullopt;
  return time_or(entry.step != nullptr ? entry.step->record.ended : of_attempt, "Unknown");
}

std::string node_list(E entry) {
  return text_or(compress_hosts(entry.step != nullptr ? entry.step->record.nodes
                                                      : nodes_of(entry.row->status())),
                 "None assigned");
}

/// How long the job waited once it was eligible.
Duration waited(const Row& row) {
  const Time end = row.status().started.value_or(row.status().ended.value_or(row.context->now));
  return std::chrono::floor<std::chrono::seconds>(
      std::max(end - row.eligible().value_or(end), Duration(0)));
}

Duration waited_core_time(const Row& row) {
  return waited(row) * requested(row.spec()).resources.cores;
}

std::string time_limit(const Row& row, bool in_minutes) {
  if (const auto limit = row.time_limit()) {
    return in_minutes ? std::to_string(std::chrono::ceil<std::chrono::minutes>(*limit).count())
                      : padded_span(*limit);
  }
  return row.status().started ? "UNLIMITED" : "Partition_Limit";
}

Usage usage_of(E entry) {
  return (entry.step != nullptr ? entry.step->record.usage : entry.row->status().outcome.usage)
      .value_or(Usage{});
}

Duration system_time(E entry) { return usage_of(entry).system_cpu.value_or(Duration(0)); }

/// Less than an hour is shown as "MM:SS.mmm".
std::string processor_time(Duration span) {
  return span < std::chrono::hours(1) && span > Duration(0)
             ? fmt::format("{}.{:03}", padded_span(span).substr(3), span.count() % 1000)
             : padded_span(span);
}

using Step = const StepRow&;
using Used = const Usage&;

uint32_t tasks_of(Step step) { return std::max(step.record.tasks, 1U); }

Bytes total_memory(Step step, Used usage) {
  return std::max(step.record.total_peak_memory, usage.peak_memory);
}

std::string size_text(Step step, Bytes size) {
  // The kernel counts in kilobytes, so an average is rounded to them too.
  return step.row->context->units.bytes(kibibytes(size.count / kibibytes(1).count));
}

std::string largest_memory(Step step, Used usage) { return size_text(step, usage.peak_memory); }
std::string mean_memory(Step step, Used usage) {
  return size_text(step, {total_memory(step, usage).count / tasks_of(step)});
}
std::string mean_cpu(Step step, Used usage) { return padded_span(usage.cpu / tasks_of(step)); }

std::string largest_node(Step step, Used /*usage*/) {
  const StepRecord& record = step.record;
  return text_or(record.largest_task_node, record.nodes.size() == 1 ? record.nodes.front() : "");
}

std::string largest_task(Step step, Used /*usage*/) {
  return std::to_string(step.record.largest_task);
}

std::string mean_tres(Step step, Used usage) {
  return fmt::format("cpu={},mem={}", mean_cpu(step, usage), mean_memory(step, usage));
}
std::string largest_tres(Step step, Used usage) { return "mem=" + largest_memory(step, usage); }
std::string total_tres(Step step, Used usage) {
  return fmt::format("cpu={},mem={}", padded_span(usage.cpu),
                     size_text(step, total_memory(step, usage)));
}

std::string frequency(E entry) {
  return entry.step != nullptr && entry.step->is_batch ? "0" : "Unknown";
}

std::string with_suffix(E entry, const std::string& id) {
  return entry.step != nullptr ? id + "." + entry.step->suffix() : id;
}

constexpr auto kEntryFields = std::to_array<ReportField<Entry>>({
    {"Account", 10, [](E e) { return text_or(e.row->spec().account, ""); }},
    {"AdminComment", 15},
    {"AllocCPUS", 10, core_count},
    {"AllocNodes", 10, [](E e) { return std::to_string(has_begun(e) ? tres_of(e).nodes : 0); }},
    {"AllocTRES", 10,
     [](E e) { return has_begun(e) ? tres_of(e).sorted_text(e.row->context->units) : ""; }},
    {"AssocID", 7},
    {"AveCPU", 10, measured<mean_cpu>},
    {"AveCPUFreq", 10},
    {"AveDiskRead", 14},
    {"AveDiskWrite", 14},
    {"AvePages", 10},
    {"AveRSS", 10, measured<mean_memory>},
    {"AveVMSize", 10},
    {"BlockID", 16},
    {"Cluster", 10, [](E e) { return e.row->cluster(); }},
    {"Comment", 14, [](E e) { return job_field(e, "comment"); }},
    {"Constraints", 19, [](E e) { return job_field(e, "feature"); }},
    {"ConsumedEnergy", 14},
    {"ConsumedEnergyRaw", 17},
    {"Container", 19},
    {"CPUTime", 10, [](E e) { return padded_span(core_time(e)); }},
    {"CPUTimeRAW", 10, [](E e) { return seconds_text(core_time(e)); }},
    {"DBIndex", -10},
    {"DerivedExitCode", 15,
     derived_exit_code},
    {"Elapsed", 10, [](E e) { return padded_span(elapsed(e)); }},
    {"ElapsedRaw", 10, [](E e) { return seconds_text(elapsed(e)); }},
    {"Eligible", 19,
     [](E e) { return e.step != nullptr ? start_time(e) : time_or(e.row->eligible(), "Unknown"); }},
    {"End", 19, end_time},
    {"ExitCode", 8, exit_code},
    {"Flags", 19},
    {"GID", 6, [](E e) { return job_field(e, "groupid"); }},
    {"Group", 9, [](E e) { return job_field(e, "groupname"); }},
    {"JobID", -12, [](E e) { return with_suffix(e, e.row->id()); }},
    {"JobIDRaw", -12, [](E e) { return with_suffix(e, e.row->raw_id()); }},
    {"JobName", 10,
     [](E e) { return text_or(e.step != nullptr ? e.step->record.name : e.row->spec().name, ""); }},
    {"Layout", 9},
    {"MaxDiskRead", 12},
    {"MaxDiskReadNode", 15},
    {"MaxDiskReadTask", 15},
    {"MaxDiskWrite", 12},
    {"MaxDiskWriteNode", 16},
    {"MaxDiskWriteTask", 16},
    {"MaxPages", 8},
    {"MaxPagesNode", 12},
    {"MaxPagesTask", 14},
    {"MaxRSS", 10, measured<largest_memory>},
    {"MaxRSSNode", 10, measured<largest_node>},
    {"MaxRSSTask", 10, measured<largest_task>},
    {"MaxVMSize", 10},
    {"MaxVMSizeNode", 14},
    {"MaxVMSizeTask", 14},
    {"McsLabel", 12},
    {"MinCPU", 10},
    {"MinCPUNode", 10},
    {"MinCPUTask", 10},
    {"NCPUS", 10, core_count},
    {"NNodes", 8, [](E e) { return std::to_string(tres_of(e).nodes); }},
    {"NodeList", 15, node_list},
    {"NTasks", 8, [](E e) { return e.step != nullptr ? std::to_string(e.step->record.tasks) : ""; }},
    {"Partition", 10, [](E e) { return job_field(e, "partition"); }},
    {"Priority", 10, [](E e) { return job_field(e, "prioritylong"); }},
    {"QOS", 10, [](E e) { return job_field(e, "qos"); }},
    {"QOSRAW", 6},
    {"Reason", 22,
     [](E e) -> std::string {
       // Slurm's database has only the reasons for which jobs wait.
       return e.step == nullptr && has_begun(e) ? "None" : job_field(e, "reason");
     }},
    {"ReqCPUFreq", 10, frequency},
    {"ReqCPUFreqGov", 13, frequency},
    {"ReqCPUFreqMax", 13, frequency},
    {"ReqCPUFreqMin", 13, frequency},
    {"ReqCPUS", 8, [](E e) { return std::to_string(asked_tres(e).resources.cores); }},
    {"ReqMem", 10,
     [](E e) {
       return e.step == nullptr ? e.row->context->units.megabytes(asked_tres(e).resources.memory)
                                : "";
     }},
    {"ReqNodes", 8, [](E e) { return std::to_string(asked_tres(e).nodes); }},
    {"ReqTRES", 10,
     [](E e) { return e.step == nullptr ? asked_tres(e).sorted_text(e.row->context->units) : ""; }},
    {"Reservation", 20, [](E e) { return job_field(e, "reservation"); }},
    {"ReservationId", 8},
    {"Reserved", 10, [](E e) { return e.step == nullptr ? padded_span(waited(*e.row)) : ""; }},
    {"ResvCPU", 10, [](E e) { return e.step == nullptr ? padded_span(waited_core_time(*e.row)) : ""; }},
    {"ResvCPURAW", 10, [](E e) { return e.step == nullptr ? seconds_text(waited_core_time(*e.row)) : ""; }},
    {"Start", 19, start_time},
    {"State", 10, state},
    {"Submit", 19,
     [](E e) { return e.step != nullptr ? start_time(e) : job_field(e, "submittime"); }},
    {"SubmitLine", 20},
    {"Suspended", 10, [](E e) { return padded_span(e.row->status().suspended_for); }},
    {"SystemComment", 15},
    {"SystemCPU", 10, [](E e) { return processor_time(system_time(e)); }},
    {"Timelimit", 10, [](E e) { return e.step == nullptr ? time_limit(*e.row, false) : ""; }},
    {"TimelimitRaw", 10, [](E e) { return e.step == nullptr ? time_limit(*e.row, true) : ""; }},
    {"TotalCPU", 10, [](E e) { return processor_time(usage_of(e).cpu); }},
    {"TRESUsageInAve", 14, measured<mean_tres>},
    {"TRESUsageInMax", 14, measured<largest_tres>},
    {"TRESUsageInMaxNode", 18},
    {"TRESUsageInMaxTask", 18},
    {"TRESUsageInMin", 14},
    {"TRESUsageInMinNode", 18},
    {"TRESUsageInMinTask", 18},
    {"TRESUsageInTot", 14, measured<total_tres>},
    {"TRESUsageOutAve", 15},
    {"TRESUsageOutMax", 15},
    {"TRESUsageOutMaxNode", 19},
    {"TRESUsageOutMaxTask", 19},
    {"TRESUsageOutMin", 15},
    {"TRESUsageOutMinNode", 19},
    {"TRESUsageOutMinTask", 19},
    {"TRESUsageOutTot", 15},
    {"UID", 6, [](E e) { return job_field(e, "userid"); }},
    {"User", 9, [](E e) { return job_field(e, "username"); }},
    {"UserCPU", 10, [](E e) { return processor_time(usage_of(e).cpu - system_time(e)); }},
    {"WCKey", 10, [](E e) { return job_field(e, "wckey"); }},
    {"WCKeyID", 10},
    {"WorkDir", 20, [](E e) { return job_field(e, "workdir"); }},
});

}  // namespace

std::string_view Entry::brief_state() const { return slurm_state(*this).brief; }

std::span<const ReportField<Entry>> entry_fields() { return kEntryFields; }

}  // namespace drover::frontend::slurm
