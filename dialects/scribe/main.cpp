// drover-scribe writes the accounting log and sends mail. The server runs it with a `NoticeBatch`
// on standard input, and runs it again if it does not exit with 0. It therefore saves its progress
// in a file, so that it writes no record twice.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>

#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/codec/wire_impl.hpp"
#include "dialects/pbs/status/accounting.hpp"
#include "dialects/scribe/mail.hpp"
#include "os/append_once.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;

struct Progress {
  ClusterId cluster;
  uint64_t accounted = 0;
  uint64_t mailed = 0;
  /// The log that was being appended to, and its size before that. After a crash the log is cut
  /// back to this size, and the records are written again.
  std::string open_file;
  uint64_t size = 0;
  /// The last log that was written, and where its records end. If the next records are there
  /// already, another server has written them, or this one before it was deposed.
  std::string day;
  uint64_t end = 0;
  DROVER_FIELDS(cluster, accounted, mailed, open_file, size, day, end)
};

class Scribe {
 public:
  explicit Scribe(const NoticeBatch& batch) : batch_(&batch) {
    const Result<Progress> saved =
        os::read_file(batch.state_file, mebibytes(1)).and_then(decode<Progress>);
    progress_ = saved && saved->cluster == batch.cluster ? *saved : Progress{batch.cluster};
  }

  Result<> run() {
    DROVER_CHECK(batch_->accounting_folder ? write_accounting(*batch_->accounting_folder)
                                           : Result<>{});
    for (const auto& [notice, job] : batch_->items) {
      if (!notice.is_mailed || notice.number <= progress_.mailed || !batch_->mail.program) {
        continue;
      }
      // A mail program queues what it can send later, so a message that it refuses is not tried
      // again.
      if (const Result<> sent =
              compose_mail(notice, job, *batch_).and_then([&](const MailMessage& mail) {
                return send(mail);
              });
          !sent) {
        report(fmt::format("no mail for job {}: {}", to_string(notice.job), sent.error().message));
      }
      progress_.mailed = notice.number;
      DROVER_CHECK(save());
    }
    return os::write_all(STDOUT_FILENO, "the records", encode(written_));
  }

 private:
  Result<> save() { return os::replace_file(batch_->state_file, encode(progress_)); }

  Result<> write_accounting(const os::Path& folder) {
    if (std::error_code missing; !progress_.open_file.empty() &&
                                 fs::file_size(progress_.open_file, missing) > progress_.size &&
                                 !missing) {
      fs::resize_file(progress_.open_file, progress_.size);
    }
    std::string day;
    std::string lines;
    uint64_t last = 0;
    for (const auto& [notice, job] : batch_->items) {
      if (notice.number <= progress_.accounted) {
        continue;
      }
      if (const std::string own_day = format_local(notice.time, "%Y%m%d"); own_day != day) {
        DROVER_CHECK(append(folder / std::exchange(day, own_day), std::exchange(lines, {}), last));
      }
      lines += pbs::accounting_lines(notice, job, batch_->server);
      last = notice.number;
    }
    return append(folder / day, lines, last);
  }

  Result<> append(const os::Path& path, const std::string& lines, uint64_t last_notice) {
    if (lines.empty()) {
      return {};
    }
    progress_.open_file = path;
    progress_.size = os::facts_of(path, true).value_or(os::FileFacts{}).size;
    DROVER_CHECK(save());
    const std::string day = path.filename();
    DROVER_TRY(const uint64_t start,
               os::append_once(path, day == progress_.day ? progress_.end : 0, lines));
    written_.pieces.push_back({day, start, lines});
    progress_.day = day;
    progress_.end = start + lines.size();
    progress_.open_file.clear();
    progress_.accounted = last_notice;
    return save();
  }

  Result<> send(const MailMessage& mail) {
    const MailSettings& settings = batch_->mail;
    std::vector<std::string> command = {settings.program.value(), "-oi"};
    if (!settings.from.empty()) {
      command.insert(command.end(), {"-f", settings.from});
    }
    command.insert(command.end(), mail.to.begin(), mail.to.end());
    DROVER_TRY(const os::Fd input, os::memory_file(mail.text));
    DROVER_TRY(const pid_t child,
               os::spawn({command, {input.get(), STDERR_FILENO, STDERR_FILENO}}));
    if (os::reap_within(child, std::chrono::seconds(30)) != 0) {
      return fail(Fault::system, "{} failed, or took more than 30s", command.front());
    }
    return {};
  }

  const NoticeBatch* batch_;
  Progress progress_;
  AccountingLines written_;
};

Result<int> serve() {
  DROVER_TRY(const std::string bytes, os::read_all(STDIN_FILENO, "the notices", mebibytes(4096)));
  DROVER_TRY(const NoticeBatch batch, decode<NoticeBatch>(bytes));
  // A scribe that has outlived its server may still be at work, so wait for it.
  DROVER_TRY(const os::Fd lock, os::open(batch.state_file + ".lock", O_RDWR | O_CREAT));
  ::flock(lock.get(), LOCK_EX);
  DROVER_CHECK(Scribe(batch).run());
  return 0;
}

}  // namespace
}  // namespace drover::frontend

int main() {
  using namespace drover::frontend;
  return run_program([] { return exit_code_or_report(serve()); });
}
