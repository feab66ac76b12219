#include "runtime/notify/notifier.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "core/protocol/codec/wire_impl.hpp"
#include "os/process.hpp"
#include "runtime/replication/shared_files.hpp"
#include "storage/selection.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostNotices = 5000;
constexpr size_t kMostMails = 20;
constexpr Duration kLongestRun = 15min;
/// This pause lets notices gather, so that each one does not cost a program's start and a sync.
constexpr Duration kBetweenRuns = 100ms;
constexpr Duration kAfterFailure = 5s;
constexpr Duration kForEver{-1};

StateCounts count_campaign(const Reader& reader, const JobDefinition& last) {
  const ListJobs query{.user = last.owner, .ended_since = Time{}, .campaign = last.spec.campaign};
  StateCounts counts;
  for (const JobTable table : {JobTable::live, JobTable::ended}) {
    for_each_candidate(reader, query, table, [&](JobNumber job) {
      const std::optional<JobStatus> status = reader.record({job});
      counts += status ? status->state_counts() : StateCounts{};
      return true;
    });
  }
  return counts;
}

}  // namespace

Notifier::Notifier(const Reader& reader, const LiveConfig& config, const Welcome& server,
                   const os::Fd& notice_event,
                   std::function<void(const NoticesHandled&)> on_handled,
                   replication::Replica* replica)
    : reader_(&reader),
      config_(&config),
      empty_batch_{server.cluster, server.server, config.path().parent_path() / "scribe.state"},
      notice_event_(&notice_event),
      on_handled_(std::move(on_handled)),
      replica_(replica),
      stop_(::eventfd(0, EFD_CLOEXEC)),
      thread_([this] { run(); }) {}

Notifier::~Notifier() { ::eventfd_write(stop_.get(), 1); }

bool Notifier::wait(int notice_event, Duration longest) const {
  std::array items = {pollfd{stop_.get(), POLLIN, 0}, pollfd{notice_event, POLLIN, 0}};
  ::poll(items.data(), items.size(), static_cast<int>(longest.count()));
  if (eventfd_t count = 0; items[1].revents != 0) {
    ::eventfd_read(notice_event, &count);
  }
  return items[0].revents == 0;
}

void Notifier::run() try {
  for (bool goes_on = true; goes_on;) {
    if (const Result<bool> has_run = run_scribe(); !has_run) {
      spdlog::log(has_run.error().fault == Fault::busy ? spdlog::level::debug : spdlog::level::err,
                  "{}; accounting records and mail wait in the store", has_run.error().message);
      goes_on = wait(-1, kAfterFailure);
    } else {
      goes_on = *has_run ? wait(-1, has_more_mail_ ? 0ms : kBetweenRuns)
                         : wait(notice_event_->get(), kForEver);
    }
  }
} catch (const std::exception& error) {
  spdlog::error("no accounting records or mail until the next start: {}", error.what());
}

Result<bool> Notifier::run_scribe() {
  const std::shared_ptr<const ServerConfig> config = config_->get();
  NoticeBatch batch = empty_batch_;
  batch.mail = config->mail;
  if (config->accounting_folder) {
    batch.accounting_folder = config_->path().parent_path() / *config->accounting_folder;
  }
  std::optional<NoticesHandled> handled;
  size_t mails = 0;
  reader_->for_each_notice(next_notice_, [&](Notice notice) {
    if (handled && notice.number != handled->last + 1) {
      // A restoration has left a gap in the numbers, and a batch must have none.
      return false;
    }
    handled = {handled ? handled->first : notice.number, notice.number};
    mails += notice.is_mailed ? 1 : 0;
    if (std::optional<JobDefinition> job = reader_->definition(notice.job.number)) {
      // There can be many, and neither mail nor accounting records show them.
      job->spec.dependencies.clear();
      if (notice.campaign_end) {
        notice.campaign_end->jobs = count_campaign(*reader_, *job);
      }
      JobDefinition then = reader_->as_of(std::move(*job), notice.status.revision);
      batch.items.push_back({std::move(notice), std::move(then)});
    }
    // Standbys learn of the progress only after a run, so a new leader would repeat all of its
    // mail.
    has_more_mail_ = replica_ != nullptr && mails > 0;
    return batch.items.size() < kMostNotices && mails < kMostMails && !has_more_mail_;
  });
  if (!handled) {
    return false;
  }
  DROVER_TRY(const os::Fd input, os::memory_file(encode(batch)));
  DROVER_TRY(const os::Fd output, os::memory_file());
  std::unique_lock<std::timed_mutex> sending;
  if (replica_ != nullptr) {
    DROVER_TRY(sending, replica_->begin_sending());
  }
  // The scribe starts from where the standbys are, so that what a failed run wrote reaches them
  // too.
  DROVER_CHECK(replica_ == nullptr ? Result<>{}
                                   : replication::restore_file(replica_->folder(), reader_->view(),
                                                               replication::kScribeFile));
  DROVER_TRY(const pid_t scribe, os::spawn({{os::sibling_program("drover-scribe")},
                                            {input.get(), output.get(), STDERR_FILENO}}));
  if (os::reap_within(scribe, kLongestRun, stop_.get()) != 0) {
    return fail(Fault::system, "drover-scribe did not finish");
  }
  DROVER_CHECK(replica_ == nullptr ? Result<>{} : share(output, config->accounting_folder));
  next_notice_ = handled->last + 1;
  on_handled_(*handled);
  return true;
}

Result<> Notifier::share(const os::Fd& output,
                         const std::optional<std::string>& accounting_folder) {
  DROVER_TRY(
      AccountingLines lines,
      decode<AccountingLines>(os::read_at(output, 0, os::facts_of(output).size).value_or("")));
  lines.folder = accounting_folder.value_or("");
  Batch batch;
  replication::add_accounting(batch, lines);
  return replica_->share({replication::kScribeFile}, std::move(batch));
}

}  // namespace drover
