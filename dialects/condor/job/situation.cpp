#include "dialects/condor/job/situation.hpp"

#include <string_view>
#include <utility>

#include "core/base/text.hpp"
#include "core/model/job/job_spec.hpp"

namespace drover::frontend::condor {
namespace {

/// Any moment will do, since expressions use only the differences between times.
constexpr int64_t kPresent = 2'000'000'000;

constexpr std::string_view kStartTimes =
    "jobcurrentstartdate jobstartdate jobcurrentstartexecutingdate shadowbday lastmatchtime";
constexpr std::string_view kMeasures =
    "currenttime servertime enteredcurrentstatus qdate remotewallclocktime cumulativeslottime "
    "committedtime remoteusercpu cumulativeremoteusercpu memoryusage residentsetsize "
    "residentsetsize_raw";

Value whole(std::optional<int64_t> number) { return number ? Value{*number} : Value{}; }

}  // namespace

Result<Value> Situation::attribute(const Expression& use) const {
  if (is_one_of(use.name, "holdreason cpususage diskusage_raw bytessent bytesrecvd exitreason") ||
      (status == Status::exited &&
       (is_one_of(use.name, kMeasures) || is_one_of(use.name, kStartTimes)))) {
    return fail(Fault::unsupported,
                "Drover cannot judge {} here; decide by ExitCode, ExitSignal and NumJobStarts",
                quote(use.written));
  }
  const bool is_signalled = ending > ExitRule::kSignalled;
  const int64_t run_time = status == Status::running ? time : 0;
  const int64_t status_code = status == Status::idle ? 1 : 2;
  const auto once_started = [&](int64_t number) { return starts > 0 ? Value{number} : Value{}; };
  for (const auto& [names, value] : {
           std::pair<std::string_view, Value>("exitbysignal", Value{is_signalled}),
           {"exitcode", is_signalled ? Value{} : whole(ending)},
           {"exitsignal", is_signalled ? whole(*ending - ExitRule::kSignalled) : Value{}},
           {"jobstatus", whole(status == Status::held ? 5 : status_code)},
           {"numjobstarts jobruncount numshadowstarts numjobmatches numjobcompletions",
            whole(starts)},
           {"numholds", hold_code ? whole(starts) : Value{}},
           {"holdreasoncode lastholdreasoncode", whole(hold_code)},
           {"holdreasonsubcode", hold_code ? whole(0) : Value{}},
           {"currenttime servertime", whole(kPresent)},
           {"enteredcurrentstatus qdate", whole(kPresent - time)},
           {kStartTimes, once_started(kPresent - run_time)},
           {"remotewallclocktime cumulativeslottime", whole(run_time)},
           {"remoteusercpu cumulativeremoteusercpu", whole(cpu)},
           {"memoryusage", once_started(memory)},
           {"residentsetsize residentsetsize_raw", once_started(memory * 1024)},
           {"exitstatus remotesyscpu cumulativesuspensiontime totalsuspensions lastsuspensiontime "
            "numrestarts numsystemholds committedtime",
            whole(0)},
       }) {
    if (is_one_of(use.name, names)) {
      return value;
    }
  }
  return Value{};
}

}  // namespace drover::frontend::condor
