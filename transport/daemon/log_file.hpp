#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "os/files.hpp"

// A daemon logs to its standard error, where its libraries and its children write too.
namespace drover {

enum class LogChange : uint8_t { reopen, rotate };

/// Rotates the log if asked to, and returns the file that is to be the log from now on.
using LogOpener = std::function<Result<os::Fd>(LogChange)>;

/// Returns an opener for `log`, if standard error is that file. If `log` is a symbolic link, the
/// opener keeps to the link's present target.
std::optional<LogOpener> opener_of_own_log(const os::Path& log);

/// Makes `file` the standard error, and the standard output too if they were the same.
void redirect_log(const os::Fd& file);

/// Makes the log's lines go to standard error. Call it before any thread starts.
void start_logging();

/// From now on the log rotates when it is large, and is reopened on SIGHUP.
void open_logs_with(LogOpener opener);

/// While this object lives, SIGHUP reopens the log. Make it before any other thread starts, so that
/// all threads inherit the signal as blocked.
class SighupHandler {
 public:
  SighupHandler();
  SighupHandler(const SighupHandler&) = delete;
  SighupHandler& operator=(const SighupHandler&) = delete;
  ~SighupHandler();

 private:
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace drover
