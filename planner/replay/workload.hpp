#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/policy/demand.hpp"

namespace drover {

/// A machine, and the jobs that were submitted to it.
struct Workload {
  struct Job {
    std::string id;
    Time submitted;
    /// How long the job needs to run. Only under_estimate() makes that more than its time limit.
    Duration run{};
    Duration time_limit{};
    /// This and the next are indexes into `footprints` and `associations`.
    uint32_t footprint = 0;
    uint32_t association = 0;
    Time ended;         ///< When it really ended, if the log says.
    uint32_t gpus = 0;  ///< This and the next are for reports, and no part of a replay.
    bool has_failed = false;
  };

  std::vector<NodeRecord> nodes;
  NamedAmounts licences;
  std::vector<Footprint> footprints;
  std::vector<Credentials> associations;
  std::vector<Job> jobs;  ///< In order of arrival.
  Time origin;            ///< The moment from which the log counts its times.
  uint64_t unusable = 0;  ///< How many of the log's jobs were left out.
  std::string why_unusable;

  [[nodiscard]] uint64_t cores() const;
  [[nodiscard]] uint64_t cores_of(const Job& job) const {
    return footprints[job.footprint].cores();
  }
};

/// A machine that is one pool of cores.
std::vector<NodeRecord> pool_of(uint32_t cores);

/// Lowers the time limits of about `part` of the jobs to between 50% and 95% of the time that they
/// need. The seed picks the jobs.
void under_estimate(Workload& workload, double part, uint64_t seed);

/// Gathers the jobs of a log in any format.
class WorkloadBuilder {
 public:
  struct Entry {
    std::string id;
    int64_t number = 0;  ///< Orders jobs that arrive together.
    Credentials who;
    Footprint footprint;
    Time submitted;
    Duration run{};
    Duration time_limit = kNoTimeLimit;
    Time ended;
    uint32_t gpus = 0;
    bool has_failed = false;
  };

  Result<> add(Entry entry);
  /// `reason` completes "3 jobs ...".
  void leave_out(const std::string& reason) { ++left_out_[reason]; }
  [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }

  /// With `is_pool`, a job asks only for its total cores. Fails, saying why, if no job is usable.
  Result<Workload> finish(std::vector<NodeRecord> nodes, NamedAmounts licences, bool is_pool) &&;

 private:
  std::vector<Workload::Job> jobs_;
  std::vector<int64_t> numbers_;
  std::map<Footprint, uint32_t> footprints_;
  std::map<Credentials, uint32_t> associations_;
  std::map<std::string, uint64_t> left_out_;
};

}  // namespace drover
