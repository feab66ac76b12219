#include "tests/support/sandbox.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "agent/slot/posix/process_table.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

Fields fields_of(const nlohmann::json& object) {
  Fields fields;
  for (const auto& item : object.items()) {
    fields[item.key()] =
        item.value().is_string() ? item.value().get<std::string>() : item.value().dump();
  }
  return fields;
}

std::string contents(const os::Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return os::read_all(file.get(), "a command's output", mebibytes(512)).value();
}

}  // namespace

Fields parse_object(const std::string& json) { return fields_of(nlohmann::json::parse(json)); }

std::vector<Fields> parse_list(const std::string& json) {
  std::vector<Fields> list;
  for (const nlohmann::json& object : nlohmann::json::parse(json)) {
    list.push_back(fields_of(object));
  }
  return list;
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto deadline = os::steady_now() + 60s; os::steady_now() < deadline;) {
    if (condition()) {
      return true;
    }
    std::this_thread::sleep_for(5ms);
  }
  return false;
}

void skip(const std::string& why) { std::cout << "SKIPPED: " << why << '\n'; }

bool is_alive(pid_t process) {
  const auto stat = os::read_file(fmt::format("/proc/{}/stat", process), kibibytes(4));
  return stat && stat->find(") Z ") == std::string::npos;
}

std::string pbs_id(const std::string& number) { return number + "." + os::host_name(); }

TempFolder::TempFolder() {
  std::string pattern = fs::temp_directory_path() / "drover-test.XXXXXX";
  REQUIRE(::mkdtemp(pattern.data()) != nullptr);
  path_ = fs::canonical(pattern);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Sandbox::Sandbox() {
  for (const os::Path& folder : {work(), home(), root_.path() / "bin"}) {
    fs::create_directory(folder);
  }
  write("../bin/await",
        fmt::format("#!/bin/sh\nuntil [ -e {}/\"$1\" ]; do sleep 0.02; done\n", work().string()));
  write("../home/.profile", fmt::format("PATH=$PATH:{}/bin\n", root_.path().string()));
  write("../mailbox", "");
  fs::permissions(root_.path() / "mailbox", fs::perms::all);
  write("../bin/sendmail", fmt::format("#!/bin/sh\necho \"sendmail $*\n$(cat)\" >> {}/mailbox\n",
                                       root_.path().string()));
}

Sandbox::~Sandbox() {  // NOLINT(bugprone-exception-escape): a failed clean-up should end the run.
  std::ignore = sh("DROVER_PATIENCE=1s drover cancel --all; drover down");
  kill_marked_processes("DROVER_DIR=" + cluster().string(), std::nullopt);
  // A daemon can report a sanitizer's finding only in its log.
  for (const char* log : {"server.log", "door.log", "agent.log", "web.log", "gate.log"}) {
    const std::string text = read(cluster() / log);
    CHECK_THAT(text,
               !Contains("Sanitizer") && !Contains("runtime error") && !Contains("Assertion"));
  }
}

std::vector<std::string> Sandbox::environment() const {
  return {
      fmt::format("PATH={}:{}/bin:/usr/bin:/bin", os::sibling_program("").string(),
                  root_.path().string()),
      "DROVER_DIR=" + cluster().string(),
      "HOME=" + home().string(),
      "SHELL=/bin/bash",
      "TZ=UTC",
      "TERM=xterm",
      "HWLOC_COMPONENTS=-pci"  // That plugin leaks its table of names, which LeakSanitizer minds.
  };
}

Ran Sandbox::sh(const std::string& command) const {
  const os::Fd out(::memfd_create("out", MFD_CLOEXEC));
  const os::Fd err(::memfd_create("err", MFD_CLOEXEC));
  const pid_t shell = os::spawn({{"/usr/bin/timeout", "280", "/bin/bash", "-c", command},
                                 {-1, out.get(), err.get()},
                                 environment(),
                                 work()})
                          .value();
  const int status = os::reap(shell, true).value();
  return {status, contents(out), contents(err)};
}

std::string Sandbox::ok(const std::string& command) const {
  const Ran ran = sh(command);
  INFO(command << "\n" << ran.out << ran.err);
  REQUIRE(ran.status == 0);
  return std::string(trim(ran.out));
}

std::string Sandbox::refused(const std::string& command) const {
  const Ran ran = sh(command);
  INFO(command << "\n" << ran.err);
  CHECK(ran.status != 0);
  CHECK(ran.out.empty());
  return ran.err;
}

void Sandbox::write(const std::string& name, const std::string& content) const {
  const os::Path path = work() / name;
  fs::create_directories(path.parent_path());
  const os::Fd file = os::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755).value();
  REQUIRE(os::write_all(file.get(), name, content));
}

std::string Sandbox::read(const std::string& name) const {
  return os::read_file(work() / name, mebibytes(512)).value_or("");
}

bool Sandbox::exists(const std::string& name) const { return fs::exists(work() / name); }

bool Sandbox::comes_to_hold(const std::string& name, std::string_view text) const {
  const bool holds = eventually([&] { return read(name).find(text) != std::string::npos; });
  UNSCOPED_INFO(name << ": " << read(name));
  return holds;
}

pid_t Sandbox::pid_in(const std::string& name) const {
  REQUIRE(eventually([&] { return read(name).ends_with('\n'); }));
  return std::stoi(read(name));
}

Fields Sandbox::job(const std::string& id) const {
  return parse_list(ok("drover jobs --json " + shell_word(id))).at(0);
}

Fields Sandbox::ended(const std::string& id) const {
  const Ran ran = sh("drover wait --json " + shell_word(id));
  INFO(ran.err);
  return parse_list(ran.out).at(0);
}

bool Sandbox::reaches(const std::string& id, const std::string& wanted) const {
  return eventually([&] { return state(id) == wanted; });
}

void Sandbox::kill(const std::string& daemon, int signal) const {
  REQUIRE(os::signal_and_await(pid_in(cluster() / (daemon + ".pid")), signal, 60s));
}

Cluster::Cluster(const std::string& configuration) {
  if (!configuration.empty()) {
    write(cluster() / "drover.toml", configuration);
  }
  ok("drover up --slots 4 --mem 8G");
}

}  // namespace drover::test
