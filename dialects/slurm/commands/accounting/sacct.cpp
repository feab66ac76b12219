#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/accounting/entries.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/jobs/states.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSacctHelp = R"(Usage: sacct [OPTIONS]
Lists jobs and their steps, ended ones too, as Slurm's sacct does: by default your own since midnight.
  -j ids   -u users   -a (all users)   -S time   -E time   -s states   -r partitions   -A accounts   --name
  -X (no steps)   -D (earlier attempts too)   -n (no header)   -p, -P (parsable)   --units K|M|G
  -b (brief)   -l (long)   -o FIELD[%WIDTH],...   -e (lists the fields)
)";

using enum Takes;
constexpr auto kSacctOptions = std::to_array<OptionSpec>({{"jobs", value, 'j'},
                                                          {"users", value, 'u'},
                                                          {"uid", value, 'u'},
                                                          {"allusers", nothing, 'a'},
                                                          {"groups", value, 'g'},
                                                          {"gid", value, 'g'},
                                                          {"starttime", value, 'S'},
                                                          {"endtime", value, 'E'},
                                                          {"states", value, 's'},
                                                          {"partitions", value, 'r'},
                                                          {"accounts", value, 'A'},
                                                          {"name"},
                                                          {"qos", value, 'q'},
                                                          {"wckeys", value, 'W'},
                                                          {"constraints", value, 'C'},
                                                          {"nodelist", value, 'N'},
                                                          {"nnodes", value, 'i'},
                                                          {"ncpus", value, 'I'},
                                                          {"timelimit-min", value, 'k'},
                                                          {"timelimit-max", value, 'K'},
                                                          {"clusters", value, 'M'},
                                                          {"allocations", nothing, 'X'},
                                                          {"duplicates", nothing, 'D'},
                                                          {"truncate", nothing, 'T'},
                                                          {"noheader", nothing, 'n'},
                                                          {"parsable", nothing, 'p'},
                                                          {"parsable2", nothing, 'P'},
                                                          {"delimiter"},
                                                          {"units"},
                                                          {"noconvert", nothing},
                                                          {"brief", nothing, 'b'},
                                                          {"long", nothing, 'l'},
                                                          {"format", value, 'o'},
                                                          {"fields", value, 'o'},
                                                          {"helpformat", nothing, 'e'},
                                                          // These ask for what is always so.
                                                          {"allclusters", nothing, 'L'},
                                                          {"federation", nothing},
                                                          {"local", nothing},
                                                          {"use-local-uid", nothing}});

constexpr std::string_view kLongFields =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,"
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,"
    "AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,"
    "TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,"
    "TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,"
    "TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

/// -b, -l and each -o add to the fields.
std::string sacct_format(const ParsedArguments& words) {
  std::string format = words.has('b') ? "JobID,State,ExitCode," : "";
  format += words.has('l') ? std::string(kLongFields) + "," : "";
  format += join(list_in(words, "format"), ",");
  return !format.empty()
             ? format
             : os::variable("SACCT_FORMAT")
                   .value_or("JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode");
}

/// The least and the most that an amount may be.
struct Bounds {
  uint64_t least = 0;
  uint64_t most = UINT64_MAX;

  [[nodiscard]] bool include(uint64_t amount) const { return least <= amount && amount <= most; }
};

/// Reads "4" or "2-8".
Result<Bounds> parse_bounds(const std::optional<std::string>& text) {
  Bounds bounds;
  if (text) {
    const auto [least, most] = cut(*text, '-');
    DROVER_TRY(bounds.least, parse_count(least, 0));
    DROVER_TRY(bounds.most, parse_count(most.value_or(least), 0));
  }
  return bounds;
}

/// The conditions of sacct's that apply to each attempt of a job.
class AttemptFilter {
 public:
  /// Takes the states out of `jobs`, since a job may have been in one earlier.
  static Result<AttemptFilter> from(const ParsedArguments& words, JobFilter& jobs, Time now) {
    AttemptFilter filter;
    filter.states_ = std::exchange(jobs.states, {});
    const bool has_ids = !jobs.targets.ids.empty();
    const bool has_states = !filter.states_.empty();
    if (words.has('S') || !has_ids) {
      DROVER_TRY(filter.since_,
                 parse_date(words.value('S').value_or(has_states ? "now" : "today"), now, false));
    }
    filter.until_ = has_states && (words.has('S') || !has_ids) ? filter.since_ : now;
    if (words.has('E')) {
      DROVER_TRY(filter.until_, parse_date(*words.value('E'), now, false));
    }
    if (filter.since_ > filter.until_) {
      return fail(Fault::invalid, "Start time ({}) is after end time ({})",
                  format_date(filter.since_), format_date(filter.until_));
    }
    // Times are shown and given in whole seconds.
    using std::chrono::seconds;
    filter.since_ = std::chrono::floor<seconds>(filter.since_);
    filter.until_ = std::chrono::floor<seconds>(filter.until_) + seconds(1) - Duration(1);
    filter.has_window_ = !has_ids || words.has('S') || words.has('E');

    DROVER_TRY(filter.nodes_, parse_bounds(words.value('i')));
    DROVER_TRY(filter.cores_, parse_bounds(words.value('I')));
    if (words.has('k') || words.has('K')) {
      DROVER_TRY(const auto least, parse_time_limit(words.value('k').value_or("0")));
      DROVER_TRY(const auto most,
                 parse_time_limit(words.value('K').value_or(words.value('k').value_or(""))));
      filter.limit_ = {milliseconds_in(least.value_or(Duration(0))), milliseconds_in(most)};
    }
    return filter;
  }

  [[nodiscard]] Time since() const { return since_; }

  /// The states that a job can be in now, if its latest attempt is to be admitted.
  [[nodiscard]] StateSet present_states() const {
    const auto has = [&](std::string_view state) { return std::ranges::count(states_, state) > 0; };
    if (has("PD")) {
      return kAllStates;
    }
    return states_called(states_) | (has("R") ? kStatesOnNodes | kEndedStates : StateSet{});
  }

  [[nodiscard]] bool admits(const Entry& entry) const {
    const Tres tres = allocated(*entry.row->job);
    const bool is_in_time =
        states_.empty()
            ? !has_window_ || overlaps(entry.row->eligible(), end_of(entry))
            : std::ranges::any_of(states_, [&](auto state) { return was_in(state, entry); });
    return is_in_time && nodes_.include(tres.nodes) && cores_.include(tres.resources.cores) &&
           limit_.include(milliseconds_in(entry.row->time_limit()));
  }

  /// Cuts a run's times down to the window, for --truncate. One that goes on ends with the window.
  void truncate(Time& start, std::optional<Time>& end) const {
    const Time last = std::chrono::floor<std::chrono::seconds>(until_);
    start = std::clamp(start, since_, last);
    end = std::clamp(end.value_or(last), since_, last);
  }

 private:
  static uint64_t milliseconds_in(const std::optional<Duration>& limit) {
    return limit ? static_cast<uint64_t>(limit->count()) : UINT64_MAX;
  }

  static std::optional<Time> end_of(const Entry& entry) {
    const JobStatus& status = entry.row->status();
    return entry.is_earlier || has_ended(status.state) ? status.ended : std::nullopt;
  }

  [[nodiscard]] bool overlaps(std::optional<Time> start, std::optional<Time> end) const {
    return start && *start <= until_ && end.value_or(kNever) >= since_;
  }

  [[nodiscard]] bool was_in(std::string_view state, const Entry& entry) const {
    const std::optional<Time> start = entry.row->status().started;
    const std::optional<Time> end = end_of(entry);
    // A job that left the state within the window's first second was not in it.
    const auto before = [](std::optional<Time> time) {
      return time ? std::optional(*time - std::chrono::seconds(1)) : std::nullopt;
    };
    if (state == "PD") {
      return overlaps(entry.row->eligible(), before(start ? start : end));
    }
    if (state == "R") {
      return overlaps(start, before(end));
    }
    return entry.brief_state() == state && overlaps(end ? end : start, end);
  }

  std::vector<std::string_view> states_;
  Time since_;
  Time until_;
  bool has_window_ = false;
  Bounds nodes_;
  Bounds cores_;
  Bounds limit_;
};

struct SacctPrinter {
  const Report<Entry>* report = nullptr;
  const AttemptFilter* filter = nullptr;
  const Targets* targets = nullptr;
  bool shows_steps = true;
  bool truncates = false;

  void print_job(const Row& row) const {
    for (const EarlierAttempt& attempt : row.earlier_attempts) {
      // A record numbered 0 only sums up attempts that have no records.
      if (attempt.status.attempts > 0) {
        print_with_status(row, attempt.status, true);
      }
    }
    if (truncates) {
      print_with_status(row, row.status(), false);
    } else if (filter->admits({&row})) {
      print_attempt(row, false);
    }
  }

  void print_with_status(Row row, const JobStatus& status, bool is_earlier) const {
    JobView job{row.job->id, row.job->definition, status};
    row.job = &job;
    if (!filter->admits({&row, nullptr, is_earlier})) {
      return;
    }
    if (truncates && job.status.started) {
      filter->truncate(*job.status.started, job.status.ended);
    }
    print_attempt(row, is_earlier);
  }

  void print_attempt(const Row& row, bool is_earlier) const {
    const Entry entry{&row, nullptr, is_earlier};
    if (!shows_steps || targets->names_whole(*row.job)) {
      report->print_line(entry);
    }
    for (StepRow& step : shows_steps ? steps_of(row, *targets) : std::vector<StepRow>{}) {
      if (truncates && step.record.ended) {
        filter->truncate(step.record.started, step.record.ended);
      }
      report->print_line({&row, &step, is_earlier});
    }
  }
};

Result<int> sacct(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_command(arguments, kSacctOptions, "SLURM_CLUSTERS=clusters"));
  DROVER_CHECK(refuse_operands(words));
  if (words.has('e')) {
    Report<Entry>::print_names(entry_fields());
    return 0;
  }
  DROVER_TRY(const auto report, Report<Entry>::from(words, entry_fields(), sacct_format(words)));

  RowQuery query{.needs_reasons = report.shows("Reason"),
                 .needs_steps = !words.has('X') || report.shows("DerivedExitCode"),
                 .needs_earlier_attempts = words.has('D')};
  DROVER_TRY(query.units, Units::from(words));
  DROVER_TRY(query.filter, JobFilter::from(words));
  JobFilter& jobs = query.filter;
  if (words.has('a')) {
    jobs.users.clear();
  } else if (jobs.users.empty() && jobs.targets.ids.empty() && ::geteuid() != 0) {
    jobs.users = {cluster_user_name()};
  }
  DROVER_TRY(const AttemptFilter attempts, AttemptFilter::from(words, jobs, os::now()));
  query.ended_since = attempts.since();
  query.states = query.needs_earlier_attempts ? kAllStates : attempts.present_states();

  DROVER_TRY(Client client, connect());
  report.print_header();
  const SacctPrinter printer{&report, &attempts, &jobs.targets, !words.has('X'), words.has('T')};
  DROVER_CHECK(visit_rows(client, query, [&](const Row& row) { printer.print_job(row); }));
  return 0;
}

}  // namespace

constexpr Program kSacct{"sacct", kSacctHelp, sacct};

}  // namespace drover::frontend::slurm
