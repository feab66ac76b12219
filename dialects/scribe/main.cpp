// The server runs drover-scribe with a Dispatch on standard input, and again if it does not exit
// with 0. So it notes how far it has come, and writes no record twice.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/wire_impl.hpp"
#include "dialects/pbs/site/accounting.hpp"
#include "dialects/scribe/letter.hpp"
#include "os/process.hpp"

namespace drover::cli {
namespace {

namespace fs = std::filesystem;

struct Bookmark {
  ClusterId cluster;
  uint64_t accounted = 0;
  uint64_t mailed = 0;
  /// A file that was being added to, and its size before that.
  std::string open_file;
  uint64_t size = 0;
  DROVER_FIELDS(cluster, accounted, mailed, open_file, size)
};

class Scribe {
 public:
  explicit Scribe(const NoticeBatch& dispatch) : dispatch_(&dispatch) {
    const Result<Bookmark> saved =
        os::read_file(dispatch.state_file, mebibytes(1)).and_then(decode<Bookmark>);
    bookmark_ = saved && saved->cluster == dispatch.cluster ? *saved : Bookmark{dispatch.cluster};
  }

  Result<> run() {
    DROVER_CHECK(dispatch_->accounting_folder ? keep_accounts(*dispatch_->accounting_folder)
                                              : Result<>{});
    for (const auto& [notice, job] : dispatch_->items) {
      if (!notice.is_mailed || notice.number <= bookmark_.mailed || !dispatch_->mail.program) {
        continue;
      }
      // A mail program keeps what it can send later, so what it refuses is not offered again.
      if (const Result<> sent =
              letter_for(notice, job, *dispatch_).and_then([&](const Letter& letter) {
                return send(letter);
              });
          !sent) {
        report(fmt::format("no mail for job {}: {}", to_string(notice.job), sent.error().message));
      }
      bookmark_.mailed = notice.number;
      DROVER_CHECK(save());
    }
    return {};
  }

 private:
  Result<> save() { return os::replace_file(dispatch_->state_file, encode(bookmark_)); }

  Result<> keep_accounts(const os::Path& folder) {
    if (std::error_code missing; !bookmark_.open_file.empty() &&
                                 fs::file_size(bookmark_.open_file, missing) > bookmark_.size &&
                                 !missing) {
      fs::resize_file(bookmark_.open_file, bookmark_.size);
    }
    std::string day;
    std::string lines;
    uint64_t last = 0;
    for (const auto& [notice, job] : dispatch_->items) {
      if (notice.number <= bookmark_.accounted) {
        continue;
      }
      if (const std::string own_day = format_local(notice.time, "%Y%m%d"); own_day != day) {
        DROVER_CHECK(append(folder / std::exchange(day, own_day), std::exchange(lines, {}), last));
      }
      lines += pbs::accounting_lines(notice, job, dispatch_->server);
      last = notice.number;
    }
    return append(folder / day, lines, last);
  }

  Result<> append(const os::Path& path, const std::string& lines, uint64_t last_notice) {
    constexpr mode_t kForGroup = S_IRUSR | S_IWUSR | S_IRGRP;
    if (lines.empty()) {
      return {};
    }
    const mode_t mask = ::umask(S_IWGRP | S_IRWXO);
    ::mkdir(path.parent_path().c_str(), ACCESSPERMS);
    Result<os::Fd> opened = os::open(path, O_WRONLY | O_CREAT | O_APPEND, kForGroup);
    ::umask(mask);
    DROVER_TRY(const os::Fd file, std::move(opened));
    bookmark_.open_file = path;
    bookmark_.size = static_cast<uint64_t>(::lseek(file.get(), 0, SEEK_END));
    DROVER_CHECK(save());
    DROVER_CHECK(os::write_all(file.get(), path.native(), lines));
    DROVER_CHECK(::fsync(file.get()) == 0 ? Result<>{} : os::failure("sync", path.native()));
    DROVER_CHECK(bookmark_.size == 0 ? os::sync_folder(path.parent_path()) : Result<>{});
    bookmark_.open_file.clear();
    bookmark_.accounted = last_notice;
    return save();
  }

  Result<> send(const Letter& letter) {
    const MailSettings& settings = dispatch_->mail;
    std::vector<std::string> command = {settings.program.value(), "-oi"};
    if (!settings.from.empty()) {
      command.insert(command.end(), {"-f", settings.from});
    }
    command.insert(command.end(), letter.to.begin(), letter.to.end());
    DROVER_TRY(const os::Fd input, os::memory_file(letter.text));
    DROVER_TRY(const pid_t child,
               os::spawn({command, {input.get(), STDERR_FILENO, STDERR_FILENO}}));
    if (os::reap_within(child, std::chrono::seconds(30)) != 0) {
      return fail(Fault::system, "{} failed, or took more than 30s", command.front());
    }
    return {};
  }

  const NoticeBatch* dispatch_;
  Bookmark bookmark_;
};

Result<int> serve() {
  DROVER_TRY(const std::string bytes, os::read_all(STDIN_FILENO, "the notices", mebibytes(4096)));
  DROVER_TRY(const NoticeBatch dispatch, decode<NoticeBatch>(bytes));
  // One that outlived its server may still be at work.
  DROVER_TRY(const os::Fd lock, os::open(dispatch.state_file + ".lock", O_RDWR | O_CREAT));
  ::flock(lock.get(), LOCK_EX);
  DROVER_CHECK(Scribe(dispatch).run());
  return 0;
}

}  // namespace
}  // namespace drover::cli

int main() {
  using namespace drover::cli;
  return run_program([] { return exit_code_or_report(serve()); });
}
