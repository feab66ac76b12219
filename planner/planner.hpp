#pragma once

#include <memory>
#include <vector>

#include "core/model/status/job_status.hpp"
#include "core/protocol/messages.hpp"
#include "planner/pass/decisions.hpp"

namespace drover {

struct PlannerState;

/// Owns every allocation, and decides what starts and what gives way. Each event takes the time at
/// which it happens, and only plan() decides anything.
class Planner {
 public:
  /// Allocation ids begin with the epoch, so that they differ from those of restored jobs.
  Planner(Policy policy, Epoch epoch, std::vector<Reservation> bookings = {});
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  ~Planner();

  /// Call before any job is restored.
  void load_history(const UsageHistory& history, Time now);
  /// Takes over an attempt that began before this planner existed.
  void restore(const Demand& job, const JobStatus& attempt, Time now);

  void set_demand(Demand demand, Time now);
  void update(const NodeAvailability& availability, Time now);
  void release(const Release& release, Time now);
  void on_suspended(AllocationId allocation, Time now);
  void retime(const TimeLimitChange& change, Time now);
  /// Room for one start of the job now, on `node` if one is named. Only reservations stop it.
  Result<Allocation> force_start(const Demand& job, const std::string& node, Time now);
  /// Returns how many of the jobs were new to it.
  uint64_t import_past_jobs(const std::vector<PastJob>& jobs, Time now);
  /// Jobs keep their allocations and their ages. Promises are made anew.
  void reconfigure(Policy policy, std::vector<Reservation> bookings, Time now);

  /// A thorough pass makes its promises even if nothing could start, for those who ask about them.
  Decisions plan(Time now, bool is_thorough = false);

  /// What has been learnt since the last call.
  UsageHistory take_history();
  [[nodiscard]] uint32_t starts_wanted(JobNumber job) const;
  [[nodiscard]] const Policy& policy() const;
  /// The reservations that operators have made.
  [[nodiscard]] const std::vector<Reservation>& bookings() const { return bookings_; }
  PlannerState& state() { return *state_; }

 private:
  std::unique_ptr<PlannerState> state_;
  std::vector<Reservation> bookings_;
  std::optional<Time> imported_until_;
  bool has_imported_ = false;
};

}  // namespace drover
