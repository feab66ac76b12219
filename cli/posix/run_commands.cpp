// `drover run` and `drover shell`, which submit jobs and then wait for them to end.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/job_listing.hpp"
#include "cli/member_text.hpp"
#include "cli/submit_commands.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/waiting.hpp"
#include "client/options/job_drafting.hpp"
#include "client/streams/job_output.hpp"
#include "client/streams/posix/interactive.hpp"
#include "client/submission/submission_builder.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/status/outcome_text.hpp"
#include "core/protocol/job_variants.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

/// Submits the jobs one by one, each depending on the one before. The first is held until all are
/// accepted, so that nothing has run if one is refused.
Result<std::vector<JobId>> send_as_chain(Client& client, Submit submit) {
  expand_variants(submit);
  const bool stays_held = std::exchange(submit.jobs.front().hold, true);
  std::vector<JobId> ids;
  for (JobSpec& spec : submit.jobs) {
    if (!ids.empty()) {
      spec.dependencies.push_back({Condition::succeeded, ids.back()});
    }
    const auto sent = client.call<Submitted>(Submit{{spec}, submit.attachments});
    if (!sent) {
      if (!ids.empty()) {
        DROVER_CHECK(client.call<Done>(Control{Action::cancel, ids.front()}));
      }
      return fail_at(spec.name, sent.error());
    }
    ids.push_back({sent->first});
  }
  if (!stays_held) {
    DROVER_CHECK(client.call<Done>(Control{Action::release, ids.front()}));
  }
  return ids;
}

void print_end_of(const OutputFile& file, const JobView& job) {
  constexpr off_t kMostBytes = 4096;
  constexpr size_t kMostLines = 20;
  const auto opened = os::open(file.path, O_RDONLY | O_NONBLOCK);
  const off_t size = opened ? ::lseek(opened->get(), 0, SEEK_END) : 0;
  if (size <= 0) {
    return;
  }
  std::string text(static_cast<size_t>(std::min(size, kMostBytes)), '\0');
  const ssize_t got = ::pread(opened->get(), text.data(), text.size(), size - std::ssize(text));
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  const auto lines = split(std::string_view(text).substr(0, text.find_last_not_of('\n') + 1), '\n');
  const bool is_cut = size > kMostBytes || lines.size() > kMostLines;
  print("\n" +
        paint(fmt::format("Job {}: {}{}", label_of(job), is_cut ? "the end of " : "",
                          printable(file.path)),
              Colour::bold) +
        "\n");
  for (size_t i = lines.size() - std::min(lines.size(), kMostLines); i < lines.size(); ++i) {
    std::vector<std::string> between_tabs;
    std::ranges::transform(split(lines[i].substr(0, lines[i].find_last_not_of('\r') + 1), '\t'),
                           std::back_inserter(between_tabs), printable);
    print(join(between_tabs, "\t") + "\n");
  }
}

/// Prints a table of the jobs, and the end of each one's output. If there are many jobs or members,
/// it shows only the first few that failed.
Result<Exit> summarise(Client& client, const std::vector<JobId>& ids, Format format) {
  constexpr size_t kMostShown = 20;
  constexpr size_t kMostFailedMembers = 3;
  std::vector<JobView> shown;
  JobListing listing(format);
  StateCounts all;
  bool has_failure = false;
  DROVER_TRY(const auto expired, for_each_job(client, {.ids = ids}, [&](JobView& job) {
               all += job.status.state_counts();
               has_failure = has_failure || !has_gone_well(job);
               const bool is_notable =
                   ids.size() <= kMostShown || job.status.state != State::succeeded;
               if (format == Format::json) {
                 listing.add(job, client.server_name());
               } else if (is_notable && shown.size() < kMostShown) {
                 shown.push_back(std::move(job));
               }
             }));

  std::vector<JobView> with_output;
  for (JobView& job : shown) {
    listing.add(job, client.server_name());
    if (!is_whole_array(job)) {
      with_output.push_back(job);
    } else if (job.status.state_counts()[State::failed] > 0) {
      size_t failed = 0;
      DROVER_CHECK(for_each_member(client, job,
                                   [&](const JobView& member) {
                                     if (++failed <= kMostFailedMembers) {
                                       listing.add(with_output.emplace_back(member),
                                                   client.server_name());
                                     }
                                   },
                                   {State::failed}));
    }
  }
  if (format == Format::json || !shown.empty()) {
    listing.close();
  }
  for (const JobView& job : with_output) {
    if (const auto text = describe_undelivered(job.id, job.status)) {
      warn(fmt::format("job {}: {}", to_string(job.id), *text));
    }
    for (const OutputFile& file : output_files(job, client.server_name())) {
      if (job.status.attempts > 0) {
        print_end_of(file, job);
      }
    }
  }
  if (!expired.empty()) {
    report(fmt::format("{} left the history before the last had ended",
                       counted(expired.size(), "job")));
  }
  const bool succeeded = expired.empty() && !has_failure;
  if (format == Format::text) {
    print("\n" + paint(describe(all) + ".", succeeded ? Colour::green : Colour::red) + "\n");
  }
  return succeeded ? Exit::success : Exit::failure;
}

}  // namespace

Result<Exit> run(const SubmitArgs& args, const NodeSize& size, Format format) {
  // The personal cluster may not be running yet. The dialects then have nothing to ask it, since it
  // will have one node and no job to depend on.
  const auto folder = ClusterFolder::open(ClusterFolder::default_path());
  const bool has_server = (folder && os::PidFile::holder(folder->pid_file(Daemon::door))) ||
                          local_host_settings().is_shared();
  DROVER_TRY(Submit request, build_submission(args, true, has_server));
  if (args.chain && std::ranges::any_of(request.jobs, [](const JobSpec& one) {
        return !one.step_dependencies.empty();
      })) {
    return fail(Fault::conflict, "these jobs say themselves what they wait for; remove --chain");
  }
  if (local_host_settings().is_shared() && size.slots) {
    return fail(Fault::conflict,
                "--slots sizes a personal cluster, and this one is shared; remove it");
  }
  if (!local_host_settings().is_shared()) {
    DROVER_TRY(const ClusterUp cluster, bring_up(ClusterFolder::default_path(), size));
    if (cluster.was_started) {
      report(fmt::format("started a personal cluster with {}; 'drover down' stops it",
                         to_string(cluster.node.value().capacity)));
    }
  }
  DROVER_TRY(Client client, connect_to_wait());
  DROVER_TRY(const std::vector<JobId> ids,
             (args.chain ? send_as_chain : send_together)(client, std::move(request)));
  report(ids.size() == 1
             ? fmt::format("submitted job {}; Ctrl-C leaves it running", to_string(ids[0]))
             : fmt::format("submitted jobs {} to {}; Ctrl-C leaves them running",
                           to_string(ids.front()), to_string(ids.back())));
  DROVER_CHECK(await_jobs(client, ids));
  return summarise(client, ids, format);
}

Result<Exit> shell_in_job(const JobId& id, const SubmitArgs& args) {
  if (!args.choices.empty()) {
    return fail(Fault::conflict, "with --job, the shell shares what that job has; remove {}",
                args.choices.front().place);
  }
  std::vector<std::string> words;
  {
    DROVER_TRY(Client client, connect());
    DROVER_TRY(const JobView job, find_job(client, id));
    if (is_redacted(job)) {
      return fail(Fault::forbidden,
                  "job {} belongs to {}; only its owner may enter it, from a login host",
                  to_string(id), job.definition.owner);
    }
    if (is_whole_array(job)) {
      return fail(
          Fault::invalid,
          "job {0} is an array; name one member, from 'drover jobs {0} --members --state running'",
          to_string(id));
    }
    if (job.status.state != State::running || job.definition.spec.resources.lists(kWindows)) {
      return fail(Fault::wrong_state,
                  "job {} is not running on a Linux node; 'drover why {}' says more", to_string(id),
                  to_string(id));
    }
    // Only the node knows where the scratch folder is.
    const std::string& folder = job.definition.spec.command.directory;
    words = {
        "drover-shell", to_string(job.id),
        uses_placeholder(folder, "scratch") ? "" : resolve_path(job, folder, client.server_name())};
  }
  std::ranges::copy(args.after_dashes.value_or(std::vector<std::string>{}),
                    std::back_inserter(words));
  // The shell is a step, and that program has the code which starts steps.
  const os::Path program = os::sibling_program("drover-slurm");
  ::execv(program.c_str(), os::c_strings(words).data());
  return errno == ENOENT
             ? fail(Fault::system,
                    "--job needs the package drover-compat on this host; have it installed")
             : os::failure("run", program.native());
}

Result<Exit> shell(const SubmitArgs& args) {
  DROVER_TRY(const Submitter submitter, Submitter::here());
  SubmissionBuilder builder(submitter);
  DROVER_TRY(Draft draft, draft_interactive(args.after_dashes.value_or(std::vector<std::string>{}),
                                            args.choices, submitter));
  DROVER_CHECK(builder.add(std::move(draft)));
  DROVER_TRY(Client client, connect_to_wait());
  DROVER_TRY(const Submitted submitted, client.call<Submitted>(builder.take()));
  const JobId id{submitted.first};
  if (is_terminal(stderr)) {
    report(fmt::format("waiting for job {} to start; Ctrl-C cancels it", to_string(id)));
  }
  return attach(client, id, [] {}).map([](int code) { return static_cast<Exit>(code); });
}

}  // namespace drover::frontend
