#include "actors/queue/feasibility.hpp"

#include <algorithm>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// Refuses a job that is larger than a hard limit on its user, group, account or QOS.
Result<> check_rules(const Credentials& who, const Footprint& job, const Policy& policy) {
  const Load asked = load_of(job);
  for (const LimitRule& rule : policy.rules_for(who)) {
    // The limit on the number of jobs is not checked. Even at zero it only pauses them, so they
    // wait.
    for (const LimitedResource measure : {LimitedResource::cores, LimitedResource::memory,
                                          LimitedResource::gpus, LimitedResource::nodes}) {
      if (const uint64_t most = rule.limits->bound(measure, LimitTier::hard);
          asked[measure] > most) {
        return fail(
            Fault::over_limit,
            "the job can never run: it asks for {}, but {} may use only {} at a time; ask for less",
            describe(measure, asked[measure]), rule.subject(), describe(measure, most));
      }
    }
  }
  return {};
}

}  // namespace

Result<> check_has_cores(const Footprint& job) {
  if (std::ranges::any_of(job.parts, [](const Part& part) { return part.each.cores == 0; })) {
    return fail(Fault::invalid, "every part of a job needs a core");
  }
  return {};
}

void Feasibility::adopt(const Policy& policy) {
  const FitChecker old = std::exchange(fit_checker_, FitChecker(policy.licences));
  for (const NodeConfig& declared : policy.nodes) {
    const NodeConfig config = policy.node(declared.name).merged_for(expected_node(declared));
    NodeRecord node = expected_node(config);
    node.facts.disk = {limits::kAmount};
    node.capacity.memory = config.memory.value_or(node.facts.disk);
    if (!config.pool.empty()) {
      node.facts.system = "linux";
      node.facts.revision = 1;
    }
    fit_checker_.set(node, node.capacity);
  }
  for (const NodeRecord& node : old.nodes()) {
    if (joined_.contains(node.name)) {
      add_node(node);
    }
  }
}

void Feasibility::add_node(const NodeRecord& node) {
  if ((!node.power.pool.empty() || node.power.is_disposable) && !node.has_ever_joined()) {
    // The configuration says all that is known of it, also if an earlier node had its name.
    if (joined_.erase(node.name) > 0) {
      const NodeRecord planned = node.as_planned();
      fit_checker_.set(planned, planned.capacity);
    }
    return;
  }
  joined_.insert(node.name);
  fit_checker_.set(node, node.is_removed ? Resources{} : node.capacity);
}

Result<> Feasibility::check(const Credentials& who, const Footprint& job,
                            const Policy& policy) const {
  DROVER_CHECK(check_could_run(job));
  return check_rules(who, job, policy);
}

Result<> Feasibility::check_known(const Footprint& job) const {
  for (const auto& [licence, value] : job.licences.amounts) {
    if (fit_checker_.room().licences.of(licence) == 0) {
      return fail(Fault::unknown_resource, "there is no licence {}; 'drover status' lists them",
                  quote(licence));
    }
  }
  for (const Part& part : job.parts) {
    for (const auto& [resource, value] : part.each.others.amounts) {
      if (!fit_checker_.nodes().empty() &&
          !fit_checker_.room().nodes.first_fit({.others = {{{resource, 1}}}})) {
        return fail(Fault::unknown_resource,
                    "no node offers the resource {}; 'drover nodes' shows what they have",
                    quote(replace_all(resource, kGpuShare, kGpus)));
      }
    }
  }
  return {};
}

Result<> Feasibility::check_could_run(const Footprint& job) const {
  DROVER_CHECK(check_has_cores(job));
  DROVER_CHECK(check_known(job));
  // Until a node has joined there is no way to tell, so the job is accepted and waits.
  if (fit_checker_.room().nodes.cores() == 0 || fit_checker_.has_room_for(job)) {
    return {};
  }
  return fail(Fault::over_limit,
              "the job can never run: it asks for {}, but {}; 'drover nodes' shows what there is",
              to_string(job), fit_checker_.shortfall(job));
}

}  // namespace drover
