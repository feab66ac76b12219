#include "planner/planner.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "planner/board.hpp"
#include "planner/pass.hpp"
#include "planner/usher.hpp"

namespace drover {
namespace {

constexpr unsigned kAllocationBitsPerEpoch = 40;

Applicant applicant_of(const Demand& job, Board& board) {
  return {job.job,
          &board.parties.of(job.who),
          job.needs,
          job.since,
          board.estate.calendar().access_of(job.who, job.needs),
          board.estate.vantage_of(job.who)};
}

bool is_on(const std::vector<NodePlacement>& seats, size_t node) {
  return std::ranges::count(seats, node, &NodePlacement::node) > 0;
}

/// All that waits: those in line, and then those kept out of it.
std::vector<Demand> take_demands(Board& board) {
  board.withdraw_if([](const Promise& /*promise*/) { return true; });
  while (!board.runs.awaiting().empty()) {
    board.abandon(*board.runs.awaiting().begin()->second);
  }
  std::vector<Demand> demands;
  board.line.for_each([&](const Candidate& job, uint32_t starts) {
    demands.push_back(job.applicant().demand(starts));
  });
  std::ranges::sort(demands, {}, &Demand::job);
  std::ranges::move(board.parties.backlogs(), std::back_inserter(demands));
  return demands;
}

}  // namespace

Planner::Planner(Policy policy, Epoch epoch, std::vector<Reservation> bookings)
    : board_(std::make_unique<Board>(std::move(policy), bookings, Predictor())),
      bookings_(std::move(bookings)) {
  board_->last_allocation = uint64_t{value_of(epoch)} << kAllocationBitsPerEpoch;
}

Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

void Planner::recall(const UsageHistory& experience, Time now) {
  board_->now = now;
  recounted_until_ = std::max(recounted_until_, experience.recounted_until);
  for (const UsageRecord& record : experience.usage) {
    board_->parties.recall(record, now);
  }
  for (const RunRecord& record : experience.runs) {
    board_->predictor.recall(record);
  }
}

void Planner::restore(const Demand& job, const JobStatus& attempt, Time now) {
  const Allocation& allocation = attempt.allocation.value();
  const PreemptionRequest preemption = attempt.preemption.value_or(PreemptionRequest{});
  Run run{.id = allocation.id,
          .holder = applicant_of(job, *board_),
          .start = attempt.started.value(),
          .may_extend = job.needs.may_extend && preemption.eviction == Eviction::none,
          .makes_way = allocation.makes_way};
  const Duration limit = run.holder.needs.time_limit = allocation.time_limit.value_or(kNoTimeLimit);
  run.end = claim_end(run.start + attempt.suspended_for, limit);
  if (attempt.state == State::suspended) {
    run.phase = attempt.has_lent_cores() ? Run::Phase::suspended : Run::Phase::running;
    run.time_left = limit == kNoTimeLimit || attempt.is_paused
                        ? kNoTimeLimit
                        : std::max(limit - attempt.run_time(now).value(), Duration(0));
    run.end = claim_end(now, run.time_left);
  } else if (attempt.state == State::exiting || preemption.requeues()) {
    run.phase = Run::Phase::leaving;
    run.end = now + preemption.grace;
  }
  for (const NodeShare& share : allocation.shares) {
    if (!share.is_vacated) {
      run.seats.push_back({board_->estate.node_named(share.node), share.resources});
    }
  }
  if (!run.is_suspended()) {
    board_->parties.catch_up(*run.holder.party, run.load(), run.start, now);
  }
  board_->runs.add(std::move(run), now);
}

void Planner::want(Demand demand, Time now) {
  board_->now = now;
  board_->want(std::move(demand));
}

void Planner::update(const NodeAvailability& availability, Time now) {
  Board& board = *board_;
  board.now = now;
  const size_t node = board.estate.node_named(availability.node.name);
  const NodeRecord& was = board.estate.nodes()[node];
  const NodeRecord& is = availability.node;
  if (was.state != is.state || was.capacity != is.capacity ||
      was.facts.properties != is.facts.properties || was.missing_accounts != is.missing_accounts) {
    board.withdraw_if([&](const Promise& promise) { return is_on(promise.slot.seats, node); });
    for (const Run* run : Runs::Some(board.runs.awaiting()) | std::views::values) {
      if (is_on(run->seats, node)) {
        board.abandon(*run);
      }
    }
    board.has_room_grown = true;
  }
  const bool has_new_users = !board.estate.calendar().knows_users_of(is);
  board.estate.update(availability);
  if (has_new_users) {
    // Their jobs have to enter the line anew, with an access that names them.
    reconfigure(board.policy, bookings_, now);
  }
}

void Planner::release(const Release& release, Time now) {
  Board& board = *board_;
  board.now = now;
  Run* run = board.runs.find(release.allocation);
  if (run == nullptr) {
    return;
  }
  board.has_room_grown = board.has_room_grown || now < run->end;
  if (release.node) {
    const size_t node = board.estate.node_named(*release.node);
    if (const auto seat = std::ranges::find(run->seats, node, &NodePlacement::node);
        seat != run->seats.end() && release.ended && !run->is_suspended()) {
      Load load;
      load.add(seat->resources);
      board.parties.refund(*run->holder.party, load, std::max(*release.ended, run->start), now);
    }
    if (run->seats.size() > 1 || !is_on(run->seats, node)) {
      board.runs.vacate(*run, node, now);
      return;
    }
  }
  if (const Applicant& holder = run->holder; release.ran) {
    board.predictor.learn_run(holder.party->who->user, holder.needs, *release.ran);
    board.line.reguess(*holder.party, holder.needs);
  }
  board.runs.remove(*run, now);
}

void Planner::on_suspended(AllocationId allocation, Time now) {
  if (Run* run = board_->runs.find(allocation); run != nullptr && run->is_suspended()) {
    board_->runs.change(*run, now, [](Run& suspended) { suspended.phase = Run::Phase::suspended; });
  }
}

void Planner::retime(const Retime& change, Time now) {
  Run* run = board_->runs.find(change.allocation);
  if (run == nullptr || run->phase == Run::Phase::leaving) {
    return;
  }
  board_->now = now;
  board_->withdraw_if([](const Promise& /*promise*/) { return true; });
  board_->runs.change(*run, now, [&](Run& changed) {
    changed.holder.needs.time_limit = change.time_limit;
    changed.time_left = change.time_left;
    changed.end = claim_end(now, change.time_left);
  });
}

Result<Allocation> Planner::compel(const Demand& job, const std::string& node, Time now) {
  Board& board = *board_;
  board.now = now;
  board.estate.advance(now);
  board.withdraw_if([](const Promise& /*promise*/) { return true; });
  Demand narrowed = job;
  if (std::vector<Part>& parts = narrowed.needs.footprint.parts; !node.empty()) {
    if (parts.front().count > 1) {
      parts.insert(parts.begin(), Part(parts.front()));
      parts[0].count = 1;
      --parts[1].count;
    }
    parts.front().properties.push_back(node);
  }
  auto seats = board.estate.timeline().seats_now(applicant_of(narrowed, board).wish(), now);
  if (!seats) {
    return fail(Fault::wrong_state,
                "there is no room now for {}{}; 'drover nodes' shows what is free",
                to_string(job.needs.footprint), node.empty() ? "" : ", starting on " + quote(node));
  }
  Decisions decisions;
  Usher(board, decisions).admit(applicant_of(job, board), {std::move(*seats)}, std::nullopt);
  return std::move(decisions.starts.at(0).allocation);
}

uint64_t Planner::recount(const std::vector<PastJob>& jobs, Time now) {
  const std::optional<Time> until = recounted_until_;
  uint64_t counted = 0;
  for (const PastJob& job : jobs) {
    if (job.ended > until) {
      board_->parties.import_past_job(job, now);
      board_->predictor.learn_run(job.who.user, {{{{.each = {job.cores}}}}, job.time_limit},
                                  job.ran);
      recounted_until_ = std::max<std::optional<Time>>(recounted_until_, job.ended);
      ++counted;
    }
  }
  has_recounted_ = true;
  return counted;
}

void Planner::reconfigure(Policy policy, std::vector<Reservation> bookings, Time now) {
  board_->now = now;
  const std::vector<Demand> demands = take_demands(*board_);
  bookings_ = std::move(bookings);
  const std::unique_ptr<Board> old = std::exchange(
      board_, std::make_unique<Board>(std::move(policy), bookings_, std::move(board_->predictor)));
  Board& board = *board_;
  board.now = now;
  board.last_allocation = old->last_allocation;
  recall({old->parties.all(now)}, now);
  for (size_t node = 0; node < old->estate.nodes().size(); ++node) {
    board.estate.update({old->estate.nodes()[node], old->estate.incarnation(node)});
  }
  for (Run run : old->runs.all() | std::views::values) {
    run.holder = applicant_of(run.holder.demand(0), board);
    board.runs.add(std::move(run), now);
  }
  for (const Demand& demand : demands) {
    board.want(demand);
  }
}

Decisions Planner::plan(Time now, bool is_thorough) {
  board_->now = now;
  return Pass(*board_, is_thorough).run();
}

UsageHistory Planner::take_experience() {
  return {board_->parties.take_unsaved(), board_->predictor.take_unsaved(),
          std::exchange(has_recounted_, false) ? recounted_until_ : std::nullopt};
}

uint32_t Planner::starts_wanted(JobNumber job) const { return board_->line.starts(job); }

const Policy& Planner::policy() const { return board_->policy; }

}  // namespace drover
