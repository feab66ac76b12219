#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "config/server/config.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Runs the programs of pools, each on a thread of its own. Orders that come together share one
/// run.
class PoolRunner {
 public:
  using Report = std::function<void(const std::string& node, const PoolProgramEnded&)>;

  PoolRunner(os::Path folder, const LiveConfig& config, Report report);
  PoolRunner(const PoolRunner&) = delete;
  PoolRunner& operator=(const PoolRunner&) = delete;
  /// Kills the programs that are still running.
  ~PoolRunner();

  void add(PoolOrder order);

 private:
  using Run = std::pair<std::string, PoolProgram>;

  void gather(const std::stop_token& stop);
  void run(const Run& run, const std::vector<std::string>& nodes) const;
  /// Returns what the program has printed on its standard output.
  [[nodiscard]] Result<std::string> execute(const PoolConfig& pool, PoolProgram program,
                                            const std::vector<std::string>& nodes) const;

  os::Path folder_;
  const LiveConfig* config_;
  Report report_;
  os::Fd stop_event_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<Run, std::vector<std::string>> waiting_;
  std::list<std::future<void>> running_;
  std::jthread thread_;  ///< It starts with the first order.
};

}  // namespace drover
