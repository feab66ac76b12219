#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/status/accounting.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kTracejobHelp = R"(Usage: tracejob [-a] [-s] [-n days] ID...
Prints what has happened to jobs: the server's lines (S) and the accounting record (A).
-s and -a leave those out. It looks back as far as the history goes, unless -n limits that.
)";

std::string describe(const Event& event, const JobView& job, bool is_first, bool is_last_end) {
  const JobSpec& spec = job.definition.spec;
  if (is_first && event.time == job.definition.submitted) {
    return fmt::format(
        "Job Queued at request of {0}@{1}, owner = {0}@{1}, job name = {2}, state = {3}",
        job.definition.owner, job.definition.submit_host, spec.name, to_string(event.state));
  }
  if (!event.note.empty()) {
    return "Job " + event.note;
  }
  // The job has the outcome of only its latest end.
  if (is_last_end) {
    return fmt::format("Job {}; Exit_status={}", describe_end(job.status),
                       exit_status(job.status).value_or(0));
  }
  if (event.state == State::running) {
    const auto hosts = event.attempts == job.status.attempts ? exec_host(job.status) : std::nullopt;
    return job.status.array
               ? "Job Run"
               : fmt::format("Job Run, attempt {}{}", event.attempts, hosts ? " on " + *hosts : "");
  }
  return fmt::format(
      "Job is {}{}", to_string(event.state),
      event.reason == Reason::none ? "" : fmt::format(" ({})", to_string(event.reason)));
}

Result<> trace(Client& client, const JobId& id, const ParsedArguments& words, Time since) {
  DROVER_TRY(const Events history, client.call<Events>(ListEvents{id}));
  DROVER_TRY(const JobView job, find_job(client, id));
  const auto line = [&](Time time, char source, const std::string& text) {
    if (time >= since) {
      print(
          fmt::format("{}  {}    {}\n", format_local(time, kLogTime), source, escape_bytes(text)));
    }
  };
  print(fmt::format("\nJob: {}\n\n", full_id(id, is_whole_array(job), client.server_name())));
  const Event* last_end = nullptr;
  for (const Event& event : history.events) {
    last_end = has_ended(event.state) && has_ended(job.status.state) && event.note.empty()
                   ? &event
                   : last_end;
  }
  for (const Event& event : words.has('s') ? std::span<const Event>() : history.events) {
    line(event.time, 'S',
         describe(event, job, &event == history.events.data(), &event == last_end));
  }
  if (!words.has('a') && job.status.started && job.status.ended && !is_whole_array(job)) {
    line(*job.status.ended, 'A', end_fields(job));
  }
  return {};
}

Result<int> tracejob(const Arguments& arguments) {
  // Several options are accepted because there is nothing for them to do. -l and -m leave out the
  // logs of the scheduler and the nodes, which do not exist, and -q, -v and -z control messages
  // that are never printed. -w would fold lines, and draws a warning.
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "almn:p:qsvw:z"));
  DROVER_CHECK(refuse_letters(words.options, "p"));
  if (words.operands.empty()) {
    return fail(Fault::invalid, "name the jobs to trace");
  }
  if (words.has('w')) {
    warn("-w has no effect: lines are not folded");
  }
  Time since;
  if (const auto written = words.value('n')) {
    DROVER_TRY(const uint32_t days, parse_count(*written));
    since = os::now() - std::chrono::days(days);
  }
  DROVER_TRY(Client client, connect_with({}));
  return for_each_operand(words.operands, [&](const std::string& operand) {
    return parse_job_name(operand).and_then(
        [&](const JobId& id) { return trace(client, id, words, since); });
  });
}

}  // namespace

constexpr Program kTracejob{"tracejob", kTracejobHelp, tracejob};

}  // namespace drover::frontend::pbs
