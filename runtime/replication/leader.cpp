#include "runtime/replication/leader.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace drover::replication {
namespace {

constexpr Ticks kBetweenReads = 10;
/// The log is not kept for a standby that has been silent for longer.
constexpr Ticks kForgetAfter = 100;
constexpr Ticks kLongestHandover = 30;
/// A standby is waited for once it is this close, so that its last steps delay nobody much.
constexpr Ticks kNearlyInStep = 2;

}  // namespace

Leader::Leader(std::string name, Election election, Bounds bounds)
    : name_(std::move(name)),
      bounds_(bounds),
      now_(election.now),
      log_(std::move(election.log)),
      written_(log_.last().index),
      record_(std::move(election.record)) {}

void Leader::set_peers(std::vector<std::string> peers) {
  peers_ = std::move(peers);
  std::erase_if(followers_,
                [&](const auto& one) { return std::ranges::count(peers_, one.first) == 0; });
}

Leader::Ticket Leader::propose(std::string batch, Actions& out) {
  log_.append(record_.term, std::move(batch), now_);
  for (auto& [name, follower] : followers_) {
    send_commits(name, follower, out);
  }
  return {.index = log_.last().index};
}

Leader::Ticket Leader::ask_for_confirmation(Actions& out) {
  ping_all(out);
  return {.round = round_};
}

bool Leader::all_have_answered(const Ticket& ticket) const {
  return std::ranges::all_of(awaited_, [&](const auto& one) {
    return one.second.synced >= ticket.index && one.second.round >= ticket.round;
  });
}

size_t Leader::copies_needed() const { return std::min(least_copies_, peers_.size() + 1); }

bool Leader::is_confirmed(const Ticket& ticket) const {
  return !is_deposed_ && all_have_answered(ticket) && record_.in_step.size() >= copies_needed();
}

void Leader::tick(Actions& out) {
  ++now_;
  if (now_ >= handover_ends_) {
    successor_.reset();
  }
  leave_if_disk_hangs(out);
  ping_all(out);
  update_record(out);
  trim_log();
}

void Leader::leave_if_disk_hangs(Actions& out) {
  // This is long, because RocksDB may hold writes back for many seconds while it compacts.
  constexpr Ticks kLongestWrite = 300;
  const bool is_writing = written_ < log_.last().index && is_confirmed({.index = written_ + 1});
  if (!is_writing) {
    write_began_ = now_;
  } else if (!successor_ && now_ > write_began_ + kLongestWrite +
                                       Bounds::patience_for(log_.size_after(written_))) {
    std::ignore = std::ranges::any_of(
        peers_, [&](const std::string& peer) { return hand_over(peer, out).has_value(); });
  }
}

void Leader::ping_all(Actions& out) {
  ++round_;
  for (const auto& [name, follower] : followers_) {
    const bool hands_over = successor_ == name && all_have_answered({.index = log_.last().index});
    out.emplace_back(
        Send{name, Ping{name_, record_.term, follower.report.session, round_,
                        follower.session_bytes, follower.must_copy, hands_over, follower.sent}});
  }
}

void Leader::on(const StandbyReport& report, Actions& out) {
  is_deposed_ = is_deposed_ || report.term > record_.term;
  if (is_deposed_ || std::ranges::count(peers_, report.sender) == 0) {
    return;
  }
  const auto known = followers_.find(report.sender);
  const bool is_new_round = known != followers_.end() && report.round > known->second.report.round;
  Follower& follower = follower_for(report);
  follower.report = report;
  follower.heard = now_;
  if (!follower.must_copy) {
    follower.needs_after = std::max(follower.needs_after, report.received.index);
  }
  note_progress(report, is_new_round);
  send_commits(report.sender, follower, out);
  update_record(out);
}

Leader::Follower& Leader::follower_for(const StandbyReport& report) {
  const auto [found, is_new] = followers_.try_emplace(report.sender);
  Follower& follower = found->second;
  if (is_new || follower.report.session != report.session) {
    // A report that a later one has overtaken is no reason to replace a copy that can be elected.
    // Its standby may have stood already, and etcd would then name a copy that no longer exists.
    const auto awaited = report.copy ? awaited_.find(*report.copy) : awaited_.end();
    const bool is_overtaken = awaited != awaited_.end() && report.round <= awaited->second.round &&
                              report.received.index < awaited->second.synced;
    const bool must_copy = !report.copy || report.percent_copied ||
                           (!is_overtaken && !log_.continues(report.received));
    const uint64_t received = is_overtaken ? awaited->second.synced : report.received.index;
    // A copy that is fetched from now on has at least what is written here.
    const uint64_t start = must_copy ? written_ : received;
    follower = {.must_copy = must_copy, .sent = start, .needs_after = start};
  }
  return follower;
}

void Leader::note_progress(const StandbyReport& report, bool is_new_round) {
  if (!report.copy || report.term != record_.term || report.synced.term != record_.term) {
    return;
  }
  if (!awaited_.contains(*report.copy)) {
    if (!is_new_round || report.is_slow || report.percent_copied ||
        !log_.continues(report.synced) || lag_after(report.synced.index) > kNearlyInStep) {
      return;
    }
    awaited_[*report.copy] = {.name = report.sender, .must_reach = log_.last().index};
  }
  Awaited& awaited = awaited_.at(*report.copy);
  awaited.synced = std::max(awaited.synced, report.synced.index);
  if (report.round > awaited.round) {
    awaited.round = report.round;
    awaited.answered = now_;
  }
}

void Leader::send_commits(const std::string& name, Follower& follower, Actions& out) {
  while (!follower.must_copy &&
         follower.session_bytes < follower.report.session_bytes + bounds_.in_flight.count) {
    const CommitLog::Entry* entry = log_.after(follower.sent);
    if (entry == nullptr) {
      return;
    }
    CommitPiece piece{name_,
                      record_.term,
                      follower.report.session,
                      entry->previous,
                      entry->position,
                      entry->batch->size(),
                      follower.offset,
                      entry->batch->substr(follower.offset, bounds_.piece.count)};
    follower.session_bytes += piece.cost();
    follower.offset += piece.bytes.size();
    if (follower.offset == piece.size) {
      follower.offset = 0;
      ++follower.sent;
    }
    out.emplace_back(Send{name, std::move(piece)});
  }
}

Ticks Leader::lag_after(uint64_t index) const {
  const CommitLog::Entry* next = log_.after(index);
  return next == nullptr ? 0 : now_ - next->added;
}

bool Leader::is_late(const CopyId& copy, const Awaited& awaited) const {
  const auto follower = followers_.find(awaited.name);
  return follower == followers_.end() || follower->second.report.copy != copy ||
         now_ - awaited.answered >= Bounds::kStandbySilence ||
         lag_after(awaited.synced) >= Bounds::patience_for(log_.size_after(awaited.synced));
}

std::vector<CopyId> Leader::wanted_in_step() const {
  std::vector wanted = {record_.in_step.front()};
  for (const auto& [copy, awaited] : awaited_) {
    if (!is_late(copy, awaited) && awaited.synced >= awaited.must_reach) {
      wanted.push_back(copy);
    }
  }
  // If commits would have to wait anyway, a late copy stays, since it could still be elected.
  for (const CopyId& copy : record_.in_step) {
    if (wanted.size() < copies_needed() && std::ranges::count(wanted, copy) == 0) {
      wanted.push_back(copy);
    }
  }
  std::ranges::sort(wanted.begin() + 1, wanted.end());
  return wanted;
}

void Leader::update_record(Actions& out) {
  std::erase_if(awaited_, [&](const auto& one) {
    return !one.second.may_be_recorded && is_late(one.first, one.second);
  });
  if (is_asking_etcd_ || now_ < next_request_) {
    return;
  }
  const LeaderRecord wanted{record_.serial + 1, record_.term, wanted_in_step(), name_};
  const bool must_change =
      wanted.in_step != record_.in_step || std::ranges::any_of(awaited_, [&](const auto& one) {
        return one.second.may_be_recorded && std::ranges::count(wanted.in_step, one.first) == 0;
      });
  if (loss_ ? all_have_answered(loss_->ticket) : must_change) {
    for (auto& [copy, awaited] : awaited_) {
      awaited.may_be_recorded =
          awaited.may_be_recorded || std::ranges::count(wanted.in_step, copy) > 0;
    }
    out.emplace_back(RecordRequest{loss_ ? loss_->found : record_, wanted});
    is_asking_etcd_ = true;
  } else if (now_ >= next_read_) {
    out.emplace_back(RecordRequest{});
    is_asking_etcd_ = true;
  }
}

void Leader::on_record(const Result<RecordReply>& reply, Actions& out) {
  is_asking_etcd_ = false;
  next_read_ = now_ + (successor_ ? 1 : kBetweenReads);
  etcd_failure_ = reply ? std::nullopt : std::optional(reply.error());
  if (!reply) {
    next_request_ = now_ + 1;
    return;
  }
  const std::optional<LeaderRecord>& found = reply->record;
  if (found && found->term > record_.term) {
    is_deposed_ = true;
    return;
  }
  if (!found || found->term < record_.term || found->serial < record_.serial) {
    // If a standby was elected before etcd lost the record, this ticket is never confirmed.
    if (!loss_ || loss_->found != found) {
      loss_ = {found, ask_for_confirmation(out)};
    }
    return;
  }
  loss_.reset();
  if (found->serial > record_.serial) {
    // No earlier request can succeed now, because each expects an older record.
    record_ = *found;
    for (auto& [copy, awaited] : awaited_) {
      awaited.may_be_recorded = std::ranges::count(record_.in_step, copy) > 0;
    }
  }
  update_record(out);
}

void Leader::trim_log() {
  std::erase_if(followers_, [&](const auto& one) {
    return now_ - one.second.heard >= kForgetAfter ||
           (log_.size_after(one.second.needs_after) > bounds_.longest_log &&
            one.second.needs_after < written_);
  });
  uint64_t unneeded = written_;
  for (const auto& [name, follower] : followers_) {
    unneeded = std::min({unneeded, follower.needs_after, follower.sent});
  }
  for (const auto& [copy, awaited] : awaited_) {
    unneeded = std::min(unneeded, awaited.synced);
  }
  log_.trim(unneeded, bounds_.kept_log);
}

bool Leader::is_in_step(const std::string& name) const {
  return std::ranges::any_of(awaited_, [&](const auto& one) {
    return one.second.name == name && !is_late(one.first, one.second) &&
           std::ranges::count(record_.in_step, one.first) > 0;
  });
}

bool Leader::is_stalled() const {
  const auto late = static_cast<size_t>(std::ranges::count_if(
      awaited_, [&](const auto& one) { return is_late(one.first, one.second); }));
  return record_.in_step.size() < copies_needed() + std::min(late, copies_needed() - 1) ||
         (late > 0 && (etcd_failure_ || loss_));
}

Result<> Leader::hand_over(const std::string& successor, Actions& out) {
  if (!is_in_step(successor)) {
    return fail(Fault::wrong_state, "{} is not a standby that is in step; see 'drover server list'",
                quote(successor));
  }
  if (etcd_failure_) {
    return fail_at("no other server can take over now",
                   {Fault::wrong_state, etcd_failure_->message});
  }
  successor_ = successor;
  handover_ends_ = now_ + kLongestHandover;
  next_read_ = now_;
  ping_all(out);
  return {};
}

ServersView Leader::view() const {
  ServersView view{.servers = {{.name = name_, .state = ServerState::leader}},
                   .least_copies = static_cast<uint32_t>(copies_needed())};
  if (etcd_failure_ || loss_) {
    view.etcd_problem = loss_ ? "etcd has lost the cluster's record" : etcd_failure_->message;
  }
  for (const std::string& name : peers_) {
    ServerView& server = view.servers.emplace_back(ServerView{.name = name});
    const auto found = followers_.find(name);
    if (found == followers_.end() || now_ - found->second.heard >= Bounds::kStandbySilence) {
      continue;
    }
    const StandbyReport& report = found->second.report;
    if (found->second.must_copy) {
      server.state = ServerState::copying;
      server.percent_copied = report.percent_copied.value_or(0);
      continue;
    }
    server.state = report.is_slow ? ServerState::slow : ServerState::behind;
    server.state = is_in_step(name) ? ServerState::in_step : server.state;
    server.commits_behind = log_.last().index - std::min(report.synced.index, log_.last().index);
    server.lag = lag_after(report.synced.index) * kTickLength;
  }
  return view;
}

}  // namespace drover::replication
