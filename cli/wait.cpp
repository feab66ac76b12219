#include <unistd.h>

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/id_input.hpp"
#include "cli/member_text.hpp"
#include "client/connection/end_watcher.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/selection.hpp"
#include "client/connection/waiting.hpp"
#include "client/json/json_output.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

/// Tells how the awaited jobs have ended, and works out the exit status.
class EndReport {
 public:
  EndReport(Client& client, Format format) : client_(&client), format_(format) {}

  void add(const JobView& job) {
    const bool is_failure = !has_gone_well(job);
    unsuccessful_ += is_failure ? 1 : 0;
    if (format_ == Format::json) {
      list_.add(json::job(job, client_->server_name()));
    } else if (is_failure && unsuccessful_ <= kMostReported) {
      report(fmt::format("job {} {}", label_of(job), describe_end(job.status)));
    }
    if (const auto text = describe_undelivered(job.id, job.status);
        text && ++undelivered_ <= kMostReported) {
      warn(fmt::format("job {}: {}", to_string(job.id), *text));
    }
  }

  [[nodiscard]] Exit close() const {
    if (format_ == Format::json) {
      list_.close();
    } else if (unsuccessful_ > kMostReported) {
      report(fmt::format("{} more did not succeed", unsuccessful_ - kMostReported));
    }
    return unsuccessful_ == 0 ? Exit::success : Exit::failure;
  }

 private:
  static constexpr size_t kMostReported = 10;

  Client* client_;
  Format format_;
  json::List list_;
  size_t unsuccessful_ = 0;
  size_t undelivered_ = 0;
};

class Waiter {
 public:
  Waiter(Client& client, const JobsArgs& args, const WaitArgs& how, Format format)
      : client_(&client),
        how_(how),
        format_(format),
        arrays_(args.members || goes_by_member(args.selection.filter) ? Arrays::by_member
                                                                      : Arrays::whole),
        is_for_everything_(!args.selects_anything()) {}

  Result<Exit> wait_for_all(const JobSelection& selection) {
    DROVER_TRY(std::vector<JobId> ids, first_ids(selection));
    EndReport ends(*client_, format_);
    while (!ids.empty()) {
      Result<std::vector<JobId>> awaited = await_selected(selection, std::exchange(ids, {}));
      if (!awaited) {
        return awaited.error().fault == Fault::busy ? Result<Exit>(time_out())
                                                    : tl::unexpected(awaited.error());
      }
      // A job may have been retried while the others ran.
      DROVER_CHECK(for_each_job(*client_, {.ids = std::move(*awaited)}, [&](const JobView& job) {
        has_ended(job.status.state) ? ends.add(job) : ids.push_back(job.id);
      }));
    }
    // As with a shell's `wait`, the status does not depend on jobs that nobody asked about. Others
    // may have ended before this command saw them.
    const Exit exit = ends.close();
    return is_for_everything_ ? Exit::success : exit;
  }

  Result<Exit> wait_for_any(const JobSelection& selection) {
    // Without ids, a job that ended long ago would be the answer every time.
    DROVER_TRY(const std::vector<JobId> ids,
               selection.named.empty() ? live_ids(selection) : first_ids(selection));
    if (ids.empty()) {
      return fail(Fault::unknown_job, "there is no live job to wait for");
    }
    EndWatcher watcher(*client_);
    std::ranges::for_each(ids, std::bind_front(&EndWatcher::add, &watcher));
    std::optional<JobView> first;
    while (!first) {
      if (os::steady_now() >= deadline_) {
        return time_out();
      }
      DROVER_CHECK(watcher.wait({}, deadline_, [&](const JobView& job) {
        if (!first || job.status.ended < first->status.ended) {
          first = job;
        }
      }));
    }
    print(format_ == Format::json ? "" : to_string(first->id) + "\n");
    EndReport ends(*client_, format_);
    ends.add(*first);
    return ends.close();
  }

  Result<Exit> wait_for_each(const JobsArgs& args) {
    EndWatcher watcher(*client_);
    const auto watch = [&](const JobSelection& selection) {
      return first_ids(selection).map([&](const std::vector<JobId>& ids) {
        std::ranges::for_each(ids, std::bind_front(&EndWatcher::add, &watcher));
      });
    };
    IdInput input(args.reads_ids);
    DROVER_CHECK(args.reads_ids && args.selection.named.empty()
                     ? Result<>{}
                     : watch(kept_to(cluster_user_name(), args.selection)));
    Exit exit = Exit::success;
    const auto tell = [&](const JobView& job) {
      exit = has_gone_well(job) || is_for_everything_ ? exit : Exit::failure;
      print((format_ == Format::json ? json::job(job, client_->server_name())
                                     : label_of(job) + " " + printable(describe_end(job.status))) +
            "\n");
    };
    while (input.is_open() || !watcher.empty()) {
      if (os::steady_now() >= deadline_) {
        return time_out();
      }
      DROVER_TRY(std::vector<JobRange> named, input.take());
      DROVER_CHECK(named.empty() ? Result<>{} : watch({std::move(named), args.selection.filter}));
      if (input.is_open() || !watcher.empty()) {
        DROVER_CHECK(watcher.wait(input.descriptors(), deadline_, tell));
        std::fflush(stdout);
      }
    }
    return exit;
  }

 private:
  /// Jobs may submit more jobs, so a selection by conditions is looked up until none is left.
  /// Returns all the jobs that it has waited for.
  Result<std::vector<JobId>> await_selected(const JobSelection& selection, std::vector<JobId> ids) {
    std::vector<JobId> awaited;
    std::set<JobId> seen;
    while (!ids.empty()) {
      if (const Result<> ended = await_jobs(*client_, ids, deadline_);
          !ended && (!selection.named.empty() || ended.error().fault != Fault::unknown_job)) {
        return tl::unexpected(ended.error());
      }
      std::ranges::copy_if(ids, std::back_inserter(awaited),
                           [&](const JobId& id) { return seen.insert(id).second; });
      DROVER_TRY(ids, selection.named.empty() ? live_ids(selection) : std::vector<JobId>{});
    }
    return awaited;
  }

  Result<std::vector<JobId>> first_ids(const JobSelection& selection) {
    if (is_for_everything_) {
      return live_ids(selection);
    }
    std::vector<JobId> ids;
    if (arrays_ == Arrays::whole && !has_conditions(selection.filter) &&
        std::ranges::none_of(selection.named,
                             [](const JobRange& one) { return one.members.has_value(); })) {
      std::ranges::transform(selection.named, std::back_inserter(ids), &JobRange::id);
      return ids;
    }
    DROVER_TRY(ids, selected_ids(*client_, with_ended(selection), arrays_));
    // Nothing need be in some state, but a name that no job has is likely to be mistyped.
    if (ids.empty() && !goes_by_member(selection.filter)) {
      return fail(
          Fault::unknown_job,
          "no job meets that selection; 'drover jobs --all --columns id,name,campaign' lists them");
    }
    return ids;
  }

  Result<std::vector<JobId>> live_ids(JobSelection selection) {
    selection.filter.states = selection.filter.states & kLiveStates;
    return selected_ids(*client_, selection, arrays_);
  }

  [[nodiscard]] Exit time_out() const {
    report(fmt::format("still waiting after {}; the jobs go on",
                       format_duration(how_.timeout.value())));
    return Exit::timed_out;
  }

  Client* client_;
  WaitArgs how_;
  Format format_;
  Arrays arrays_;
  bool is_for_everything_;
  /// A job that has ended already must be found in time, however short the timeout is.
  os::SteadyTime deadline_ = how_.timeout
                                 ? os::steady_now() + std::max(*how_.timeout, Duration(200))
                                 : os::SteadyTime::max();
};

}  // namespace

Result<Exit> wait(const JobsArgs& args, const WaitArgs& how, Format format) {
  DROVER_TRY(Client client, how.timeout
                                ? connect(std::max<Duration>(*how.timeout, std::chrono::seconds(2)))
                                : connect_to_wait());
  Waiter waiter(client, args, how, format);
  if (how.each) {
    return waiter.wait_for_each(args);
  }
  return with_selection(args, [&](const JobSelection& given) {
    const JobSelection selection = kept_to(cluster_user_name(), given);
    return how.any ? waiter.wait_for_any(selection) : waiter.wait_for_all(selection);
  });
}

}  // namespace drover::frontend
