#include <algorithm>
#include <array>
#include <cmath>

#include "cli/job_listing.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/waiting.hpp"
#include "client/options/alteration.hpp"
#include "client/text/dates.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

Result<> check_queue_exists(Client& client, const std::string& name) {
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (std::ranges::none_of(cluster.queues,
                           [&](const QueueView& queue) { return queue.config.name == name; })) {
    return fail(Fault::unknown_queue, "there is no queue {}; 'drover queues' lists them",
                quote(name));
  }
  return {};
}

std::string_view past_tense_of(Action action) {
  switch (action) {
    case Action::cancel:
      return "Cancelled";
    case Action::hold:
      return "Held";
    case Action::release:
      return "Released";
    case Action::boost:
      return "Boosted";
    case Action::requeue:
      return "Requeued";
    // No subcommand asks control() for these.
    case Action::signal:
    case Action::suspend:
    case Action::resume:
    case Action::start:
    case Action::collect:
    case Action::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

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
  when("Submitted", job.definition.submitted);
  when("Started", status.started);
  when("Ended", status.ended);
  if (const auto& used = status.outcome.usage; used && status.started) {
    print(fmt::format("  {:10} {} of CPU, and {} of memory at its peak\n", "Used",
                      format_duration(used->cpu), format_size(used->peak_memory)));
  }
}

}  // namespace

Result<Exit> jobs(const JobsArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  const bool with_ended = args.all || (args.state && has_ended(*args.state));
  // An array's state says nothing about any one member's, so --members asks for the arrays that
  // have a member in that state.
  const ListJobs query{.ids = args.ids,
                       .user = args.user,
                       .queue = args.queue,
                       .state = args.members ? std::nullopt : args.state,
                       .ended_since = with_ended ? std::optional(Time{}) : std::nullopt,
                       .states = args.state && args.members ? StateSet{*args.state} : kAllStates};
  JobListing listing(format);
  size_t rows = 0;
  const JobVisitor add = [&](const JobView& job) {
    const State state = job.status.state;
    if (args.state.value_or(state) == state &&
        (with_ended || !args.ids.empty() || !has_ended(state))) {
      listing.add(job, client.server_name());
      ++rows;
    }
  };
  DROVER_TRY(const auto unknown, for_each_row(client, query, args.members, add));
  if (rows == 0 && args.queue) {
    DROVER_CHECK(check_queue_exists(client, *args.queue));
  }
  if (rows > 0 || format == Format::json) {
    listing.close();
  } else if (unknown.empty()) {
    report(with_ended || args.state || !args.ids.empty()
               ? "no such jobs"
               : "no live jobs; --all adds the finished ones");
  }
  for (const JobId& id : unknown) {
    report(unknown_job(id).value().message);
  }
  return unknown.empty() ? Exit::success : Exit::failure;
}

Result<Exit> why(const JobId& id, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const Explanation answer, client.call<Explanation>(Explain{id}));
  if (format == Format::json) {
    print(json::explanation(answer) + "\n");
    return Exit::success;
  }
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
  print_history(answer.job);
  return Exit::success;
}

Result<Exit> control(const Control& change, const std::vector<JobId>& ids, Format format) {
  const Action action = change.action;
  DROVER_TRY(Client client, connect());
  DROVER_TRY(std::vector<JobId> targets, ids.empty() ? own_live_jobs(client) : ids);
  if (action != Action::release) {
    // The newest job goes first. Otherwise the end of a running job could start a queued one that
    // is about to be cancelled or held.
    std::ranges::sort(targets, std::greater{});
  }

  json::List list;
  size_t changed = 0;
  Exit exit = Exit::success;
  DROVER_CHECK(
      control_jobs(client, change, targets, [&](const JobId& id, const Result<Done>& reply) {
        if (!reply && ids.empty() && reply.error().fault == Fault::wrong_state) {
          return;
        }
        if (format == Format::json) {
          list.add(json::change(id, reply ? nullptr : &reply.error()));
        } else if (!reply) {
          report(reply.error().message);
        }
        if (reply && !reply->note.empty()) {
          warn("one hold is released, but " + reply->note);
        }
        changed += reply ? 1 : 0;
        exit = reply ? exit : Exit::failure;
      }));
  if (format == Format::json) {
    list.close();
  } else if (changed > 0 || exit == Exit::success) {
    print(fmt::format("{} {}.\n", past_tense_of(action), counted(changed, "job")));
  }
  return exit;
}

Result<Exit> wait(const std::vector<JobId>& ids, Format format) {
  DROVER_TRY(Client client, connect_to_wait());
  std::vector<JobId> awaited = ids;
  DROVER_CHECK(await_jobs(client, ids));
  while (ids.empty()) {  // Jobs may submit more jobs, so repeat until none is left.
    DROVER_TRY(const std::vector<JobId> live, own_live_jobs(client));
    if (live.empty()) {
      break;
    }
    if (const Result<> ended = await_jobs(client, live);
        !ended && ended.error().fault != Fault::unknown_job) {
      return tl::unexpected(ended.error());
    }
    awaited.insert(awaited.end(), live.begin(), live.end());
  }

  constexpr size_t kMostReported = 10;
  json::List list;
  size_t unsuccessful = 0;
  size_t undelivered = 0;
  const auto note = [&](const JobView& job) {
    const bool succeeded = job.status.state == State::succeeded;
    unsuccessful += succeeded ? 0 : 1;
    if (format == Format::json) {
      list.add(json::job(job, client.server_name()));
    } else if (!succeeded && unsuccessful <= kMostReported) {
      report(fmt::format("job {} {}", to_string(job.id), describe_end(job.status)));
    }
    if (const auto text = describe_undelivered(job.id, job.status);
        text && ++undelivered <= kMostReported) {
      warn(fmt::format("job {}: {}", to_string(job.id), *text));
    }
  };
  if (!awaited.empty()) {
    DROVER_CHECK(for_each_job(client, {.ids = std::move(awaited)}, note));
  }
  if (format == Format::json) {
    list.close();
  } else if (unsuccessful > kMostReported) {
    report(fmt::format("{} more did not succeed", unsuccessful - kMostReported));
  }
  // As with a shell's `wait`, the exit status depends only on jobs that were named. Others may have
  // ended before this command saw them.
  return unsuccessful == 0 || ids.empty() ? Exit::success : Exit::failure;
}

Result<Exit> alter(const std::vector<JobId>& ids, const std::vector<ChosenOption>& choices,
                   Format format) {
  if (choices.empty()) {
    return fail(Fault::invalid, "say what to change, as in: drover alter --time 2h 12");
  }
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Client client, connect());
  json::List list;
  Exit exit = Exit::success;
  const auto tell = [&](const JobId& id, const Result<Done>& done) {
    exit = done ? exit : Exit::failure;
    if (format == Format::json) {
      list.add(json::change(id, done ? nullptr : &done.error()));
    } else {
      done ? print(fmt::format("Changed job {}.\n", to_string(id))) : report(done.error().message);
    }
  };
  DROVER_CHECK(alter_jobs(
      client, ids, [&](const JobView& job) { return alteration_of(job, choices, submitter); },
      tell));
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
