#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/credentials.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/job/array.hpp"
#include "core/model/job/command.hpp"
#include "core/model/job/dependency.hpp"
#include "core/model/job/environment.hpp"
#include "core/model/job/mail.hpp"

namespace drover {

/// A note that a dialect keeps with a job in order to show it again later. The server never
/// interprets one.
struct Label {
  std::string name;
  std::string value;
  bool is_private = false;  ///< Only the job's owner may see it.
  DROVER_FIELDS(name, value, is_private)
};

/// A job as it was asked for. Every dialect translates its options into this.
struct JobSpec {
  std::string name;
  std::string queue;  ///< Empty means the default queue.
  std::string account;
  ResourceRequest resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<Duration> grace;  ///< The time between SIGTERM and SIGKILL.
  int32_t priority = 0;
  bool hold = false;
  std::optional<Time> start_after;
  std::optional<ArraySpec> array;
  std::vector<Dependency> dependencies;
  uint32_t retries = 0;
  bool rerunnable = true;  ///< Whether it may run again after its node has lost it.
  Command command;
  std::vector<Label> labels;
  std::string group;  ///< The server fills in `group` and `qos` on submission if they are empty.
  std::string qos;
  std::string reservation;
  std::optional<Time> deadline;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Overrun> overrun;
  /// The longest that it may run, with all extensions of its time limit. Only its queue sets this.
  std::optional<Duration> longest_time;
  Mail mail;
  bool numbers_members = false;  ///< Each member of an array also gets a job number of its own.
  DROVER_FIELDS(name, queue, account, resources, time_limit, cpu_limit, grace, priority, hold,
                start_after, array, dependencies, retries, rerunnable, command, labels, group, qos,
                reservation, deadline, warning, checkpoint, overrun, longest_time, mail,
                numbers_members)

  /// The number of members if this is an array, and otherwise 1.
  [[nodiscard]] uint32_t size() const { return array ? array->indexes.size() : 1; }
  [[nodiscard]] bool has_dependencies(bool memberwise) const;
  [[nodiscard]] std::optional<std::string> label(std::string_view called) const;
  /// Returns the value for a bound variable, which is empty if the job does not ask for this.
  [[nodiscard]] std::string text_of(RequestField field) const;
  [[nodiscard]] std::optional<Duration> extended_limit() const {
    return overrun == Overrun::extend ? longest_time : std::nullopt;
  }
  [[nodiscard]] Credentials credentials(const std::string& owner) const {
    return {owner, group, account, queue, qos};
  }
};

/// A job that has been accepted, with its queue's defaults filled in. Only an Alteration changes
/// it.
struct JobDefinition {
  JobNumber number{};
  std::string owner;
  Time submitted;
  JobSpec spec;
  std::string submit_host;
  JobNumber first_of_submission{};  ///< The first job of the same submission.
  uint64_t first_event = 0;
  uint32_t revision = 0;
  /// If the members have their own job numbers, those count up from this one in the order of the
  /// members' indexes.
  std::optional<JobNumber> first_member_number;
  DROVER_FIELDS(number, owner, submitted, spec, submit_host, first_of_submission, first_event,
                revision, first_member_number)

  /// Removes everything that other users may not see.
  void redact();
};

/// The leading fields of a JobDefinition, which are much cheaper to decode than all of it.
struct JobOwnership {
  JobNumber number{};
  std::string owner;
  Time submitted;
  DROVER_FIELDS(number, owner, submitted)
};

/// Returns a member's own job number if it has one, and otherwise that of the job or array.
JobNumber number_of(const JobDefinition& job, const JobId& id);

/// Checks everything that can be checked without knowing the cluster.
Result<> validate(const JobSpec& spec);

}  // namespace drover
