#include "bench/scenario_run/arrivals.hpp"

#include <fmt/format.h>

#include <iterator>

#include "client/options/job_drafting.hpp"
#include "client/options/job_options.hpp"
#include "client/reports/sources.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"

namespace drover::bench {
namespace {

/// The script sleeps for as many seconds as its argument says. A simulated agent reads the same
/// argument.
constexpr std::string_view kScript = "#!/bin/sh\n[ \"$1\" = 0 ] || exec sleep \"$1\"\n";

/// One job, as `drover submit` would send it.
Result<Submit> model_submission() {
  DROVER_TRY(frontend::Submitter submitter, frontend::Submitter::here());
  submitter.directory = "/";
  submitter.environment = {{{"PATH", std::string(frontend::kPlainPath)}}};
  std::vector<std::string> warnings;
  const auto no_dialect = [](const frontend::Script&, frontend::Warnings&) {
    return Result<frontend::DirectiveTranslator>();
  };
  DROVER_TRY(
      const frontend::JobScript script,
      frontend::JobScript::from(frontend::script_of(std::string(kScript)), no_dialect, warnings));
  DROVER_TRY(frontend::Draft draft,
             script.draft({},
                          {{frontend::find_job_option("name"), "drover-bench"},
                           {frontend::find_job_option("output"), "/dev/null"}},
                          submitter, warnings));
  frontend::SubmissionBuilder builder(submitter);
  DROVER_CHECK(builder.add(std::move(draft)));
  return builder.take();
}

}  // namespace

std::string user_named(size_t number) { return fmt::format("user{}", number + 1); }

Arrivals::Arrivals(const Scenario& scenario)
    : scenario_(scenario), jobs_(scenario.jobs), random_(scenario.seed) {
  std::vector<double> weights;
  std::ranges::transform(scenario.mix, std::back_inserter(weights), &JobKind::weight);
  kinds_ = {weights.begin(), weights.end()};
}

Result<Arrivals> Arrivals::of(const Scenario& scenario) {
  Arrivals arrivals(scenario);
  DROVER_TRY(arrivals.model_, model_submission());
  if (scenario.replay) {
    DROVER_TRY(arrivals.log_, frontend::read_logs({scenario.replay->path}, limits::kCores));
    if (const Workload& log = arrivals.log_; log.unusable > 0) {
      frontend::warn(fmt::format("left out of the log: {}", log.why_unusable));
    }
    arrivals.jobs_ =
        static_cast<uint32_t>(std::min<size_t>(scenario.jobs, arrivals.log_.jobs.size()));
  }
  return arrivals;
}

std::optional<Arrivals::Arrival> Arrivals::next() {
  if (jobs_given_ == jobs_) {
    return std::nullopt;
  }
  Arrival arrival = scenario_.replay ? replay() : draw();
  arrival.submit.attachments = model_.attachments;
  jobs_given_ += static_cast<uint32_t>(arrival.submit.jobs.size());
  return arrival;
}

Arrivals::Arrival Arrivals::draw() {
  const auto any = [this](const auto& values) { return values[random_() % values.size()]; };
  Arrival arrival{clock_, user_named(submissions_given_++ % scenario_.users)};
  arrival.submit.jobs.resize(std::min(scenario_.jobs_per_submission, jobs_ - jobs_given_));
  for (JobSpec& job : arrival.submit.jobs) {
    const JobKind& kind = scenario_.mix[kinds_(random_)];
    const uint32_t nodes = any(kind.nodes);
    const uint32_t cores = any(kind.cores);
    const Duration limit = any(kind.time_limits);
    job = job_of(nodes, cores, limit, any(kind.run_times));
  }
  if (const auto rate = scenario_.jobs_per_second) {
    clock_ +=
        Seconds(std::exponential_distribution(*rate / scenario_.jobs_per_submission)(random_));
  }
  return arrival;
}

Arrivals::Arrival Arrivals::replay() {
  // A real job takes time to start however fast the log is replayed, so each time limit gets a
  // margin.
  constexpr Duration kMargin = std::chrono::seconds(10);
  const double speed = scenario_.replay.value().speed;
  const auto scaled = [speed](Duration span) {
    return std::chrono::round<Duration>(std::min(span, limits::kDuration / 2) / speed);
  };
  const Workload::Job& job = log_.jobs[jobs_given_];
  const auto cores = static_cast<uint32_t>(log_.cores_of(job));
  // The size of real nodes is not known here, so on a real cluster each job asks for a single node.
  const uint32_t per_node = scenario_.simulation ? scenario_.simulation->cores : cores;
  const uint32_t nodes = (cores + per_node - 1) / per_node;
  return {Seconds(job.submitted - log_.jobs.front().submitted) / speed,
          user_named(job.association),
          {{job_of(nodes, (cores + nodes - 1) / nodes,
                   scaled(std::max(job.time_limit, job.run)) + kMargin, scaled(job.run))}}};
}

JobSpec Arrivals::job_of(uint32_t nodes, uint32_t cores, Duration limit, Duration run) const {
  JobSpec job = model_.jobs.front();
  job.resources.set_total(kCores, cores);
  if (nodes > 1) {
    job.resources = {{{nodes, {{std::string(kCores), cores}}}}};
  }
  job.time_limit = limit;
  job.command.arguments = {fmt::to_string(Seconds(run).count())};
  return job;
}

}  // namespace drover::bench
