#include "runtime/replication/standby.hpp"

#include <algorithm>

namespace drover::replication {

Standby::Standby(std::string name, std::optional<CopyState> copy, uint64_t session, Bounds bounds)
    : name_(std::move(name)), bounds_(bounds), session_(session) {
  if (copy) {
    copy_ = copy->id;
    synced_ = copy->position;
    log_ = CommitLog(synced_);
    term_ = synced_.term;
  }
}

void Standby::tick(Actions& out) {
  ++now_;
  ++silence_;
  if (candidacy_) {
    return;
  }
  is_slow_ = is_slow_ || (write_ && now_ >= write_->late_at);
  for (const std::string& peer : peers_) {
    report_to(peer, out);
  }
  if (leader_.empty() || is_leader_silent()) {
    read_record(out);
  } else if (is_slow_) {
    write_next(out);  // Only another write can show that the disk is quick again.
  }
}

bool Standby::hear(const std::string& sender, Term term) {
  if (candidacy_ || term < term_) {
    return false;
  }
  if (term > term_ || sender != leader_) {
    term_ = term;
    leader_ = sender;
    round_ = 0;
    start_session();
  }
  silence_ = 0;
  return true;
}

void Standby::start_session() {
  ++session_;
  session_bytes_ = 0;
  partial_.clear();
}

void Standby::on(const Ping& ping, Actions& out) {
  if (!hear(ping.sender, ping.term)) {
    return;
  }
  round_ = std::max(round_, ping.round);
  is_called_on_ = ping.hands_over;
  if (is_called_on_) {
    read_record(out);
  }
  const bool has_missed_something =
      ping.session_bytes != session_bytes_ || (!ping.must_copy && ping.sent != log_.last().index);
  if (ping.session == session_ && ping.must_copy && !is_busy() && now_ >= next_copy_) {
    percent_copied_ = 0;
    out.emplace_back(FetchCopy{leader_});
  } else if (ping.session == session_ && has_missed_something) {
    start_session();
  }
  report_to(leader_, out);
}

void Standby::on(CommitPiece piece, Actions& out) {
  if (!hear(piece.sender, piece.term) || piece.session != session_ || percent_copied_) {
    return;
  }
  if (!copy_ || piece.previous != log_.last() || piece.offset != partial_.size()) {
    start_session();
    report_to(leader_, out);
    return;
  }
  session_bytes_ += piece.cost();
  if (partial_.empty()) {
    partial_ = std::move(piece.bytes);
    partial_.reserve(piece.size);
  } else {
    partial_ += piece.bytes;
  }
  if (partial_.size() < piece.size) {
    report_to(leader_, out);
    return;
  }
  log_.append(piece.position.term, std::exchange(partial_, {}), now_);
  write_next(out);
}

void Standby::write_next(Actions& out) {
  if (is_busy() || !copy_) {
    return;
  }
  // Commits that have gathered share one sync, or a standby that is behind would stay behind.
  WriteBatches write{.position = synced_};
  Bytes size;
  for (const CommitLog::Entry* next = log_.after(synced_.index);
       next != nullptr && size < bounds_.merged_write; next = log_.after(next->position.index)) {
    write.batches.push_back(next->batch);
    write.position = next->position;
    size.count += next->batch->size();
  }
  write_ = {write.position, now_ + (Bounds::patience_for(size) / 2)};
  out.emplace_back(std::move(write));
}

void Standby::on_written(Actions& out) {
  const Write write = std::exchange(write_, std::nullopt).value();
  synced_ = write.position;
  is_slow_ = now_ >= write.late_at;
  log_.trim(synced_.index, bounds_.kept_log);
  if (candidacy_) {
    candidacy_->log = std::move(log_);
    candidacy_->now = now_;
    election_ = std::move(candidacy_);
    return;
  }
  report_to(leader_, out);
  if (synced_ != log_.last()) {
    write_next(out);
  }
}

void Standby::on_copied(std::optional<CopyState> copy, Actions& out) {
  constexpr Ticks kPauseAfterFailure = 20;
  percent_copied_.reset();
  next_copy_ = copy ? now_ : now_ + kPauseAfterFailure;
  if (copy) {
    copy_ = copy->id;
    synced_ = copy->position;
    log_ = CommitLog(synced_);
  }
  if (synced_.term > term_) {
    term_ = synced_.term;
    round_ = 0;
  }
  start_session();
  report_to(leader_, out);
}

void Standby::on_disconnected(const std::string& peer) {
  // This leaves time to connect again, in case only the connection has failed.
  constexpr Ticks kTimeToReconnect = 3;
  if (peer == leader_) {
    silence_ = std::max(silence_, Bounds::kLeaderSilence - kTimeToReconnect);
  }
}

void Standby::report_to(const std::string& peer, Actions& out) const {
  if (peer.empty()) {
    return;
  }
  out.emplace_back(Send{peer, StandbyReport{name_, term_, session_, copy_, log_.last(), synced_,
                                            session_bytes_, round_, is_slow_, percent_copied_}});
}

void Standby::read_record(Actions& out) {
  if (copy_ && !std::exchange(is_asking_etcd_, true)) {
    out.emplace_back(RecordRequest{});
  }
}

std::string Standby::why_not_leader() const {
  if (!copy_) {
    return "it has no copy of the store";
  }
  const std::string own =
      fmt::format("its copy is at commit {} of term {}", synced_.index, value_of(synced_.term));
  if (!last_reply_) {
    return last_reply_.error().message;
  }
  const std::optional<LeaderRecord>& record = last_reply_->record;
  if (!record || record->term < synced_.term) {
    return "etcd has lost the cluster's record, and " + own;
  }
  if (std::ranges::count(record->in_step, copy_) == 0) {
    return fmt::format(
        "{}, which is not in step. {} was the last leader, so see that its server runs", own,
        record->leader);
  }
  return "etcd has not yet confirmed its election";
}

bool Standby::may_stand(const LeaderRecord& record) const {
  // A record from before this copy's term means that etcd has been set back.
  if (is_busy() || record.term < synced_.term || std::ranges::count(record.in_step, copy_) == 0) {
    return false;
  }
  return is_leader_silent() || is_called_on_ || record.in_step.size() == 1;
}

void Standby::on_record(const Result<RecordReply>& reply, Actions& out) {
  is_asking_etcd_ = false;
  last_reply_ = reply;
  if (candidacy_ && reply && reply->is_replaced) {
    // With the term on its disk, this server will not follow an older leader even after a restart.
    log_.append(candidacy_->record.term, {}, now_);
    write_next(out);
    return;
  }
  // If the reply was lost, the record may name this server. It then stands again, for a new term.
  candidacy_.reset();
  if (!reply || !reply->record) {
    return;
  }
  const LeaderRecord& record = *reply->record;
  if (record.term > term_) {
    term_ = record.term;
    round_ = 0;
    leader_.clear();
  }
  if (may_stand(record)) {
    const LeaderRecord own{record.serial + 1, Term{value_of(term_) + 1}, {copy_.value()}, name_};
    candidacy_ = {.record = own, .follows_another = record.in_step.front() != copy_};
    is_called_on_ = false;
    // The request may take effect long after it is given up. No earlier order may replace the copy.
    start_session();
    is_asking_etcd_ = true;
    out.emplace_back(RecordRequest{record, own});
  }
}

}  // namespace drover::replication
