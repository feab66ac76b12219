#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/servers.hpp"
#include "runtime/replication/standby.hpp"

namespace drover::replication {

/// Sends commits to the standbys, says when each is confirmed, and keeps the record in etcd. It
/// does no I/O.
///
/// A commit is confirmed once every awaited copy has synced it. A copy is awaited from before it
/// enters the record until after it has left it, so whichever copy is elected next has every
/// confirmed commit.
class Leader {
 public:
  /// What must be confirmed before the server may act.
  struct Ticket {
    uint64_t index = 0;
    uint64_t round = 0;
  };

  Leader(std::string name, Election election, Bounds bounds = {});

  void set_peers(std::vector<std::string> peers);
  /// Nothing is confirmed with fewer copies in step, unless the cluster has fewer servers.
  void set_least_copies(size_t copies) { least_copies_ = copies; }

  /// Whether propose() may be called. The standbys take in one commit while this server writes the
  /// one before.
  [[nodiscard]] bool takes_commits() const {
    return !successor_ && log_.last().index <= written_ + 1;
  }
  Ticket propose(std::string batch, Actions& out);
  /// For an act that commits nothing, such as the renewal of a lease. Once the ticket is confirmed,
  /// no other server was the leader at the time of this call.
  Ticket ask_for_confirmation(Actions& out);
  [[nodiscard]] bool is_confirmed(const Ticket& ticket) const;
  /// Whether the server may act. For a commit, that means writing it to its own store.
  [[nodiscard]] bool is_due(const Ticket& ticket) const {
    return is_confirmed(ticket) && ticket.index <= written_ + 1;
  }
  /// The commit that was due is in this server's own store.
  void on_written() {
    ++written_;
    write_began_ = now_;
  }

  void tick(Actions& out);
  void on(const StandbyReport& report, Actions& out);
  void on_record(const Result<RecordReply>& reply, Actions& out);
  /// Holds commits back and calls on that standby to take over. If it does not, this server goes
  /// on.
  Result<> hand_over(const std::string& successor, Actions& out);

  /// Whether a commit would have to wait for a standby or for etcd to come back.
  [[nodiscard]] bool is_stalled() const;
  [[nodiscard]] bool is_deposed() const { return is_deposed_; }
  [[nodiscard]] Position position_of(const Ticket& commit) const {
    return {record_.term, commit.index};
  }
  /// Lists this server and its peers, without their addresses.
  [[nodiscard]] ServersView view() const;

 private:
  /// A standby that has reported lately.
  struct Follower {
    StandbyReport report;
    Ticks heard = 0;
    bool must_copy = false;
    uint64_t sent = 0;    ///< The index of the last commit that was sent whole.
    uint64_t offset = 0;  ///< How much of the next has been sent.
    uint64_t session_bytes = 0;
    uint64_t needs_after = 0;  ///< The log is kept for it from this index on.
  };

  /// A copy that commits wait for.
  struct Awaited {
    std::string name;
    /// Commits up to this one may have been confirmed without it. It is recorded once it has them.
    uint64_t must_reach = 0;
    uint64_t synced = 0;
    uint64_t round = 0;
    Ticks answered = 0;
    /// The record lists it, or may come to by a request whose reply was lost.
    bool may_be_recorded = false;
  };

  Follower& follower_for(const StandbyReport& report);
  /// `is_new_round` shows that the standby hears this server now, and not only once did.
  void note_progress(const StandbyReport& report, bool is_new_round);
  void send_commits(const std::string& name, Follower& follower, Actions& out);
  void leave_if_disk_hangs(Actions& out);
  void ping_all(Actions& out);
  [[nodiscard]] bool all_have_answered(const Ticket& ticket) const;
  [[nodiscard]] size_t copies_needed() const;
  [[nodiscard]] Ticks lag_after(uint64_t index) const;
  [[nodiscard]] bool is_late(const CopyId& copy, const Awaited& awaited) const;
  [[nodiscard]] std::vector<CopyId> wanted_in_step() const;
  [[nodiscard]] bool is_in_step(const std::string& name) const;
  void update_record(Actions& out);
  void trim_log();

  std::string name_;
  Bounds bounds_;
  std::vector<std::string> peers_;
  size_t least_copies_ = 1;
  Ticks now_;

  CommitLog log_;
  uint64_t written_;
  Ticks write_began_ = 0;
  uint64_t round_ = 0;
  std::map<std::string, Follower> followers_;
  std::map<CopyId, Awaited> awaited_;

  LeaderRecord record_;
  bool is_asking_etcd_ = false;
  Ticks next_request_ = 0;  ///< No request is sent before this, after one has failed.
  Ticks next_read_ = 0;
  std::optional<Error> etcd_failure_;
  /// Set if etcd has lost the record, or has an old one. It is put back after a confirmation.
  struct Loss {
    std::optional<LeaderRecord> found;
    Ticket ticket;
  };
  std::optional<Loss> loss_;

  std::optional<std::string> successor_;
  Ticks handover_ends_ = 0;
  bool is_deposed_ = false;
};

}  // namespace drover::replication
