#include "dialects/slurm/commands/steps/held_job.hpp"

#include <algorithm>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/slurm/translation.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

Result<JobStatus> status_of(const JobId& id) {
  DROVER_TRY(Client client, connect());
  return find_job(client, id).map([](JobView job) { return std::move(job.status); });
}

bool is_still_queued(const JobId& id) {
  const Result<JobStatus> status = status_of(id);
  return status && !status->started && !has_ended(status->state);
}

}  // namespace

Result<Draft> draft_held_job(std::string_view command, const std::vector<Option>& options,
                             const Submitter& submitter) {
  Warnings warnings;
  DROVER_TRY(Draft draft, translate(script_of(""), options, submitter, warnings, {}));
  std::ranges::for_each(warnings, warn);
  draft.script.reset();
  std::erase_if(draft.added.variables, [](const Variable& variable) {
    return is_one_of(variable.name, "ENVIRONMENT HOSTNAME");
  });
  draft.spec.rerunnable = false;
  draft.spec.labels.push_back({"allocator", std::string(command)});
  if (draft.spec.warning) {
    draft.spec.warning->recipients = SignalTarget::steps;
  }
  Command& program = draft.spec.command;
  program.login_shell.reset();
  program.arguments = steps::JobAccess::waiting_program();
  program.output = "/dev/null";
  program.is_interactive = program.fills_arguments = true;
  return draft;
}

Result<HeldJob> hold_job(Draft draft, const Submitter& submitter, const ParsedArguments& words) {
  constexpr Duration kNoticeAfter = std::chrono::seconds(1);
  const std::string limit = words.value('I').value_or("");
  DROVER_TRY(const uint32_t seconds, parse_count(limit.empty() ? "1" : limit, 0));
  DROVER_TRY(const JobId id, connect_to_wait().and_then([&](Client client) {
    return submit_draft(client, std::move(draft), submitter);
  }));
  const os::SteadyTime submitted = os::steady_now();
  DROVER_TRY(steps::JobAccess access, steps::JobAccess::hold(id));
  DROVER_TRY(os::MessageSocket socket, access.connect());
  socket.send(steps::Message(steps::DescribeJob{.with_environment = true}));
  auto answer = socket.await<steps::Message>(submitted + kNoticeAfter);
  const bool has_waited = !answer && is_still_queued(id);
  if (has_waited && !words.has('Q')) {
    report(fmt::format("job {} queued and waiting for resources", to_string(id)));
  }
  if (has_waited && words.has('I')) {
    answer = socket.await<steps::Message>(submitted + std::chrono::seconds(seconds));
    if (!answer && is_still_queued(id)) {
      return fail(Fault::busy, "Unable to allocate resources: Requested nodes are busy");
    }
  }
  answer = answer ? std::move(answer) : socket.await<steps::Message>();
  if (const auto status = answer ? std::nullopt : std::optional(status_of(id));
      status && *status && has_ended((*status)->state)) {
    return fail(Fault::wrong_state, "Job allocation {} has been revoked: it {}", to_string(id),
                describe_end(**status));
  }
  DROVER_TRY(steps::JobDescription description,
             steps::expect<steps::JobDescription>(std::move(answer), access));
  if (has_waited && !words.has('Q')) {
    report(fmt::format("job {} has been allocated resources", to_string(id)));
  }
  return HeldJob{id, std::move(access), std::move(socket), std::move(description)};
}

int release_job(HeldJob& job, int exit_code) {
  job.coordinator = os::MessageSocket(os::Fd());
  job.access.release(exit_code);
  const Result<JobStatus> status = status_of(job.id);
  if (!status || !has_ended(status->state) || status->outcome.reason == Reason::exited) {
    return exit_code;
  }
  report(fmt::format("job {} {}", to_string(job.id), describe_end(*status)));
  return std::max(exit_code, 1);
}

}  // namespace drover::frontend::slurm
