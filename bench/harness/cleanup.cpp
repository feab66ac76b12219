#include "bench/harness/cleanup.hpp"

#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace drover::bench {

namespace {

std::atomic<bool> is_interrupted = false;

}  // namespace

void catch_interruptions() {
  struct sigaction action{};  // SA_RESTART is not set, so that a signal ends a wait.
  action.sa_handler = [](int /*signal*/) { is_interrupted = true; };
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  ::sigaction(SIGPIPE, &action, nullptr);
  if (::signal(SIGHUP, SIG_IGN) != SIG_IGN) {  // Under nohup, HUP stays ignored.
    ::sigaction(SIGHUP, &action, nullptr);
  }
}

Result<> check_not_interrupted() {
  return is_interrupted ? fail(Fault::system, "interrupted") : Result<>{};
}

Result<ScratchFolder> ScratchFolder::create(const os::Path& parent) {
  std::string path = std::filesystem::absolute(parent) / "drover-bench.XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    return os::failure("make a folder in", parent.native());
  }
  return ScratchFolder(path);
}

ScratchFolder::~ScratchFolder() {
  if (std::error_code ignored; !path_.empty()) {
    std::filesystem::remove_all(path_, ignored);
  }
}

Result<os::Path> ScratchFolder::write(const std::string& name, std::string_view content) const {
  os::Path path = path_ / name;
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700));
  DROVER_CHECK(os::write_all(file.get(), path.native(), content));
  return path;
}

}  // namespace drover::bench
