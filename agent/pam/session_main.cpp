// drover-session FOLDER USER [PID] says by its exit code whether the user has a job on this node.
// With a process, it moves that into the job, and prints the job's variables. pam_drover runs it as
// root. It reads the supervisors' own records, so it works while the agent is down.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "agent/slot/posix/cgroup.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/slot.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Finds the user's latest job that is running.
Result<SlotRecord> find_job(const os::Path& folder, const std::string& user) {
  std::optional<SlotRecord> latest;
  bool has_job_without_cgroup = false;
  std::error_code absent;
  for (const auto& slot : std::filesystem::directory_iterator(folder / "spool", absent)) {
    std::optional<SlotRecord> record =
        read_record(os::try_open(slot.path() / kRecordFile, O_RDONLY).get());
    if (!record || record->owner != user || record->result || !record->may_have_started) {
      continue;
    }
    has_job_without_cgroup = has_job_without_cgroup || !record->cgroup;
    // A frozen job would freeze the session. The cgroup is gone once the job has ended.
    if (record->cgroup && Cgroup::at(*record->cgroup)->is_thawed() &&
        (!latest || latest->attempt < record->attempt)) {
      latest = std::move(record);
    }
  }
  if (!latest) {
    return fail(Fault::forbidden, "{}",
                has_job_without_cgroup
                    ? "this node has no cgroups, so a session cannot join your job"
                    : "you have no job running on this node");
  }
  return *latest;
}

Result<> run_session(const std::vector<std::string>& words) {
  DROVER_TRY(const SlotRecord job, find_job(words.at(0), words.at(1)));
  if (words.size() == 2) {
    return {};
  }
  const pid_t session = parse_integer<pid_t>(words.at(2)).value_or(-1);
  DROVER_CHECK(Cgroup::at(job.cgroup.value())->admit(session));
  if (!job.devices.cpus.empty()) {
    bind_to(session, job.devices.cpus);
  }
  fmt::print("DROVER_JOB_ID={}\nDROVER_SCRATCH={}\nTMPDIR={}\n{}={}\n", to_string(job.attempt.job),
             job.scratch, job.scratch, kMarkVariable, job.mark);
  return {};
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  const drover::Result<> done = drover::run_session({argv + 1, argv + argc});
  if (!done) {
    fmt::print("{}\n", done.error().message);
  }
  return done ? 0 : 1;
} catch (const std::exception& /*error*/) {
  std::fputs("drover-session is started by pam_drover, not by hand\n", stderr);
  return 2;
}
