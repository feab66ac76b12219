#pragma once

#include <optional>
#include <vector>

#include "actors/queue/feasibility.hpp"
#include "config/server/config.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Works out which of the queues that a job names would take it, and what it would ask for in each.
class QueueChooser {
 public:
  /// `owner` is the job's owner. All the arguments must outlive the chooser.
  QueueChooser(const Caller& owner, const ServerConfig& config, const Reader& reader, Time now)
      : owner_(&owner), config_(&config), reader_(&reader), now_(now) {}

  /// Puts the job in the first of the queues in `spec.queue` that takes it, following any routing
  /// queue. The others that take it go in `spec.other_queues`.
  Result<> choose(JobSpec& spec);
  /// Returns those of the job's other queues that still take it after the change.
  std::vector<QueueChoice> alter_others(const JobSpec& before, const Alteration& change);

 private:
  /// Does to the job what its queue would do on a submission.
  Result<QueueChoice> admit(JobSpec spec);
  Result<> check_room(const QueueConfig& queue, const JobSpec& spec) const;

  const Caller* owner_;
  const ServerConfig* config_;
  const Reader* reader_;
  Time now_;
  /// The nodes are read only when a job names several queues.
  std::optional<Feasibility> feasibility_;
};

}  // namespace drover
