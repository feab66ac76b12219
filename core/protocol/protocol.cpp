#include <algorithm>
#include <cmath>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "core/protocol/requests/job_requests.hpp"

namespace drover {

namespace {

constexpr Bytes kLongestReport = kibibytes(8);

Result<> check_reports(std::initializer_list<std::optional<std::string_view>> texts) {
  if (std::ranges::any_of(texts,
                          [](auto text) { return text && text->size() > kLongestReport.count; })) {
    return fail(Fault::over_limit, "a node's report may take at most {}",
                format_size(kLongestReport));
  }
  return {};
}

bool is_possible(const Resources& resources) {
  const auto& [cores, memory, others] = resources;
  const auto is_out_of_order = [](const Amount& one, const Amount& next) {
    return one.resource >= next.resource;
  };
  const auto is_too_much = [](const Amount& one) {
    return one.value > limits::kAmount || one.resource.size() > limits::kName.count;
  };
  return cores <= limits::kCores && memory.count <= limits::kAmount &&
         others.amounts.size() <= limits::kNodeTraits + limits::kGpusPerNode + 1 &&
         std::ranges::none_of(others.amounts, is_too_much) &&
         std::ranges::adjacent_find(others.amounts, is_out_of_order) == others.amounts.end();
}

Result<> check(const AgentHello& hello) {
  DROVER_CHECK(check_version(hello.version));
  if (hello.capacity.cores == 0 || !is_possible(hello.capacity) ||
      hello.facts.properties.size() > limits::kNodeTraits) {
    return fail(Fault::invalid, "a node cannot have those resources");
  }
  for (const HostedAttempt& hosted : hello.hosted_attempts) {
    if (!is_possible(hosted.resources) || hosted.owner.size() > limits::kName.count) {
      return fail(Fault::invalid, "a node cannot have such a job");
    }
  }
  for (const std::string& property : hello.facts.properties) {
    DROVER_CHECK(validate_property(property));
  }
  return check_reports({hello.health_problem, hello.facts.system, hello.facts.architecture,
                        hello.facts.release, hello.facts.distribution,
                        hello.facts.distribution_version});
}

Result<> check(const AttemptResult& result) {
  DROVER_CHECK(validate(result.outcome.usage.value_or(Usage{})));
  return check_reports({result.outcome.detail, result.outcome.undelivered, result.node_problem});
}

Result<> check(const Heartbeat& heartbeat) {
  for (const UsageReport& report : heartbeat.usage) {
    DROVER_CHECK(validate(report.usage));
    if (const auto& [cores, memory] = report.present_use; std::isnan(cores) || cores < 0 ||
                                                          cores > limits::kCores ||
                                                          memory.count > limits::kAmount) {
      return fail(Fault::invalid, "a job cannot be using that much");
    }
  }
  return check_reports({heartbeat.health_problem});
}

Result<> check(const StepReport& report) {
  if (report.steps.size() > limits::kStepsPerReport) {
    return fail(Fault::over_limit, "one report may have at most {} steps", limits::kStepsPerReport);
  }
  for (const StepRecord& step : report.steps) {
    DROVER_CHECK(validate(step));
  }
  return {};
}

Result<> check(const AttemptReady& /*ready*/) { return {}; }
Result<> check(const LaunchOutcome& /*outcome*/) { return {}; }

}  // namespace

Result<> validate(const FromAgent& message) {
  return std::visit([](const auto& held) { return check(held); }, message);
}

Result<JobView> JobRow::unpack() const {
  JobView job{id};
  DROVER_TRY(job.definition, definition.unpack());
  DROVER_TRY(job.status, status.unpack());
  apply_own_values(job.status, job.definition.spec);
  return job;
}

Result<> check_version(uint32_t version) {
  if (version != kProtocolVersion) {
    return fail(
        Fault::unsupported,
        "one side speaks protocol version {} and the other {}; run the same release on both",
        version, kProtocolVersion);
  }
  return {};
}

Result<> check_server(const Welcome& welcome) {
  DROVER_CHECK(check_version(welcome.version));
  if (welcome.revision < kProtocolRevision) {
    return fail(Fault::unsupported,
                "the server runs an earlier release than this host; upgrade the server first");
  }
  return {};
}

Result<> check_lineage(const AgentHello& hello, const Welcome& welcome) {
  if (hello.cluster && *hello.cluster != welcome.cluster) {
    return fail(Fault::forbidden,
                "node {} belongs to another cluster; remove its spool folder to join this one",
                hello.node);
  }
  if (hello.epoch > welcome.epoch) {
    return fail(
        Fault::forbidden,
        "node {} has seen server start {} but this is start {}, so the server's store is an "
        "old copy; put the current one back, or bring this one in with 'drover restore'",
        hello.node, value_of(hello.epoch), value_of(welcome.epoch));
  }
  return {};
}

}  // namespace drover
