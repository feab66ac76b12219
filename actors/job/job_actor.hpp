#pragma once

#include <cstdint>
#include <optional>

#include "actors/job/job.hpp"

namespace drover {

/// The state of one job's actor. It loads the Job from the store at the first message, and asks to
/// be passivated (dropped from memory) after each message that leaves the job inactive.
class JobActor {
 public:
  JobActor(JobNumber number, const JobReader& reader) : number_(number), reader_(&reader) {}

  void handle(const JobMessage& message, Time now, Outbox& out);

 private:
  JobNumber number_;
  const JobReader* reader_;
  std::optional<Job> job_;
  uint64_t handled_ = 0;
};

}  // namespace drover
