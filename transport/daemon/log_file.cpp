#include "transport/daemon/log_file.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

namespace drover {
namespace {

constexpr Bytes kLargestLog = mebibytes(16);
constexpr int kOldLogs = 4;
/// How many bytes are written between two checks of the log's size.
constexpr Bytes kBetweenChecks = kibibytes(64);

bool is_standard_error(const struct stat& file) {
  struct stat own{};
  return ::fstat(STDERR_FILENO, &own) == 0 && own.st_dev == file.st_dev &&
         own.st_ino == file.st_ino;
}

Result<os::Fd> open_log(const os::Path& log, LogChange change) {
  const auto older = [&](int age) { return fmt::format("{}.{}", log.native(), age); };
  // If another program has moved the log away, there is nothing to rotate.
  if (struct stat file{};
      change == LogChange::rotate && ::stat(log.c_str(), &file) == 0 && is_standard_error(file)) {
    for (int age = kOldLogs; age > 1; --age) {
      os::rename(older(age - 1), older(age));
    }
    if (!os::rename(log, older(1))) {
      return os::failure("rotate", log.native());
    }
  }
  return os::open(log, O_WRONLY | O_CREAT | O_APPEND);
}

class LogSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void set_opener(LogOpener opener) {
    const std::scoped_lock lock(mutex_);
    opener_ = std::move(opener);
  }

  /// Returns whether the log is a file that can be reopened.
  Result<bool> reopen() {
    const std::scoped_lock lock(mutex_);
    return opener_ ? opener_(LogChange::reopen).map(redirect_log).map([] { return true; }) : false;
  }

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (opener_ && unchecked_ >= kBetweenChecks) {
      unchecked_ = {};
      rotate_if_large();
    }
    write(message);
  }

  void flush_() override {}

 private:
  void write(const spdlog::details::log_msg& message) {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    // A log that cannot be written must not stop the daemon.
    std::ignore = os::write_all(STDERR_FILENO, "the log", {line.data(), line.size()});
    unchecked_.count += line.size();
  }

  void rotate_if_large() {
    if (struct stat file{};
        ::fstat(STDERR_FILENO, &file) != 0 || std::cmp_less(file.st_size, kLargestLog.count)) {
      return;
    }
    if (const Result<> rotated = opener_(LogChange::rotate).map(redirect_log); !rotated) {
      write({"", spdlog::level::warn, rotated.error().message});
    }
  }

  LogOpener opener_;
  Bytes unchecked_ = kBetweenChecks;
};

const std::shared_ptr<LogSink>& sink() {
  static const auto kSink = std::make_shared<LogSink>();
  return kSink;
}

void reopen_log() {
  if (const Result<bool> reopened = sink()->reopen(); reopened) {
    spdlog::info(*reopened ? "reopened the log on SIGHUP" : "ignored SIGHUP; SIGTERM stops it");
  } else {
    spdlog::warn("on SIGHUP: {}", reopened.error().message);
  }
}

}  // namespace

std::optional<LogOpener> opener_of_own_log(const os::Path& log) {
  std::error_code error;
  const os::Path path = std::filesystem::canonical(log, error);
  if (struct stat file{}; error || ::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) ||
                          !is_standard_error(file)) {
    return std::nullopt;
  }
  return [path](LogChange change) { return open_log(path, change); };
}

void redirect_log(const os::Fd& file) {
  if (struct stat output{}; ::fstat(STDOUT_FILENO, &output) == 0 && is_standard_error(output)) {
    ::dup2(file.get(), STDOUT_FILENO);
  }
  ::dup2(file.get(), STDERR_FILENO);
}

void start_logging() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("log", sink()));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
}

void open_logs_with(LogOpener opener) { sink()->set_opener(std::move(opener)); }

SighupHandler::SighupHandler() {
  // The thread starts with every signal blocked, or it would take the signals that other threads
  // wait for.
  sigset_t all{};
  sigset_t usual{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &usual);
  thread_ = std::thread([this] {
    sigset_t hangup{};
    ::sigaddset(&hangup, SIGHUP);
    for (int signal = 0; ::sigwait(&hangup, &signal) == 0 && !is_ending_;) {
      reopen_log();
    }
  });
  ::sigaddset(&usual, SIGHUP);
  ::pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

SighupHandler::~SighupHandler() {
  is_ending_ = true;
  ::pthread_kill(thread_.native_handle(), SIGHUP);
  thread_.join();
}

}  // namespace drover
