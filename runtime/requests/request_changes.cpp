#include "runtime/requests/request_changes.hpp"

#include <cmath>

#include "actors/queue/admission.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/requests/alterations.hpp"

namespace drover {
namespace {

/// `present` is the total that the job has, and `times` turns the change's value into a total.
Result<uint64_t> changed_value(const RequestChange& change, std::optional<uint64_t> present,
                               uint64_t times) {
  if (change.factor && present.value_or(0) == 0) {
    return fail(Fault::invalid, "it has no {} to multiply; give an amount instead of a factor",
                change.resource == kTimeLimit ? "time limit" : "request for " + change.resource);
  }
  const double total = change.factor
                           ? std::ceil(static_cast<double>(present.value_or(0)) * *change.factor)
                           : static_cast<double>(change.value) * static_cast<double>(times);
  return static_cast<uint64_t>(std::min(total, static_cast<double>(limits::kAmount) + 1));
}

}  // namespace

Result<> RequestChanger::check(const std::vector<RequestChange>& changes) {
  std::set<std::string_view> seen;
  for (const RequestChange& change : changes) {
    const std::string_view name = cut(change.resource, ':').first;
    const double factor = change.factor.value_or(1);
    if ((name != kGpus && !is_one_of(change.resource, "cores memory time")) ||
        !seen.insert(name).second) {
      return fail(Fault::unsupported, "a retry can change cores, memory, GPUs and time, once each");
    }
    if (std::isnan(factor) || factor <= 0 || factor > limits::kFactor) {
      return fail(Fault::invalid, "a factor must be above 0, and at most {}x", limits::kFactor);
    }
  }
  return {};
}

Result<OwnRequest> RequestChanger::change(const JobDefinition& job, OwnRequest own) {
  const JobSpec& spec = job.spec;
  for (const RequestChange& change : *changes_) {
    if (change.resource == kTimeLimit) {
      const std::optional<Duration> limit = own.time_limit ? own.time_limit : spec.time_limit;
      DROVER_TRY(const uint64_t value,
                 changed_value(change, limit.value_or(Duration(0)).count(), 1));
      own.time_limit = Duration(value);
      continue;
    }
    const std::optional<Amount> present =
        total_in(own.applied_to(spec.resources), cut(change.resource, ':').first);
    // A job that takes its cores on any nodes has no number of nodes.
    const bool has_nodes = std::ranges::none_of(spec.resources.chunks, &Chunk::may_share_node) ||
                           spec.resources.may_pack;
    DROVER_TRY(const uint64_t value,
               changed_value(change, present.value_or(Amount{}).value,
                             has_nodes ? spec.resources.nodes().value_or(1) : 1));
    own.set({change.factor ? present.value().resource : change.resource, value});
  }
  if (!changes_->empty() && admitted_.emplace(job.number, own).second) {
    DROVER_CHECK(check_admission(job, own));
  }
  return own;
}

Result<> RequestChanger::check_admission(const JobDefinition& job, const OwnRequest& own) {
  JobSpec spec = job.spec;
  spec.sweep.reset();
  spec.dependencies.clear();
  apply_own_values({.request = own}, spec);
  const QueueConfig& queue = *policy_->queue(spec.queue);
  DROVER_CHECK(validate(spec));
  DROVER_CHECK(check_size(queue, spec));
  if (has_hook(*config_)) {
    const Caller owner = owner_as_caller(job, *caller_);
    DROVER_TRY(const JobSpec allowed,
               hook_change(spec, {&job, &owner, caller_}, *config_, *reader_, now_));
    if (allowed.resources != spec.resources || allowed.time_limit != spec.time_limit ||
        allowed.credentials(job.owner) != spec.credentials(job.owner)) {
      return fail(Fault::conflict,
                  "the site's hook would change that request; retry with --hold, and then use "
                  "'drover alter'");
    }
  }
  if (!feasibility_) {
    feasibility_.emplace(*policy_);
    for (const NodeRecord& node : reader_->nodes()) {
      feasibility_->add_node(node);
    }
  }
  // The job may go on to start in any of its queues.
  for (const QueueChoice& other : spec.other_queues) {
    if (const QueueConfig* there = policy_->queue(other.queue)) {
      DROVER_CHECK(check_size(*there, spec));
    }
  }
  return feasibility_->check(spec.credentials(job.owner), footprint_of(spec.resources), *policy_);
}

}  // namespace drover
