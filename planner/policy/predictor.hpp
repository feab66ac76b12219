#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/model/policy/demand.hpp"

namespace drover {

/// What the adaptive policy learns: how long each user's jobs really run, and how long a wait is
/// unusual on this cluster.
class RunTimePredictor {
 public:
  void load_history(RunRecord record);
  void learn_run(const std::string& user, const Needs& needs, Duration ran);
  void learn_wait(Duration wait, Time now);

  /// The job's likely run time. It is never above the time limit, and equals it for a new user.
  [[nodiscard]] Duration guess(const std::string& user, const Needs& needs) const;
  /// A job that has waited this long is "aged": its length no longer lowers its priority, and its
  /// promise can slip only a little. That keeps short jobs from starving long ones.
  [[nodiscard]] Duration aging_time(Time now) const;

  /// Returns the records that have changed since the last call.
  std::vector<RunRecord> take_unsaved();

 private:
  using Key = std::pair<std::string, uint32_t>;

  [[nodiscard]] const RunRecord* find(const RunRecord& like) const;

  std::map<Key, RunRecord> records_;
  std::set<Key> unsaved_;
  std::map<int64_t, Duration> longest_wait_by_period_;
};

}  // namespace drover
