#include "bench/harness/cluster_under_test.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ranges>

#include "bench/harness/cleanup.hpp"
#include "client/connection/posix/daemons.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/waiting.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::bench {
Result<std::string> run_program(const os::Path& output, std::vector<std::string> arguments,
                                std::vector<std::string> environment, int errors) {
  DROVER_CHECK(check_not_interrupted());
  DROVER_TRY(const os::Fd file, os::open(output, O_WRONLY | O_CREAT | O_TRUNC));
  const os::Spawn what{
      std::move(arguments), {-1, file.get(), errors}, std::move(environment), output.parent_path()};
  DROVER_TRY(const pid_t child, os::spawn(what));
  int status = 0;
  while (::waitpid(child, &status, 0) != child) {
    ::kill(child, SIGTERM);  // Only an interruption ends the wait early.
  }
  DROVER_CHECK(check_not_interrupted());
  if (status != 0) {
    return fail(Fault::system, "'{} {}' failed", what.arguments.front(),
                what.arguments.size() > 1 ? what.arguments[1] : "");
  }
  return os::read_file(output, mebibytes(4096));
}

ClusterUnderTest::~ClusterUnderTest() {
  Result<> cleaned = clear();
  if (is_own_) {
    cleaned = frontend::bring_down(folder_).and_then(
        [&](const frontend::ClusterDown& /*down*/) { return cleaned; });
  }
  if (!cleaned) {
    frontend::warn("could not clean up: " + cleaned.error().message);
  }
}

Result<> ClusterUnderTest::start(std::vector<std::string> options) {
  is_own_ = true;
  return bring_up(std::move(options));
}

Result<> ClusterUnderTest::bring_up(std::vector<std::string> options) const {
  options.insert(options.begin(), {os::sibling_program("drover"), "up"});
  // Only the daemons get these, because a job inherits the environment of its submission.
  std::vector<std::string> environment = environment_;
  if (sync_delay_ > Duration(0)) {
    environment.insert(environment.end(),
                       {"LD_PRELOAD=" + os::sibling_program("drover-slow-disk.so").string(),
                        fmt::format("DROVER_SYNC_DELAY_MS={}", sync_delay_.count()),
                        "ASAN_OPTIONS=verify_asan_link_order=0"});
  }
  DROVER_CHECK(run_program("/dev/null", std::move(options), std::move(environment)));
  return {};
}

Result<> ClusterUnderTest::restart_server() const {
  DROVER_TRY(const pid_t server, pid_of(Daemon::server));
  os::signal_and_await(server, SIGKILL, std::chrono::minutes(10));
  return bring_up({});
}

Result<std::string> ClusterUnderTest::drover(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), os::sibling_program("drover"));
  return run_program(scratch_->path() / "stdout", std::move(arguments), environment_);
}

Result<> ClusterUnderTest::drover_quietly(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), os::sibling_program("drover"));
  DROVER_CHECK(run_program("/dev/null", std::move(arguments), environment_));
  return {};
}

Result<std::vector<JobId>> ClusterUnderTest::submit(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"submit", "--name", "drover-bench", "--output", "/dev/null"});
  DROVER_TRY(const std::string lines, drover(std::move(arguments)));
  std::vector<JobId> ids;
  for (const std::string_view line : split(trim(lines), '\n')) {
    DROVER_TRY(ids.emplace_back(), parse_job_id(line));
  }
  submitted_.insert(submitted_.end(), ids.begin(), ids.end());
  return ids;
}

Result<> ClusterUnderTest::clear() {
  if (submitted_.empty()) {
    return {};
  }
  DROVER_TRY(Client client, connect());
  std::ranges::reverse(submitted_);
  DROVER_CHECK(frontend::control_jobs(client, {Action::cancel}, submitted_,
                                      [](const JobId&, const Result<Done>&) {}));
  return frontend::await_jobs(client, std::exchange(submitted_, {}));
}

Result<Client> ClusterUnderTest::connect() const {
  return folder().map([](const ClusterFolder& opened) {
    return Client(opened, {.patience = std::chrono::seconds(30)});
  });
}

Result<pid_t> ClusterUnderTest::pid_of(Daemon daemon) const {
  DROVER_TRY(const ClusterFolder opened, folder());
  const auto pid = os::PidFile::holder(opened.pid_file(daemon));
  return pid ? Result<pid_t>(*pid)
             : fail(Fault::system, "the {} is not running", to_string(daemon));
}

Result<> await_ends(Client& client, const std::vector<JobId>& ids) {
  static constexpr Duration kBetweenChecks{100};
  return frontend::await_jobs(client, ids, [] {
    return check_not_interrupted().map([] { return os::steady_now() + kBetweenChecks; });
  });
}

Result<> check_ran_once(Client& client, const std::vector<JobId>& ids,
                        const std::function<void(const JobView&)>& also) {
  std::optional<std::string> wrong;
  DROVER_TRY(const auto unknown,
             frontend::for_each_row(client, {.ids = ids}, true, [&](const JobView& job) {
               if (job.status.state != State::succeeded || job.status.attempts != 1) {
                 wrong = fmt::format("job {} is {} after {}", to_string(job.id),
                                     to_string(job.status.state),
                                     counted(job.status.attempts, "attempt"));
               } else if (also) {
                 also(job);
               }
             }));
  if (!unknown.empty()) {
    return unknown_job(unknown.front());
  }
  return wrong ? fail(Fault::system, "{}", *wrong) : Result<>{};
}

}  // namespace drover::bench
