#include "runtime/pools/pool_runner.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, value_of(PoolProgram::kCount)> kProgramNames = {
    "start", "stop", "check"};

std::string text_in(const os::Fd& file) {
  return os::read_at(file, 0, mebibytes(4).count).value_or("");
}

}  // namespace

PoolRunner::PoolRunner(os::Path folder, const LiveConfig& config, Report report)
    : folder_(std::move(folder)),
      config_(&config),
      report_(std::move(report)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)) {}

PoolRunner::~PoolRunner() {
  thread_ = {};
  ::eventfd_write(stop_event_.get(), 1);
  running_.clear();
}

void PoolRunner::add(PoolOrder order) {
  const std::scoped_lock lock(mutex_);
  waiting_[{std::move(order.pool), order.program}].push_back(std::move(order.node));
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { gather(stop); });
  }
  added_.notify_one();
}

void PoolRunner::gather(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    added_.wait_for(lock, stop, 100ms, [] { return false; });
    std::erase_if(running_, [](const std::future<void>& one) {
      return one.wait_for(0s) == std::future_status::ready;
    });
    for (auto& [what, nodes] : std::exchange(waiting_, {})) {
      std::ranges::sort(nodes, {},
                        [](const std::string& name) { return std::pair(name.size(), name); });
      running_.push_back(
          std::async(std::launch::async, &PoolRunner::run, this, what, std::move(nodes)));
    }
  }
}

Result<std::string> PoolRunner::execute(const PoolConfig& pool, PoolProgram program,
                                        const std::vector<std::string>& nodes) const {
  std::vector<std::string> words =
      *std::array{&pool.start, &pool.stop, &pool.check}.at(value_of(program));
  if (words.empty()) {
    return "";
  }
  words.insert(words.end(), nodes.begin(), nodes.end());
  std::vector<std::string> environment = os::own_environment();
  std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("DROVER_"); });
  environment.insert(environment.end(),
                     {"DROVER_DIR=" + folder_.native(), "DROVER_POOL=" + pool.name});
  DROVER_TRY(const os::Fd output, os::memory_file());
  DROVER_TRY(const os::Fd errors, os::memory_file());
  DROVER_TRY(const pid_t child, os::spawn({words, {-1, output.get(), errors.get()}, environment}));
  const Duration patience = std::clamp<Duration>(pool.give_up_after, 1min, 15min);
  const std::optional<int> code = os::reap_within(child, patience, stop_event_.get());
  if (code == 0) {
    return text_in(output);
  }
  const std::string said = text_in(errors);
  const std::string_view last = split(trim(said), '\n').back().substr(0, 300);
  return fail(Fault::system, "{}{}{}",
              code ? fmt::format("exited with code {}", *code) : "took too long, and was killed",
              last.empty() ? "" : ": ", printable(last));
}

void PoolRunner::run(const Run& run, const std::vector<std::string>& nodes) const {
  const auto& [name, program] = run;
  const std::string_view verb = kProgramNames.at(value_of(program));
  const std::shared_ptr<const ServerConfig> config = config_->get();
  const auto pool = std::ranges::find(config->policy.pools, name, &PoolConfig::name);
  const Result<std::string> output = pool == config->policy.pools.end()
                                         ? fail(Fault::wrong_state, "is no longer configured")
                                         : execute(*pool, program, nodes);
  const std::optional<std::string> failure =
      output ? std::nullopt
             : std::optional(fmt::format("its {} program {}", verb, output.error().message));
  if (failure || program != PoolProgram::check) {
    spdlog::log(failure ? spdlog::level::warn : spdlog::level::info, "pool {}: {} {}: {}", name,
                verb, compress_hosts(nodes), failure.value_or("done"));
  }
  // Each line of a check is a node's name, and perhaps what has become of it.
  std::map<std::string_view, std::string_view> gone;
  const std::string printed = output.value_or("");
  for (const std::string_view line : split(printed, '\n')) {
    const auto [node, why] = cut(trim(line), ' ');
    gone[node] = why.value_or("the pool's check found it gone").substr(0, 300);
  }
  for (const std::string& node : nodes) {
    const auto found = gone.find(node);
    // A check that cannot run tells nothing about the nodes.
    const auto finding =
        found == gone.end() ? std::nullopt : std::optional(printable(found->second));
    report_(node, {program, program == PoolProgram::check ? finding : failure});
  }
}

}  // namespace drover
