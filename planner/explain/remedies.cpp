#include "planner/explain/remedies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// Binary search for the largest value from 1 to `most` that passes the test. If a value passes,
/// all smaller values must pass too.
template <class Test>
std::optional<uint64_t> largest(uint64_t most, const Test& holds) {
  uint64_t known = 0;
  while (known < most) {
    const uint64_t middle = known + ((most - known + 1) / 2);
    if (holds(middle)) {
      known = middle;
    } else {
      most = middle - 1;
    }
  }
  return known == 0 ? std::nullopt : std::optional(known);
}

class RemedySearch {
 public:
  RemedySearch(PlannerState& state, const Demand& job)
      : state_(&state),
        job_(&job),
        association_(&state.associations.of(job.who)),
        timeline_(&state.cluster.timeline(state.cluster.timeline_id_of(job.who))) {}

  std::vector<std::string> run() && {
    if (!would_start(needs())) {
      add_remedies();
    }
    return std::move(remedies_);
  }

 private:
  [[nodiscard]] const Needs& needs() const { return job_->needs; }

  [[nodiscard]] bool would_start(const Needs& other) const {
    const NodeAccess access = state_->cluster.calendar().access_of(job_->who, other);
    return !limit_in_the_way(*state_, *association_, load_of(other.footprint), LimitTier::hard) &&
           association_->load_for(other).cost <= association_->headroom(LimitTier::hard).cost &&
           !state_->would_take_spare_cores(other.footprint.cores(),
                                           state_->predictor.guess(job_->who.user, other),
                                           job_->since) &&
           timeline_->can_start({&other.footprint, &access, other.time_limit}, state_->now);
  }

  /// Describes the longest time limit, up to the job's own, with which it would start now.
  [[nodiscard]] std::optional<std::string> shorter(Needs other) const {
    const auto most =
        static_cast<uint64_t>(whole_seconds(std::min(other.time_limit, limits::kDuration)));
    const auto seconds = largest(most, [&](uint64_t tried) {
      other.time_limit = std::chrono::seconds(tried);
      return would_start(other);
    });
    if (!seconds) {
      return std::nullopt;
    }
    // Round down, so that the advice still holds by the time that the user follows it.
    const Duration limit = std::chrono::seconds(*seconds);
    const Duration unit = limit > 48h ? Duration(1h) : Duration(limit > 2min ? 1min : 1s);
    return "a time limit of at most " + format_duration(limit - (limit % unit));
  }

  /// Looks for a remedy that asks for less of one resource. `set` changes the amount in a part, and
  /// `say` describes it. If that is not enough and there is no other remedy, it tries a shorter
  /// time limit as well.
  template <class Set, class Say>
  void try_less(uint64_t asked, const Set& set, const Say& say) {
    Needs other = needs();
    for (const Duration limit : {needs().time_limit, Duration(1s)}) {
      other.time_limit = limit;
      const auto amount = largest(std::max<uint64_t>(asked, 1) - 1, [&](uint64_t tried) {
        set(other.footprint.parts.front(), tried);
        return would_start(other);
      });
      if (amount && (limit == needs().time_limit || remedies_.empty())) {
        set(other.footprint.parts.front(), *amount);
        other.time_limit = needs().time_limit;
        remedies_.push_back("at most " + say(*amount) +
                            (limit == other.time_limit ? "" : " and " + shorter(other).value()));
        return;
      }
    }
  }

  void add_remedies() {
    if (auto text = shorter(needs())) {
      remedies_.push_back(std::move(*text));
    }
    if (needs().footprint.parts.size() > 1) {
      return;
    }
    const Part& asked = needs().footprint.parts.front();
    const std::string each = asked.count > 1 ? " on each" : "";
    const uint64_t mebibyte = mebibytes(1).count;
    try_less(
        asked.count, [](Part& part, uint64_t count) { part.count = static_cast<uint32_t>(count); },
        [&](uint64_t count) {
          return asked.may_share_node ? counted(count * asked.each.cores, "core")
                                      : counted(count, "node");
        });
    try_less(
        asked.each.cores,
        [](Part& part, uint64_t cores) { part.each.cores = static_cast<uint32_t>(cores); },
        [&](uint64_t cores) { return counted(cores, "core") + each; });
    try_less(
        asked.each.memory.count / mebibyte,
        [](Part& part, uint64_t size) { part.each.memory = mebibytes(size); },
        [&](uint64_t size) { return fmt::format("{}M of memory{}", size, each); });
    const auto set_gpus = [&](Part& part, uint64_t gpus) {
      for (Amount& amount : part.each.others.amounts) {
        amount.value = amount.resource.starts_with(kGpus)
                           ? std::min(gpus, asked.each.others.of(amount.resource))
                           : amount.value;
      }
    };
    try_less(asked.each.others.of(kGpus), set_gpus,
             [&](uint64_t gpus) { return counted(gpus, "GPU") + each; });
  }

  PlannerState* state_;
  const Demand* job_;
  Association* association_;
  Timeline* timeline_;
  std::vector<std::string> remedies_;
};

}  // namespace

std::vector<std::string> find_remedies(PlannerState& state, const Demand& job) {
  return RemedySearch(state, job).run();
}

}  // namespace drover
