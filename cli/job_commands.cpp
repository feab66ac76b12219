#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/job_listing.hpp"
#include "client/connection/job_names.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/selection.hpp"
#include "client/options/alteration.hpp"
#include "client/options/resubmission.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover::frontend {
namespace {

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

Result<std::vector<JobId>> ids_to_alter(Client& client, JobSelection selection) {
  DROVER_TRY(selection.filter, for_live_jobs(selection.filter));
  std::vector<JobId> ids;
  for (const JobRange& range : selection.named) {
    if (range.members) {
      return fail(Fault::invalid, "an array's members change together; name job {}",
                  to_string(range.id));
    }
    ids.push_back(range.id);
  }
  if (has_conditions(selection.filter)) {
    DROVER_TRY(ids, selected_ids(client, kept_to(cluster_user_name(), selection), Arrays::whole));
  }
  return ids.empty() ? fail(Fault::unknown_job, "no live job meets that selection")
                     : Result<std::vector<JobId>>(std::move(ids));
}

}  // namespace

bool JobsArgs::selects_anything() const {
  return reads_ids || !selection.named.empty() || has_conditions(selection.filter);
}

Result<Exit> with_selection(const JobsArgs& args,
                            const std::function<Result<Exit>(const JobSelection&)>& command) {
  if (!args.reads_ids) {
    return command(args.selection);
  }
  JobSelection selection = args.selection;
  DROVER_TRY(const std::string text,
             os::read_all(STDIN_FILENO, "the list of ids", limits::kRequest));
  for (const std::string_view word : words_of(without_bom(text))) {
    DROVER_TRY(selection.named.emplace_back(), parse_job_range(word));
  }
  if (selection.named.empty()) {
    report("standard input has no ids, so nothing was done");
    return Exit::success;
  }
  return command(selection);
}

Result<Exit> jobs(JobSelection selection, const JobsArgs& args, const ListingArgs& listing_args,
                  Format format) {
  DROVER_TRY(JobListing listing, JobListing::create(format, listing_args));
  DROVER_TRY(Client client, connect());
  const ListJobs& filter = selection.filter;
  const bool has_ended_ones = args.all || !selection.named.empty() || asks_for_ended(filter);
  selection = has_ended_ones ? with_ended(std::move(selection)) : selection;
  selection = filter.campaign ? kept_to(cluster_user_name(), std::move(selection)) : selection;
  size_t rows = 0;
  bool hides_members = false;
  const JobVisitor add = [&](const JobView& job) {
    // A whole array goes by its own state, which says nothing about any one member's.
    if (filter.states.contains(job.status.state) &&
        (has_ended_ones || !has_ended(job.status.state))) {
      listing.add(job, client.server_name());
      ++rows;
    } else {
      hides_members = hides_members || is_whole_array(job);
    }
  };
  DROVER_TRY(const auto unknown,
             for_each_selected(
                 client, selection,
                 args.members || !filter.reasons.empty() ? Arrays::by_member : Arrays::whole, add));
  if (rows == 0 && filter.queue) {
    DROVER_CHECK(check_queue_exists(client, *filter.queue));
  }
  if (rows > 0 || format == Format::json) {
    listing.close();
  } else if (hides_members) {
    report("no job as a whole is in that state; --members shows the members that are");
  } else if (unknown.empty() && !listing_args.only_ids) {
    report(has_ended_ones || filter.states != kAllStates
               ? "no such jobs"
               : "no live jobs; --all adds the finished ones");
  }
  for (const JobId& id : unknown) {
    report(unknown_job(id).value().message);
  }
  return unknown.empty() ? Exit::success : Exit::failure;
}

Result<Exit> control(const Control& change, const JobSelection& selection, Format format) {
  DROVER_TRY(Client client, connect());
  json::List list;
  size_t changed = 0;
  Exit exit = Exit::success;
  const ReplyVisitor tell = [&](const JobId& id, const Result<Done>& reply) {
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
  };
  DROVER_CHECK(control_selected(client, change, kept_to(cluster_user_name(), selection), tell));
  if (changed == 0 && exit == Exit::success) {
    DROVER_CHECK(check_names_exist(client, selection.filter));
  }
  if (format == Format::json) {
    list.close();
  } else if (changed > 0 || exit == Exit::success) {
    print(fmt::format("{} {}.\n", past_tense_of(change.action), counted(changed, "job")));
  }
  return exit;
}

Result<Exit> retry(const JobSelection& selection, const std::vector<ChosenOption>& choices,
                   bool holds, Format format) {
  DROVER_TRY(std::vector<RequestChange> changes, request_changes_of(choices));
  DROVER_TRY(Client client, connect());
  const Result<Retried> counts = client.call<Retried>(
      Retry{with_ended(kept_to(cluster_user_name(), selection)), std::move(changes), holds});
  if (!counts) {
    DROVER_CHECK(check_names_exist(client, selection.filter));
    return tl::unexpected(counts.error());
  }
  print(format == Format::json
            ? json::retried(*counts) + "\n"
            : fmt::format("Retried {}{}.\n", counted(counts->retried, "job"),
                          counts->restored == 0
                              ? ""
                              : fmt::format(", and brought back {} that had been skipped",
                                            counts->restored)));
  return Exit::success;
}

Result<Exit> print_script(const JobId& id, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const JobView job, find_job(client, id));
  DROVER_TRY(const std::string script, script_of_job(client, job));
  print(format == Format::json ? json::texts({{"id", to_string(job.id)}, {"script", script}}) + "\n"
                               : script);
  return Exit::success;
}

Result<Exit> alter(const JobSelection& selection, const std::vector<ChosenOption>& choices,
                   Format format) {
  if (choices.empty()) {
    return fail(Fault::invalid, "say what to change, as in: drover alter --time 2h 12");
  }
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const std::vector<JobId> ids, ids_to_alter(client, selection));
  json::List list;
  Exit exit = Exit::success;
  const auto tell = [&](const JobId& id, const Result<Done>& done) {
    exit = done ? exit : Exit::failure;
    if (format == Format::json) {
      list.add(json::change(id, done ? nullptr : &done.error()));
    } else {
      done ? print(fmt::format("Changed job {}{}{}.\n", to_string(id),
                               done->note.empty() ? "" : "; ", done->note))
           : report(done.error().message);
    }
  };
  const auto change_of = [&](const JobView& job) {
    Result<Alteration> change = alteration_of(job, choices, submitter);
    return change || ids.size() == 1 ? change : fail_at("job " + to_string(job.id), change.error());
  };
  DROVER_CHECK(alter_jobs(client, ids, change_of, tell));
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
