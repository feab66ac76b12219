#include "bench/commands/commands.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include "bench/commands/filled_cluster.hpp"
#include "bench/commands/probes.hpp"
#include "bench/harness/cleanup.hpp"
#include "bench/harness/measurement.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using Sample = FilledCluster::Sample;

struct CallCost {
  const Probe* probe = nullptr;
  Sample small;
  Sample large;
  std::optional<std::string> failure;

  [[nodiscard]] bool grows() const { return probe->answer == Probe::Answer::grows; }
  [[nodiscard]] double ratio() const { return failure ? 0 : large.took / small.took; }
  [[nodiscard]] std::string title() const {
    std::string text(probe->call);
    std::ranges::replace(text, '~', ' ');
    return probe->note.empty() ? text : fmt::format("{} ({})", text, probe->note);
  }
};

std::vector<CallCost> chosen_calls(const CommandSizes& sizes) {
  std::vector<CallCost> costs;
  for (const Probe& probe : probes()) {
    const CallCost cost{&probe};
    const auto matches = [title = cost.title()](const std::string& text) {
      return title.find(text) != std::string::npos;
    };
    // A probe that runs once sets the scene for those after it.
    if ((sizes.only.empty() || std::ranges::any_of(sizes.only, matches)) &&
        (!sizes.skips_growing || !cost.grows() || probe.runs_once)) {
      costs.push_back(cost);
    }
  }
  return costs;
}

/// A slow call is not repeated, because noise is then a small part of its time.
Result<Sample> median_sample(FilledCluster& cluster, const Probe& probe, uint32_t samples) {
  constexpr Seconds kSlow = std::chrono::seconds(2);
  std::vector<Seconds> times;
  Sample sample;
  do {
    DROVER_TRY(sample, cluster.sample(probe));
    times.push_back(sample.took);
  } while (times.size() < samples && !probe.runs_once && sample.took < kSlow);
  return Sample{percentile(times, 50), sample.answer};
}

Result<> measure_at(const os::Path& parent, uint32_t size, uint32_t samples,
                    Sample CallCost::* figure, std::vector<CallCost>& costs) {
  frontend::report(fmt::format("running {0} jobs, and queueing {0}", size));
  DROVER_TRY(FilledCluster cluster, FilledCluster::create(parent, size));
  frontend::report(fmt::format("timing {}", counted(costs.size(), "call")));
  for (CallCost& cost : costs) {
    const Result<Sample> sample = median_sample(cluster, *cost.probe, samples);
    DROVER_CHECK(check_not_interrupted());
    if (sample) {
      cost.*figure = *sample;
    } else {
      cost.failure = sample.error().message;
    }
  }
  return {};
}

void print_costs(const std::vector<CallCost>& costs, const CommandSizes& sizes, bool growing) {
  constexpr auto kRight = frontend::Table::Align::right;
  const std::string small = fmt::format("MS AT {}", sizes.against);
  const std::string large = fmt::format("MS AT {}", sizes.size);
  frontend::Table table(
      {{"RATIO", kRight}, {small, kRight}, {large, kRight}, {"ANSWER", kRight}, {"CALL"}});
  for (const CallCost& cost : costs) {
    if (cost.grows() == growing && !cost.failure) {
      table.add({{format_figure(cost.ratio())},
                 {format_figure(cost.small.took.count() * 1000)},
                 {format_figure(cost.large.took.count() * 1000)},
                 {format_size(cost.large.answer)},
                 {cost.title()}});
    }
  }
  if (!table.empty()) {
    frontend::print(
        growing
            ? fmt::format("\nAnswers that grow with the queue, for which {} is in proportion:\n",
                          format_figure(static_cast<double>(sizes.size) / sizes.against))
            : "Answers that do not grow with the queue, for which 1 is ideal:\n");
    table.print();
  }
}

void print_costs_as_json(const std::vector<CallCost>& costs, const CommandSizes& sizes) {
  using Json = nlohmann::ordered_json;
  Json calls = Json::array();
  for (const CallCost& cost : costs) {
    Json& call = calls.emplace_back(Json{{"call", cost.title()}, {"answer_grows", cost.grows()}});
    call.update(cost.failure ? Json{{"failure", *cost.failure}}
                             : Json{{"ratio", cost.ratio()},
                                    {"small_seconds", cost.small.took.count()},
                                    {"large_seconds", cost.large.took.count()},
                                    {"small_answer_bytes", cost.small.answer.count},
                                    {"large_answer_bytes", cost.large.answer.count}});
  }
  const Json report = {{"small", sizes.against}, {"large", sizes.size}, {"calls", calls}};
  frontend::print(report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace

Result<> measure_commands(const os::Path& scratch_parent, CommandSizes sizes, bool as_json) {
  sizes.against = sizes.against > 0 ? sizes.against : std::max(sizes.size / 10, 1U);
  if (sizes.against >= sizes.size) {
    return fail(Fault::invalid, "--against must be less than --size, which is {}", sizes.size);
  }
  std::vector<CallCost> costs = chosen_calls(sizes);
  if (costs.empty()) {
    return fail(Fault::invalid, "no call fits --only; give a part of one, as in --only squeue");
  }
  DROVER_CHECK(measure_at(scratch_parent, sizes.against, sizes.samples, &CallCost::small, costs));
  DROVER_CHECK(measure_at(scratch_parent, sizes.size, sizes.samples, &CallCost::large, costs));
  std::ranges::sort(costs, {},
                    [](const CallCost& cost) { return std::pair(cost.grows(), -cost.ratio()); });
  if (as_json) {
    print_costs_as_json(costs, sizes);
  } else {
    print_costs(costs, sizes, false);
    print_costs(costs, sizes, true);
  }
  size_t failures = 0;
  for (const CallCost& cost : costs) {
    if (cost.failure) {
      frontend::report(fmt::format("{}: {}", cost.title(), *cost.failure));
      ++failures;
    }
  }
  return failures == 0 ? Result<>{} : fail(Fault::system, "{} failed", counted(failures, "call"));
}

}  // namespace drover::bench
