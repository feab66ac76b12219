#include "core/model/history/accounting.hpp"

#include <algorithm>

namespace drover {
namespace {

double hours_of(Duration duration) {
  return std::chrono::duration<double, std::ratio<3600>>(duration).count();
}

Charge hours_charged(const JobStatus& attempt, Time now) {
  if (!attempt.started || !attempt.allocation) {
    return {};
  }
  Charge charge{.started = attempt.started, .ran = attempt.run_time(now).value()};
  for (const NodeShare& share : attempt.allocation->shares) {
    charge.cores += share.resources.cores;
    charge.memory.count += share.resources.memory.count;
    charge.hundredths_of_gpus += hundredths_of_gpus(share.resources.others);
  }
  return charge;
}

void add_end(const Charge& charge, UsageTotals& totals) {
  const double sign = charge.is_withdrawal ? -1 : 1;
  const double hours = sign * hours_of(charge.ran);
  const uint64_t jobs = charge.is_withdrawal ? 0 - charge.jobs : charge.jobs;
  totals.ended += jobs;
  totals.failed += charge.has_failed ? jobs : 0;
  totals.succeeded += charge.has_succeeded ? jobs : 0;
  if (const std::optional<Usage>& used = charge.usage) {
    totals.cpu.used += sign * hours_of(used->cpu);
    totals.cpu.had += hours * static_cast<double>(charge.cores);
    if (charge.memory.count > 0) {
      totals.memory.used += hours * static_cast<double>(used->peak_memory.count);
      totals.memory.had += hours * static_cast<double>(charge.memory.count);
    }
  }
  if (charge.time_limit) {
    totals.time.used += hours;
    totals.time.had += sign * hours_of(*charge.time_limit);
  }
}

}  // namespace

Charge charge_of(const JobStatus& job, Time eligible, Time now) {
  Charge charge = hours_charged(job, now);
  if (charge.started) {
    charge.waited = std::max(*charge.started - eligible - job.earlier_run_time, Duration(0));
    charge.usage = job.outcome.usage;
    charge.time_limit = job.allocation.value().time_limit;
  }
  if (has_ended(job.state)) {
    charge.jobs = job.array ? job.array->untouched : 1;
    charge.ended = charge.jobs > 0 ? job.ended : std::nullopt;
    charge.has_failed = job.state == State::failed && !job.array;
    charge.has_succeeded = job.state == State::succeeded;
  }
  return charge;
}

Charge charge_of_earlier(const JobStatus& attempt) {
  return hours_charged(attempt, attempt.ended.value());
}

Charge withdrawal_of_end(const JobStatus& job) {
  Charge charge = charge_of(job, {}, job.ended.value());
  charge.started.reset();
  charge.waited.reset();
  charge.is_withdrawal = true;
  return charge;
}

Charge charge_of(const PastJob& job) {
  return {
      .started = std::max(job.ended - job.ran, Time{}),
      .ran = job.ran,
      .cores = job.cores,
      .hundredths_of_gpus = job.gpus * kWholeGpu,
      .waited = job.waited,
      .ended = job.ended,
      .jobs = 1,
      .has_failed = job.has_failed,
      .time_limit = job.time_limit == kNoTimeLimit ? std::nullopt : std::optional(job.time_limit),
      .has_succeeded = !job.has_failed};
}

UsageTotals& UsageTotals::operator+=(const UsageTotals& more) {
  ended += more.ended;
  failed += more.failed;
  core_hours += more.core_hours;
  gpu_hours += more.gpu_hours;
  starts += more.starts;
  waited += more.waited;
  max_wait = std::max(max_wait, more.max_wait);
  succeeded += more.succeeded;
  expansions += more.expansions;
  max_expansion = std::max(max_expansion, more.max_expansion);
  for (const auto part : {&UsageTotals::cpu, &UsageTotals::memory, &UsageTotals::time}) {
    (this->*part).used += (more.*part).used;
    (this->*part).had += (more.*part).had;
  }
  return *this;
}

void spread(const Charge& charge, const std::function<Bucket(Time)>& bucket_at) {
  if (charge.started) {
    const Time end = *charge.started + charge.ran;
    for (Time from = *charge.started; from < end;) {
      const Bucket bucket = bucket_at(from);
      const Time to = std::min(end, bucket.end);
      if (bucket.totals != nullptr) {
        bucket.totals->core_hours += hours_of(to - from) * static_cast<double>(charge.cores);
        bucket.totals->gpu_hours +=
            hours_of(to - from) * static_cast<double>(charge.hundredths_of_gpus) / kWholeGpu;
      }
      from = to;
    }
  }
  if (UsageTotals* totals = charge.waited ? bucket_at(charge.started.value()).totals : nullptr) {
    ++totals->starts;
    totals->waited += *charge.waited;
    totals->max_wait = std::max(totals->max_wait, charge.waited);
    const Duration ran = std::max<Duration>(charge.ran, std::chrono::seconds(1));
    const double expansion = 1 + (hours_of(*charge.waited) / hours_of(ran));
    totals->expansions += expansion;
    totals->max_expansion = std::max(totals->max_expansion, expansion);
  }
  if (UsageTotals* totals = charge.ended ? bucket_at(*charge.ended).totals : nullptr) {
    add_end(charge, *totals);
  }
}

}  // namespace drover
