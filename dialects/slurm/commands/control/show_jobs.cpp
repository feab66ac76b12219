#include <algorithm>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/slurm/commands/control/show.hpp"
#include "dialects/slurm/commands/jobs/job_fields.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/jobs/steps.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

class JobRecord {
 public:
  JobRecord(const Row& row, bool has_details) : row_(&row), has_details_(has_details) {
    add_identity();
    add_times();
    add_resources();
    add_files();
  }

  std::vector<std::string> lines;

 private:
  [[nodiscard]] std::string get(std::string_view name) const { return field(*row_, name); }
  [[nodiscard]] std::string date(std::string_view name) const {
    const std::string text = get(name);
    return is_one_of(text, "N/A NONE") ? "Unknown" : text;
  }

  template <class... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    lines.push_back(fmt::format(format, std::forward<Values>(values)...));
  }

  void add_identity() {
    const std::optional<ArraySpec>& array = row_->spec().array;
    std::string members;
    if (array) {
      members = fmt::format(" ArrayJobId={} ArrayTaskId={}", get("arrayjobid"), row_->members);
      members +=
          array->max_running ? fmt::format(" ArrayTaskThrottle={}", *array->max_running) : "";
    }
    add("JobId={}{} JobName={}", get("jobid"), members, get("name"));
    add("UserId={}({}) GroupId={}({}) MCS_label=N/A", get("username"), get("userid"),
        get("groupname"), get("groupid"));
    add("Priority={} Nice={} Account={} QOS={}{}", get("prioritylong"), get("nice"), get("account"),
        get("qos"), row_->spec().label("wckey") ? " WCKey=" + get("wckey") : "");
    add("JobState={} Reason={} Dependency={}", get("state"), get("reason"), get("dependency"));
    add("Requeue={} Restarts={} BatchFlag={} Reboot=0 ExitCode={}", get("requeue"),
        get("restartcnt"), get("batchflag"), exit_status_of(row_->status()).text());
    if (has_details_) {
      add("DerivedExitCode={}", derived_exit_status(*row_).text());
    }
  }

  void add_times() {
    add("RunTime={} TimeLimit={} TimeMin=N/A", format_span(row_->run_time(), true),
        span_or(row_->time_limit(), "UNLIMITED", true));
    add("SubmitTime={} EligibleTime={}", get("submittime"), date("eligibletime"));
    add("AccrueTime={}", date("accruetime"));
    add("StartTime={} EndTime={} Deadline={}", date("starttime"), date("endtime"), get("deadline"));
    const std::optional<Time> suspended = row_->status().suspended_since;
    add("SuspendTime={} SecsPreSuspend={}", time_or(suspended, "None"),
        suspended ? whole_seconds(row_->run_time()) : 0);
  }

  void add_resources() {
    const JobStatus& status = row_->status();
    add("Partition={} AllocNode:Sid={}:0", get("partition"), get("allocnodes"));
    add("ReqNodeList={} ExcNodeList={}", text_or(get("reqnodes")), text_or(get("excnodes")));
    const std::string planned = get("schednodes");
    add("NodeList={}{}", get("nodelist"), planned == "(null)" ? "" : " SchedNodeList=" + planned);
    if (status.started) {
      add("BatchHost={}", get("batchhost"));
    }
    add("NumNodes={}{} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:*:*", get("numnodes"),
        !status.started && was_given(row_->spec(), "nodes") ? "-" + get("maxnodes") : "",
        get("numcpus"), get("numtasks"), get("cpus-per-task"));
    add("TRES={}", get("tres-alloc"));
    add("Socks/Node=* NtasksPerN:B:S:C={}:0:*:* CoreSpec=*", get("ntpernode"));
    if (has_details_ && status.started) {
      add("JOB_GRES={}", text_or(format_gres(allocated(*row_->job).resources.others)));
      for (const NodeShare& share : status.allocation.value().shares) {
        add("  Nodes={} Mem={} GRES={}", share.node,
            share.resources.memory.count / mebibytes(1).count, format_gres(share.resources.others));
      }
    }
    add("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}", get("mincpus"),
        was_given(row_->spec(), "mem-per-cpu") ? "CPU" : "Node", get("minmemory"),
        get("mintmpdisk"));
    add("Features={} DelayBoot=00:00:00", get("feature"));
    if (!row_->spec().reservation.empty()) {
      add("Reservation={}", get("reservation"));
    }
    add("OverSubscribe={} Contiguous=0 Licenses={} Network=(null)", get("oversubscribe"),
        get("licenses"));
  }

  void add_files() {
    add("Command={}", get("command"));
    add("WorkDir={}", get("workdir"));
    if (row_->spec().label("comment")) {
      add("Comment={} ", get("comment"));
    }
    if (is_batch(row_->spec())) {
      add("StdErr={}", get("stderr"));
      add("StdIn={}", get("stdin"));
      add("StdOut={}", get("stdout"));
    }
    add("Power=");
    for (const auto& [key, name] : {std::pair("TresPerJob", "tres-per-job"),
                                    {"TresPerNode", "tres-per-node"},
                                    {"TresPerTask", "tres-per-task"}}) {
      if (get(name) != "N/A") {
        add("{}={}", key, get(name));
      }
    }
    add_mail(row_->spec().mail);
    lines.emplace_back();
  }

  void add_mail(const Mail& mail) {
    std::vector<std::string> types;
    for (const auto& [is_set, type] : {std::pair(mail.on_start, "BEGIN"),
                                       {mail.on_end, "END"},
                                       {mail.on_failure, "FAIL"},
                                       {mail.on_requeue, "REQUEUE"}}) {
      if (is_set) {
        types.emplace_back(type);
      }
    }
    if (!types.empty()) {
      add("MailUser={} MailType={}", text_or(join(mail.to, ","), get("username")),
          join(types, ","));
    }
  }

  const Row* row_;
  bool has_details_;
};

std::vector<std::string> step_record(const StepRow& step) {
  const auto get = [&](std::string_view name) { return find_field(step_fields(), name)->of(step); };
  return {fmt::format("StepId={} UserId={} StartTime={} TimeLimit={}", step.id(), get("userid"),
                      get("starttime"), span_or(step.record.time_limit, "UNLIMITED", true)),
          fmt::format("State={} Partition={} NodeList={}", get("stepstate"), get("partition"),
                      get("nodes")),
          fmt::format("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", step.record.nodes.size(),
                      get("numcpus"), get("numtasks"), get("stepname")),
          "TRES=" + (step.is_batch ? "(null)" : step.tres().sorted_text({}))};
}

}  // namespace

Result<> show_jobs(Client& client, const ShowRequest& request) {
  RowQuery query{.adds_recent = true,
                 .needs_reasons = true,
                 .needs_parents = true,
                 .needs_steps = request.has_details};
  DROVER_TRY(query.filter, JobFilter::of_ids(request.which));
  bool has_any = false;
  DROVER_TRY(const auto unknown, visit_rows(client, query, [&](const Row& row) {
               has_any = true;
               print_record(JobRecord(row, request.has_details).lines, request.is_one_line);
             }));
  if (!unknown.empty()) {
    return unknown_job(unknown.front());
  }
  print(has_any ? "" : "No jobs in the system\n");
  return {};
}

Result<> show_steps(Client& client, const ShowRequest& request) {
  DROVER_TRY(const JobFilter filter, JobFilter::of_ids(request.which));
  bool has_any = false;
  DROVER_CHECK(visit_running_steps(client, filter, [&](const StepRow& step) {
    has_any = true;
    print_record(step_record(step), request.is_one_line);
  }));
  if (!has_any && !request.which.empty()) {
    return fail(Fault::unknown_name, "Job step {} not found", printable(request.which));
  }
  print(has_any ? "" : "No job steps in the system\n");
  return {};
}

}  // namespace drover::frontend::slurm
