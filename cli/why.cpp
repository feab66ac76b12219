#include <cmath>

#include "cli/commands.hpp"
#include "cli/member_text.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/selection.hpp"
#include "client/json/json_output.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

void print_priority(const std::vector<PriorityPart>& parts) {
  std::vector<std::string> terms;
  int64_t sum = 0;
  for (const auto& [name, points] : parts) {
    terms.push_back(fmt::format("{} {:+}", name, std::llround(points)));
    sum += std::llround(points);
  }
  if (!parts.empty()) {
    print(fmt::format("Priority: {} ({}).\n", sum, join(terms, ", ")));
  }
}

void print_attempts(const std::vector<JobStatus>& attempts) {
  for (const JobStatus& attempt : attempts) {
    print(fmt::format("Attempt {} began at {} on {}, ran for {}, and {}.\n", attempt.attempts,
                      format_local(attempt.started.value()),
                      attempt.allocation.value().shares.front().node,
                      format_duration(attempt.run_time(attempt.ended.value()).value()),
                      printable(describe(attempt.outcome))));
  }
}

void print_history(const JobView& job) {
  const JobStatus& status = job.status;
  const auto when = [](std::string_view title, const std::optional<Time>& time) {
    if (time) {
      print(fmt::format("  {:10} {}\n", title, format_local(*time)));
    }
  };
  const auto line = [](std::string_view title, const std::string& text) {
    print(text.empty() ? "" : fmt::format("  {:10} {}\n", title, printable(text)));
  };
  line("Row", row_text(job));
  line("Campaign", job.definition.spec.campaign);
  when("Submitted", job.definition.submitted);
  when("Started", status.started);
  when("Ended", status.ended);
  if (const auto& used = status.outcome.usage; used && status.started) {
    print(fmt::format("  {:10} {} of CPU, and {} of memory at its peak\n", "Used",
                      format_duration(used->cpu), format_size(used->peak_memory)));
  }
  line("Using now", status.present_use ? describe(*status.present_use) : "");
}

void print_explanation(const Explanation& answer) {
  const State state = answer.job.status.state;
  print(fmt::format("Job {} ({}): {}\n{}\n", to_string(answer.job.id),
                    printable(answer.job.definition.spec.name),
                    paint(to_string(state), colour_of(state)), printable(answer.cause)));
  const std::string_view about = answer.is_estimate ? "about " : "";
  if (const auto ahead = answer.jobs_ahead) {
    print(*ahead == 0 ? "It is first in line.\n"
                      : fmt::format("It is behind {}{}.\n", about, counted(*ahead, "queued job")));
  }
  print_priority(answer.priority);
  if (const auto start = answer.expected_start) {
    const auto wait = std::chrono::round<std::chrono::seconds>(*start - os::now());
    print(wait.count() <= 0
              ? "Expected start: now.\n"
              : fmt::format("{} start: {}, in {}{}, if jobs run to their time limits.\n",
                            answer.is_estimate ? "Estimated" : "Expected", format_local(*start),
                            about, format_duration(wait)));
  } else if (!answer.forecast.empty()) {
    print(fmt::format("No start can be foreseen, because {}.\n", answer.forecast));
  }
  if (!answer.remedies.empty()) {
    print(fmt::format("It would start now with {}.\n", join(answer.remedies, ", or with ")));
  }
  print_attempts(answer.earlier_attempts);
}

std::string seconds_text(double seconds) {
  return format_duration(std::chrono::round<Duration>(Seconds(seconds)));
}

std::string bytes_text(double bytes) { return format_size({static_cast<uint64_t>(bytes)}); }

std::string cores_text(double cores) {
  return fmt::format("{:.3g}", std::round(cores * 100) / 100);
}

void print_use(const StepSummary& step) {
  Table table({{" "},
               {"MEDIAN", kRightAligned},
               {"P95", kRightAligned},
               {"HIGHEST", kRightAligned},
               {"REQUESTED", kRightAligned}});
  const auto add = [&](const char* name, const Use& use, std::string (*text)(double)) {
    table.add({{name},
               {text(use.median)},
               {text(use.p95)},
               {text(use.highest)},
               {use.asked ? text(*use.asked) : "-"}});
  };
  add("  Time", step.seconds, seconds_text);
  add("  Memory", step.memory, bytes_text);
  add("  Cores", step.cores, cores_text);
  table.print();
  // Whole units keep the advice from being rounded down.
  const auto megabytes = static_cast<uint64_t>(step.memory.fitting) / mebibytes(1).count;
  const auto minutes = std::llround(step.seconds.fitting / 60);
  print(fmt::format(
      "  {}: --time {} --mem {} --cores {}\n",
      step.seconds.was_cut_short || step.memory.was_cut_short ? "Some reached their limit; try"
                                                              : "This would have fitted",
      minutes % 60 == 0 ? fmt::format("{}h", minutes / 60) : fmt::format("{}m", minutes),
      megabytes % 1024 == 0 ? fmt::format("{}G", megabytes / 1024) : fmt::format("{}M", megabytes),
      std::llround(step.cores.fitting)));
}

void print_summary(const JobSummary& summary) {
  std::vector<std::string> causes;
  std::vector<std::string> examples;
  for (const Cause& cause : summary.causes) {
    causes.push_back(describe(cause));
    if (cause.state == State::failed && cause.example) {
      examples.push_back(fmt::format("{} ({})", to_string(*cause.example),
                                     cut(causes.back(), ' ').second.value_or("")));
    }
  }
  print(fmt::format("{}: {}.\n", counted(summary.jobs.total(), "job"), join(causes, ", ")));
  print(examples.empty()
            ? ""
            : fmt::format("The first to fail in each way: {}.\n", join(examples, ", ")));
  if (summary.finish) {
    const auto left =
        std::chrono::ceil<std::chrono::seconds>(std::max(*summary.finish - os::now(), Duration(0)));
    print(fmt::format("Expected finish: {}, in about {}, going by the run times so far{}.\n",
                      format_local(*summary.finish), format_duration(left),
                      summary.unestimated == 0
                          ? ""
                          : fmt::format("; then come {} of a kind that has not run yet",
                                        counted(summary.unestimated, "job"))));
  } else if (summary.jobs.live() > 0) {
    print(summary.jobs.on_nodes() == 0
              ? "No finish can be foreseen while none is running.\n"
              : "No finish can be foreseen before one of the running kind has ended.\n");
  }
  for (const StepSummary& step : summary.steps) {
    if (summary.steps.size() > 1) {
      print(fmt::format("\n{}: {}\n", paint(printable(step.name), Colour::bold),
                        describe(step.jobs)));
    }
    if (step.measured > 0) {
      print_use(step);
    }
  }
}

Result<Exit> explain_one(Client& client, const JobId& id, Format format) {
  DROVER_TRY(const Explanation answer, client.call<Explanation>(Explain{id}));
  std::optional<JobSummary> summary;
  if (is_whole_array(answer.job)) {
    DROVER_TRY(summary, client.call<JobSummary>(Summarise{{{{id}}}}));
  }
  if (format == Format::json) {
    print(json::explanation(answer, summary) + "\n");
    return Exit::success;
  }
  print_explanation(answer);
  if (summary) {
    print_summary(*summary);
  }
  print_history(answer.job);
  return Exit::success;
}

Result<> print_stopped_sweeps(Client& client, JobSelection selection) {
  selection.filter.states = {State::held};
  DROVER_CHECK(for_each_selected(
      client, kept_to(cluster_user_name(), selection), Arrays::whole, [](const JobView& job) {
        if (job.status.array && job.status.array->is_held_for_failures) {
          print(fmt::format(
              "Job {0} is held for its failures. 'drover retry {0}' runs them again and goes on.\n",
              value_of(job.id.number)));
        }
      }));
  return {};
}

}  // namespace

Result<Exit> why(const JobSelection& selection, Format format) {
  DROVER_TRY(Client client, connect());
  if (selection.named.size() == 1 && !selection.named.front().members &&
      !has_conditions(selection.filter)) {
    return explain_one(client, selection.named.front().id, format);
  }
  DROVER_TRY(
      const JobSummary summary,
      client.call<JobSummary>(Summarise{with_ended(kept_to(cluster_user_name(), selection))}));
  if (summary.jobs.total() == 0) {
    return fail(
        Fault::unknown_job,
        "no job meets that selection; 'drover jobs --all --columns id,name,campaign' lists them");
  }
  if (format == Format::json) {
    print(fmt::format("{{\"summary\":{}}}\n", json::summary(summary)));
    return Exit::success;
  }
  print_summary(summary);
  DROVER_CHECK(summary.jobs[State::held] > 0 ? print_stopped_sweeps(client, selection)
                                             : Result<>{});
  return Exit::success;
}

}  // namespace drover::frontend
