#include "runtime/notify/notifier.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "os/process.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostNotices = 5000;
constexpr size_t kMostMails = 20;
constexpr Duration kLongestRun = 15min;
/// Lets notices gather, so that each does not cost a program's start and a sync.
constexpr Duration kBetweenRuns = 100ms;
constexpr Duration kAfterFailure = 5s;
constexpr Duration kForEver{-1};

}  // namespace

Notifier::Notifier(const Reader& reader, const LiveConfig& config, const Welcome& server,
                   const os::Fd& bell, std::function<void(const NoticesHandled&)> on_noted)
    : reader_(&reader),
      config_(&config),
      heading_{server.cluster, server.server, config.path().parent_path() / "scribe.state"},
      bell_(&bell),
      on_noted_(std::move(on_noted)),
      stop_(::eventfd(0, EFD_CLOEXEC)),
      thread_([this] { run(); }) {}

Notifier::~Notifier() { ::eventfd_write(stop_.get(), 1); }

bool Notifier::rest(int bell, Duration longest) const {
  std::array items = {pollfd{stop_.get(), POLLIN, 0}, pollfd{bell, POLLIN, 0}};
  ::poll(items.data(), items.size(), static_cast<int>(longest.count()));
  if (eventfd_t count = 0; items[1].revents != 0) {
    ::eventfd_read(bell, &count);
  }
  return items[0].revents == 0;
}

void Notifier::run() try {
  for (bool goes_on = true; goes_on;) {
    if (const Result<bool> handed = hand_over(); !handed) {
      spdlog::error("{}; accounting records and mail wait in the store", handed.error().message);
      goes_on = rest(-1, kAfterFailure);
    } else {
      goes_on = *handed ? rest(-1, kBetweenRuns) : rest(bell_->get(), kForEver);
    }
  }
} catch (const std::exception& error) {
  spdlog::error("no accounting records or mail until the next start: {}", error.what());
}

Result<bool> Notifier::hand_over() {
  const std::shared_ptr<const ServerConfig> config = config_->get();
  NoticeBatch dispatch = heading_;
  dispatch.mail = config->mail;
  if (config->accounting_folder) {
    dispatch.accounting_folder = config_->path().parent_path() / *config->accounting_folder;
  }
  std::optional<NoticesHandled> noted;
  size_t mails = 0;
  reader_->for_each_notice(next_notice_, [&](Notice notice) {
    if (noted && notice.number != noted->last + 1) {
      return false;  // A restoration has skipped those in between.
    }
    noted = {noted ? noted->first : notice.number, notice.number};
    mails += notice.is_mailed ? 1 : 0;
    if (std::optional<JobDefinition> job = reader_->definition(notice.job.number)) {
      job->spec.dependencies.clear();  // They can be many, and no record has them.
      JobDefinition then = reader_->as_of(std::move(*job), notice.status.revision);
      dispatch.items.push_back({std::move(notice), std::move(then)});
    }
    return dispatch.items.size() < kMostNotices && mails < kMostMails;
  });
  if (!noted) {
    return false;
  }
  DROVER_TRY(const os::Fd input, os::memory_file(encode(dispatch)));
  DROVER_TRY(const pid_t scribe,
             os::spawn({{os::sibling_program("drover-scribe")}, {input.get(), -1, STDERR_FILENO}}));
  if (os::reap_within(scribe, kLongestRun, stop_.get()) != 0) {
    return fail(Fault::system, "drover-scribe did not finish");
  }
  next_notice_ = noted->last + 1;
  on_noted_(*noted);
  return true;
}

}  // namespace drover
