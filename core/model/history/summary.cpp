#include "core/model/history/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.hpp"

namespace drover {
namespace {

/// Rounds up to 1, 1.5, 2, 3, 4, 6, 8 and so on times the unit.
double round_request(double value, double unit) {
  const double units = std::max(value / unit, 1.0);
  const double power = std::exp2(std::floor(std::log2(units)));
  return std::ceil(units / (power / 2)) * (power / 2) * unit;
}

double fitting_seconds(double seconds) {
  constexpr double kMinute = 60;
  constexpr double kHour = 3600;
  const double unit = seconds > kHour ? kHour / 4 : kMinute;
  return std::max(std::ceil(seconds / unit), 1.0) * unit;
}

void take_quantiles(std::vector<float>& samples, Use& use) {
  const auto at = [&](double part) {
    const auto rank = static_cast<ptrdiff_t>(std::ceil(part * static_cast<double>(samples.size())));
    const auto found = samples.begin() + rank - 1;
    std::ranges::nth_element(samples, found);
    return *found;
  };
  use.median = at(0.5);
  use.p95 = at(0.95);
  use.highest = at(1);
}

/// What to ask for, before it is rounded.
double with_room(const Use& use) {
  constexpr double kRoom = 1.2;
  return std::max(use.was_cut_short ? 2 * use.asked.value_or(use.highest) : 0, use.highest * kRoom);
}

std::string cause_of_failure(const Cause& cause) {
  static const std::map<Reason, std::string_view> kPhrases = {
      {Reason::memory_limit, "out of memory"},
      {Reason::time_limit, "out of time"},
      {Reason::cpu_limit, "out of CPU time"},
      {Reason::scratch_limit, "out of scratch space"},
      {Reason::lost, "lost with their nodes"},
      {Reason::bad_command, "could not start their command"},
      {Reason::bad_directory, "could not enter their folder"},
      {Reason::bad_output, "could not write their output"},
      {Reason::prologue, "refused by a prologue"},
      {Reason::stage_in, "could not stage files in"},
      {Reason::stage_out, "could not stage files out"}};
  if (cause.code) {
    return fmt::format("{} {}", cause.reason == Reason::exited ? "exit" : "signal", *cause.code);
  }
  const auto phrase = kPhrases.find(cause.reason);
  return phrase == kPhrases.end() ? fmt::format("failed ({})", to_string(cause.reason))
                                  : std::string(phrase->second);
}

}  // namespace

std::string describe(const Cause& cause) {
  std::string what(to_string(cause.state));
  if (cause.state == State::failed) {
    what = cause_of_failure(cause);
  } else if (cause.reason == Reason::dependency) {
    what = "skipped";
  } else if (cause.is_retried) {
    what += " on a retry";
  }
  return fmt::format("{} {}", cause.jobs, what);
}

Summariser::Step& Summariser::step_of(const JobSpec& spec) {
  std::string name = spec.step.empty() ? spec.name : spec.step;
  if (steps_.size() >= kMostSteps && !position_by_name_.contains(name)) {
    name = "(others)";
  }
  const auto [found, is_new] = position_by_name_.try_emplace(name, steps_.size());
  if (is_new) {
    steps_.push_back({.summary = {.name = std::move(name)}});
  }
  return steps_[found->second];
}

void Summariser::add(const JobSpec& spec, const JobStatus& status, std::optional<JobId> id,
                     uint64_t count) {
  Step& step = step_of(spec);
  step.summary.jobs[status.state] += static_cast<int64_t>(count);
  add_cause(status, id, count);
  if (is_on_node(status.state)) {
    step.running.emplace_back(status.busy_cores(), Seconds(status.run_time(now_).value()).count());
  } else if (!has_ended(status.state)) {
    step.pending_cores += static_cast<double>(count * status.resources(spec).totals().cores);
  } else if (status.outcome.usage && status.started && status.state != State::cancelled) {
    add_use(step, spec, status);
  }
}

void Summariser::add_cause(const JobStatus& status, std::optional<JobId> id, uint64_t count) {
  const Outcome& outcome = status.outcome;
  Cause cause{.state = status.state,
              .is_retried = status.state == State::succeeded && !status.is_first_run()};
  if (status.state == State::failed || status.state == State::cancelled) {
    cause.reason = outcome.reason;
  }
  if (cause.reason == Reason::exited || cause.reason == Reason::signalled) {
    cause.code = cause.reason == Reason::exited ? outcome.exit_code : outcome.signal;
  }
  Cause& sum = causes_.try_emplace({cause.state, cause.reason, cause.code, cause.is_retried}, cause)
                   .first->second;
  sum.jobs += count;
  sum.example = sum.example ? sum.example : id;
}

void Summariser::add_use(Step& step, const JobSpec& spec, const JobStatus& status) {
  const Usage& used = status.outcome.usage.value();
  const std::vector<NodeShare>& shares = status.allocation.value().shares;
  const auto nodes = static_cast<double>(shares.size());
  const double seconds = Seconds(status.run_time(status.ended.value()).value()).count();
  step.seconds.push_back(static_cast<float>(seconds));
  step.memory.push_back(static_cast<float>(static_cast<double>(used.peak_memory.count) / nodes));
  // The clocks are too coarse to tell how busy a shorter job was.
  constexpr double kShortest = 0.1;
  step.cores.push_back(
      static_cast<float>(Seconds(used.cpu).count() / std::max(seconds, kShortest) / nodes));

  StepSummary& summary = step.summary;
  const auto note = [](Use& use, double asked) {
    use.asked = asked > 0 ? std::max(use.asked, std::optional(asked)) : use.asked;
  };
  note(summary.seconds, Seconds(status.time_limit(spec).value_or(Duration(0))).count());
  note(summary.memory, static_cast<double>(shares.front().resources.memory.count));
  note(summary.cores, shares.front().resources.cores);
  summary.seconds.was_cut_short |= status.outcome.reason == Reason::time_limit;
  summary.memory.was_cut_short |= status.outcome.reason == Reason::memory_limit;
}

void Summariser::estimate_finish(JobSummary& summary) const {
  double core_seconds = 0;
  double cores = 0;
  double longest = 0;
  for (const Step& step : steps_) {
    if (step.seconds.empty()) {
      summary.unestimated += static_cast<uint64_t>(step.summary.jobs.live());
      continue;
    }
    const double mean = std::accumulate(step.seconds.begin(), step.seconds.end(), 0.0) /
                        static_cast<double>(step.seconds.size());
    core_seconds += step.pending_cores * mean;
    longest = std::max(longest, step.pending_cores > 0 ? mean : 0);
    for (const auto& [busy, ran] : step.running) {
      const double left = std::max(mean - ran, 0.0);
      core_seconds += busy * left;
      cores += busy;
      longest = std::max(longest, left);
    }
  }
  if (cores > 0) {
    summary.finish =
        now_ + std::chrono::round<Duration>(Seconds(std::max(longest, core_seconds / cores)));
  }
}

JobSummary Summariser::finish() && {
  JobSummary summary;
  estimate_finish(summary);
  for (Step& step : steps_) {
    StepSummary& own = step.summary;
    summary.jobs += own.jobs;
    own.measured = step.seconds.size();
    if (own.measured > 0) {
      take_quantiles(step.seconds, own.seconds);
      take_quantiles(step.memory, own.memory);
      take_quantiles(step.cores, own.cores);
      own.seconds.fitting = fitting_seconds(with_room(own.seconds));
      own.memory.fitting =
          round_request(with_room(own.memory), static_cast<double>(mebibytes(16).count));
      // A job on one core can seem to use a little more than one.
      constexpr double kSlack = 0.1;
      own.cores.fitting = std::max(std::ceil(own.cores.highest - kSlack), 1.0);
    }
    summary.steps.push_back(std::move(own));
  }
  for (const auto& [key, cause] : causes_) {
    summary.causes.push_back(cause);
  }
  std::ranges::sort(summary.causes, {}, [](const Cause& one) {
    return std::tuple(one.state != State::failed, one.state != State::cancelled,
                      !has_ended(one.state), one.state, ~one.jobs, one.reason, one.code);
  });
  return summary;
}

}  // namespace drover
