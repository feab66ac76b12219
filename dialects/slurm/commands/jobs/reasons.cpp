#include "dialects/slurm/commands/jobs/reasons.hpp"

#include <array>
#include <chrono>
#include <map>

#include "core/base/assert.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

/// Slurm puts the limits of users, groups and accounts on associations, and those of partitions on
/// a QOS.
std::string_view limit_reason(const WaitReason& wait) {
  using ByResource = std::array<std::string_view, kLimitedResources.size()>;
  constexpr ByResource kOfUser = {"AssocMaxJobsLimit", "AssocGrpCpuLimit", "AssocGrpMemLimit",
                                  "AssocGrpGRES", "AssocGrpNodeLimit"};
  constexpr ByResource kOfAccount = {"AssocGrpJobsLimit", "AssocGrpCpuLimit", "AssocGrpMemLimit",
                                     "AssocGrpGRES", "AssocGrpNodeLimit"};
  constexpr ByResource kOfQos = {"QOSGrpJobsLimit", "QOSGrpCpuLimit", "QOSGrpMemLimit",
                                 "QOSGrpGRES", "QOSGrpNodeLimit"};
  constexpr ByResource kOfUserInQos = {"QOSMaxJobsPerUserLimit", "QOSMaxCpuPerUserLimit",
                                       "QOSMaxMemoryPerUser", "QOSMaxGRESPerUser",
                                       "QOSMaxNodePerUserLimit"};
  const size_t resource = value_of(wait.resource);
  if (wait.is_per_user) {
    return kOfUserInQos.at(resource);
  }
  if (wait.credential == Credential::queue || wait.credential == Credential::qos) {
    return kOfQos.at(resource);
  }
  return (wait.credential == Credential::user ? kOfUser : kOfAccount).at(resource);
}

std::string_view queued_reason(const Row& row) {
  switch (row.wait.cause) {
    case WaitCause::none:
      return row.spec().array && row.spec().array->max_running ? "JobArrayTaskLimit" : "None";
    case WaitCause::budget:
      return "AssocGrpBillingMinutes";
    case WaitCause::nodes_asleep:
      return "Resources";
    case WaitCause::priority:
      return "Priority";
    case WaitCause::resources:
      return "Resources";
    case WaitCause::licences:
      return "Licenses";
    case WaitCause::limit:
      return limit_reason(row.wait);
    case WaitCause::queued_limit:
      return "AssociationJobLimit";
    case WaitCause::queue_stopped:
      return "PartitionDown";
    case WaitCause::nodes_unavailable:
    case WaitCause::reserved_nodes:
      return "ReqNodeNotAvail";
    case WaitCause::reservation:
      return "Reservation";
    case WaitCause::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string_view hold_reason(const JobStatus& status) {
  return status.is_held_by_operator || status.system_hold ? "JobHeldAdmin" : "JobHeldUser";
}

std::string_view waiting_reason(const Row& row) {
  const JobStatus& status = row.status();
  if (status.has_impossible_dependency) {
    return "DependencyNeverSatisfied";
  }
  const Time now = row.context->now;
  return !status.awaits_dependencies && (row.spec().start_after > now || status.retry_at > now)
             ? "BeginTime"
             : "Dependency";
}

std::string_view failure_reason(const Outcome& outcome) {
  static const std::map<Reason, std::string_view> kReasons = {
      {Reason::time_limit, "TimeLimit"},
      {Reason::memory_limit, "OutOfMemory"},
      {Reason::dependency, "DependencyNeverSatisfied"},
      {Reason::lost, "NodeDown"},
      {Reason::exited, "NonZeroExitCode"},
      {Reason::signalled, "JobLaunchFailure"},
      {Reason::bad_command, "JobLaunchFailure"},
      {Reason::bad_output, "JobLaunchFailure"}};
  const auto found = kReasons.find(outcome.reason);
  return found == kReasons.end() || outcome.is_success() ? "None" : found->second;
}

/// Returns nothing for a dependency that has been met.
std::optional<std::string> clause_of(const Dependency& dependency, const RowContext& context) {
  constexpr std::array kTypes = {"after", "afterok", "afternotok", "afterany"};
  const auto parent = context.parents.find(dependency.parent);
  const bool is_known = parent != context.parents.end();
  const DependencyVerdict verdict = is_known && !dependency.memberwise
                                        ? dependency_status_of(parent->second).verdict(dependency)
                                        : DependencyVerdict::open;
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(dependency.delay).count();
  if (verdict == DependencyVerdict::met && minutes == 0) {
    return std::nullopt;
  }
  return fmt::format(
      "{}:{}{}{}({})",
      dependency.memberwise ? "aftercorr" : kTypes.at(value_of(dependency.condition)),
      id_text(dependency.parent), is_known && parent->second.array ? "_*" : "",
      minutes > 0 ? fmt::format("+{}", minutes) : "",
      verdict == DependencyVerdict::impossible ? "failed" : "unfulfilled");
}

}  // namespace

std::string_view reason_of(const Row& row) {
  const JobStatus& status = row.status();
  switch (status.state) {
    case State::held:
      return hold_reason(status);
    case State::waiting:
      return waiting_reason(row);
    case State::queued:
      return queued_reason(row);
    case State::running:
    case State::suspended:
    case State::succeeded:
      return "None";
    case State::exiting:
    case State::failed:
      return failure_reason(status.outcome);
    case State::cancelled:
      return status.is_held() && !status.started ? hold_reason(status)
                                                 : failure_reason(status.outcome);
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string open_dependencies(const Row& row) {
  const State state = row.status().state;
  if (state != State::waiting && state != State::held) {
    return "";
  }
  std::string text;
  uint32_t group = 0;
  for (const Dependency& dependency : row.spec().dependencies) {
    if (const auto clause = clause_of(dependency, *row.context)) {
      if (!text.empty()) {
        text += group != 0 && group == dependency.group ? '?' : ',';
      }
      text += *clause;
      group = dependency.group;
    }
  }
  return text;
}

}  // namespace drover::frontend::slurm
