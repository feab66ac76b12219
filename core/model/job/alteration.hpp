#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/job/job_spec.hpp"

namespace drover {

/// A change to a live job or a whole array. What is absent stays. Answered by Done.
struct Alteration {
  JobNumber job{};
  std::optional<std::string> name;
  std::optional<std::string> queue;
  std::optional<std::string> account;
  std::optional<std::string> qos;
  std::optional<std::string> reservation;
  std::optional<ResourceRequest> resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<int32_t> priority;
  std::optional<bool> rerunnable;
  std::optional<Time> start_after;
  std::optional<uint32_t> max_running;
  std::optional<Mail> mail;
  std::optional<std::string> output;
  std::optional<std::string> error;  ///< Empty: it joins the output.
  std::vector<Label> labels;         ///< One with no value is removed.
  DROVER_FIELDS(job, name, queue, account, qos, reservation, resources, time_limit, cpu_limit,
                priority, rerunnable, start_after, max_running, mail, output, error, labels)

  /// Whether the job's queue must look at it again.
  [[nodiscard]] bool needs_admission() const {
    return queue || account || qos || resources || time_limit || max_running;
  }
  /// Whether it touches what a node has been told for good.
  [[nodiscard]] bool needs_idle_job() const {
    return queue || account || qos || reservation || resources || cpu_limit || rerunnable ||
           start_after || output || error;
  }
};

Result<JobSpec> altered(JobSpec spec, const Alteration& change);

/// What would turn one job into the other, as far as an Alteration can.
Alteration difference(JobNumber job, const JobSpec& before, const JobSpec& after);

}  // namespace drover
