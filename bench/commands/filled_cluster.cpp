#include "bench/commands/filled_cluster.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "bench/scale/bulk.hpp"
#include "bench/scenario_run/arrivals.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::bench {
namespace {

/// Each node runs one job, and three probes take one of those for each sample.
constexpr uint32_t kFilledNodes = 32;
static_assert(kFilledNodes > 3 * FilledCluster::kMostSamples);
/// A simulated job's argument is the seconds for which it runs. No job ends during the probes.
constexpr std::chrono::seconds kLongRun = std::chrono::hours(24);
constexpr uint32_t kCampaignJobs = 20'000;

}  // namespace

Result<FilledCluster> FilledCluster::create(const os::Path& parent, uint32_t size) {
  constexpr uint32_t kRoomForProbes = kCampaignJobs + 10'000;
  DROVER_TRY(std::unique_ptr<ScratchCluster> scratch,
             ScratchCluster::create(parent, {.nodes = kFilledNodes}, (2 * size) + kRoomForProbes));
  FilledCluster cluster(std::move(scratch));
  DROVER_CHECK(cluster.fill(size));
  DROVER_CHECK(cluster.start_web());
  return cluster;
}

Result<JobNumber> FilledCluster::submit_many(uint32_t jobs, Duration run) {
  JobKind kind = hundred_shapes();
  kind.run_times = {run};
  DROVER_TRY(Arrivals arrivals,
             Arrivals::of({.jobs = jobs,
                           .users = kUsers,
                           .jobs_per_submission = std::clamp(jobs / kUsers, 1U, 10'000U),
                           .mix = {kind}}));
  JobNumber last{};
  while (auto arrival = arrivals.next()) {
    const size_t count = arrival->submit.jobs.size();
    DROVER_TRY(const Submitted submitted, cluster_->client()
                                              .call(arrival->user, std::move(arrival->submit))
                                              .and_then(Client::expect<Submitted>));
    last = JobNumber{value_of(submitted.first) + count - 1};
  }
  return last;
}

Result<std::string> FilledCluster::submit_own(std::vector<std::string> options) {
  options.insert(options.begin(), {"submit", "--output", "/dev/null"});
  options.insert(options.end(), {"job.sh", std::to_string(kLongRun.count())});
  DROVER_TRY(const std::string id, cluster_->target().drover(std::move(options)));
  return std::string(trim(id));
}

Result<> FilledCluster::fill(uint32_t size) {
  const Scoreboard::Totals& totals = cluster_->scoreboard().totals();
  DROVER_CHECK(cluster_->target().scratch().write("job.sh", "#!/bin/sh\nsleep $1\n"));
  DROVER_CHECK(submit_many(size, {}));
  cluster_->agents().open_nodes();
  DROVER_CHECK(cluster_->await("the jobs to end", [&] { return totals.ended == size; }));
  while (victims_.size() < kFilledNodes) {
    DROVER_TRY(victims_.emplace_back(),
               submit_own({"--cores", std::to_string(Simulation{}.cores), "--time", "2d"}));
  }
  DROVER_CHECK(
      cluster_->await("the nodes to fill", [&] { return totals.started == size + kFilledNodes; }));
  DROVER_TRY(const JobNumber last, submit_many(size, kLongRun));
  variables_ = {{"$ENDED", std::to_string((size + 1) / 2)},
                {"$QUEUED", std::to_string(value_of(last))},
                {"$RUNNING", victims_.front()},
                {"$NODE", node_named(0)},
                {"$USER", os::own_account().name}};
  DROVER_TRY(variables_["$ELIGIBLE"], submit_own({}));
  DROVER_TRY(variables_["$ARRAY"], submit_own({"--array", "1-10"}));
  DROVER_CHECK(submit_own({"--hold", "--name", "rare"}));
  return {};
}

Result<> FilledCluster::submit_campaign() {
  std::string lines;
  for (uint32_t job = 0; job < kCampaignJobs; ++job) {
    lines += fmt::format("{{\"name\": \"step{}\", \"command\": [\"true\"]}}\n", job % 10);
  }
  DROVER_CHECK(cluster_->target().scratch().write("campaign.jsonl", lines));
  DROVER_CHECK(
      cluster_->target().drover({"submit", "--campaign", "survey", "--from", "campaign.jsonl"}));
  return {};
}

Result<> FilledCluster::start_web() {
  DROVER_TRY(const std::string token, run("drover web token bench"));
  DROVER_TRY(Client client, cluster_->target().connect());
  DROVER_TRY(const CallerView caller, client.call<CallerView>(DescribeCaller{}));
  rest_.emplace(caller.web_url.value_or(""), std::string(trim(token)));
  return {};
}

std::vector<std::string> FilledCluster::expand(std::string_view call) const {
  std::vector<std::string> words;
  for (const std::string_view pattern : words_of(call)) {
    std::string& word = words.emplace_back(pattern);
    std::ranges::replace(word, '~', ' ');
    for (const auto& [name, value] : variables_) {
      if (const size_t at = word.find(name); at != std::string::npos) {
        word.replace(at, name.size(), value);
      }
    }
  }
  return words;
}

Result<std::string> FilledCluster::run(std::string_view call) {
  std::vector<std::string> words = expand(call);
  if (words.empty()) {
    return "";
  }
  if (is_one_of(words.front(), "GET POST PUT PATCH DELETE")) {
    return rest_.value().call(words.front(), words.at(1), words.size() > 2 ? words[2] : "");
  }
  const ClusterUnderTest& target = cluster_->target();
  words.front() = os::sibling_program(words.front());
  DROVER_TRY(const os::Fd errors, os::memory_file());
  Result<std::string> output = run_program(target.scratch().path() / "stdout", std::move(words),
                                           target.environment(), errors.get());
  if (!output) {
    const std::string said = os::read_at(errors, 0, kibibytes(1).count).value_or("");
    output.error().message += fmt::format(": {}", trim(said));
  }
  return output;
}

Result<FilledCluster::Sample> FilledCluster::sample(const Probe& probe) {
  const auto uses = [&](std::string_view name) {
    return probe.call.find(name) != std::string_view::npos;
  };
  // It is made this late so that it does not add to the queue that the earlier probes see.
  if (uses("campaign=") && !std::exchange(has_campaign_, true)) {
    DROVER_CHECK(submit_campaign());
  }
  variables_["$SAMPLE"] = std::to_string(++samples_);
  if (uses("$NEW")) {
    DROVER_TRY(variables_["$NEW"], submit_own({}));
  }
  if (uses("$VICTIM")) {
    variables_["$VICTIM"] = victims_.at(victims_.size() - 1);
    victims_.pop_back();
  }
  DROVER_CHECK(run(probe.before));
  const Stopwatch watch;
  DROVER_TRY(const std::string answer, run(probe.call));
  const Sample sample{watch.elapsed(), {answer.size()}};
  variables_["$OUTPUT"] = probe.after.empty() ? "" : trim(answer);
  DROVER_CHECK(run(probe.after));
  if (uses("$NEW")) {
    (void)run("drover cancel $NEW");  // This fails if the probe has cancelled it.
  }
  return sample;
}

}  // namespace drover::bench
