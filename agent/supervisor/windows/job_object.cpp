#include "agent/supervisor/windows/job_object.hpp"

#include <psapi.h>

#include <span>

#include "agent/slot/assignment.hpp"

namespace drover {
namespace {

/// This is the exit code of a console program after Ctrl-C, so it is not mistaken for a program's
/// own.
constexpr UINT kEndedFromOutside = 0xC000013A;

template <class Facts>
Facts facts_of(const os::Handle& job, JOBOBJECTINFOCLASS kind) {
  Facts facts{};
  ::QueryInformationJobObject(job.get(), kind, &facts, sizeof facts, nullptr);
  return facts;
}

}  // namespace

Result<JobObject> JobObject::create(Options options) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{.JobMemoryLimit = options.memory.count};
  limits.BasicLimitInformation.LimitFlags =
      (options.memory.count > 0 ? JOB_OBJECT_LIMIT_JOB_MEMORY : 0) |
      (options.nice > 0 ? JOB_OBJECT_LIMIT_PRIORITY_CLASS : 0) |
      (options.max_processes ? JOB_OBJECT_LIMIT_ACTIVE_PROCESS : 0);
  limits.BasicLimitInformation.ActiveProcessLimit = options.max_processes.value_or(0);
  limits.BasicLimitInformation.PriorityClass =
      options.nice < kDesktopNice ? BELOW_NORMAL_PRIORITY_CLASS : IDLE_PRIORITY_CLASS;
  DROVER_TRY(os::Handle job, os::make_job(limits));
  os::Handle port(::CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 1));
  JOBOBJECT_ASSOCIATE_COMPLETION_PORT link{.CompletionPort = port.get()};
  if (::SetInformationJobObject(job.get(), JobObjectAssociateCompletionPortInformation, &link,
                                sizeof link) == 0) {
    return os::system_failure("watch", "a Job Object");
  }
  return JobObject(std::move(job), std::move(port), std::move(options.signals));
}

Result<> JobObject::start(os::Launch first) {
  first.job = job_.get();
  DROVER_TRY(first_, os::start(first));
  return {};
}

ProcessTree::Changes JobObject::reap() {
  DWORD message = 0;
  ULONG_PTR key = 0;
  OVERLAPPED* process = nullptr;
  while (::GetQueuedCompletionStatus(port_.get(), &message, &key, &process, 0) != 0) {
    has_run_out_of_memory_ = has_run_out_of_memory_ || message == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT;
    has_hit_process_limit_ =
        has_hit_process_limit_ || message == JOB_OBJECT_MSG_ACTIVE_PROCESS_LIMIT;
  }
  Changes changes;
  if (DWORD exit_code = 0;
      first_ && os::has_ended(first_) && ::GetExitCodeProcess(first_.get(), &exit_code) != 0) {
    changes.first_process = {static_cast<int32_t>(exit_code)};
    first_ = {};
  }
  changes.is_any_left = first_ || !process_ids().empty();
  return changes;
}

std::vector<DWORD> JobObject::process_ids() const {
  constexpr size_t kMostProcesses = 16'384;
  std::vector<ULONG_PTR> storage(kMostProcesses);
  auto* list = reinterpret_cast<JOBOBJECT_BASIC_PROCESS_ID_LIST*>(storage.data());
  ::QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, list,
                              kMostProcesses * sizeof(ULONG_PTR), nullptr);
  const std::span ids(&list->ProcessIdList[0], list->NumberOfProcessIdsInList);
  return {ids.begin(), ids.end()};
}

/// Checks that the process is in this job, because its id may have been used again since it was
/// listed.
os::Handle JobObject::open_member(DWORD id, DWORD access) const {
  os::Handle process(::OpenProcess(access | PROCESS_QUERY_INFORMATION, FALSE, id));
  BOOL is_member = FALSE;
  return process && ::IsProcessInJob(process.get(), job_.get(), &is_member) != 0 && is_member != 0
             ? std::move(process)
             : os::Handle();
}

void JobObject::freeze() {
  static auto* const kSuspend = os::system_function<LONG(HANDLE)>("NtSuspendProcess");
  // This repeats until it finds no process that was started meanwhile.
  for (bool found_more = true; std::exchange(found_more, false);) {
    for (const DWORD id : process_ids()) {
      if (os::Handle process =
              frozen_.contains(id) ? os::Handle() : open_member(id, PROCESS_SUSPEND_RESUME)) {
        kSuspend(process.get());
        frozen_[id] = std::move(process);
        found_more = true;
      }
    }
  }
}

void JobObject::thaw(const std::vector<uint32_t>& /*cpus*/) {
  static auto* const kResume = os::system_function<LONG(HANDLE)>("NtResumeProcess");
  for (const auto& [id, process] : std::exchange(frozen_, {})) {
    kResume(process.get());
  }
}

bool JobObject::signal_listeners(Signal signal) {
  // The folder belongs to the job and could be a link, so it is opened with the job's rights.
  const os::AsJob rights;
  return signals_ &&
         os::try_open(*signals_ / kSignalNames.at(value_of(signal)), O_WRONLY | O_CREAT);
}

void JobObject::signal_all(Signal signal) {
  using enum Signal;
  if (signal == stop || signal == tstp) {
    freeze();
  } else if (signal == cont) {
    thaw({});
  } else if (signal == Signal::kill ||
             (!signal_listeners(signal) && signal != urgent && signal != winch)) {
    JobObject::kill();  // On Linux too, these signals kill a process that does not handle them.
  }
}

void JobObject::kill() { ::TerminateJobObject(job_.get(), kEndedFromOutside); }

ProcessTree::Sample JobObject::sample() {
  Bytes memory;
  for (const DWORD id : process_ids()) {
    PROCESS_MEMORY_COUNTERS counters{};
    ::GetProcessMemoryInfo(open_member(id, PROCESS_VM_READ).get(), &counters, sizeof counters);
    memory.count += counters.PagefileUsage;
  }
  peak_sample_ = std::max(peak_sample_, memory);
  return {total(), memory, has_hit_process_limit_};
}

Usage JobObject::total() const {
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
  const auto times =
      facts_of<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION>(job_, JobObjectBasicAccountingInformation);
  const auto sizes =
      facts_of<JOBOBJECT_EXTENDED_LIMIT_INFORMATION>(job_, JobObjectExtendedLimitInformation);
  return {std::chrono::round<Duration>(
              Ticks(times.TotalUserTime.QuadPart + times.TotalKernelTime.QuadPart)),
          std::max(peak_sample_, Bytes{sizes.PeakJobMemoryUsed})};
}

}  // namespace drover
