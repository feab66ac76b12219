#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "runtime/replication/actions.hpp"

namespace drover::replication {

/// What a standby that has been elected passes on to its Leader.
struct Election {
  LeaderRecord record;
  CommitLog log;
  Ticks now = 0;
  bool follows_another = false;  ///< The last leader was another server.
};

/// Every server of a replicated cluster starts as a standby. It writes what the leader sends, and
/// stands for leader when that falls silent. It does no I/O.
///
/// It is elected only by replacing a record that lists its copy as in step, and it answers no
/// leader from the moment that it tries. The old leader needs its answer for each commit, and can
/// no longer strike it from the record. So the old leader can confirm nothing more, whatever its
/// clock says.
class Standby {
 public:
  /// `session` should differ from that of any earlier run.
  Standby(std::string name, std::optional<CopyState> copy, uint64_t session, Bounds bounds = {});

  /// The names of the other servers.
  void set_peers(std::vector<std::string> peers) { peers_ = std::move(peers); }

  void tick(Actions& out);
  void on(const Ping& ping, Actions& out);
  void on(CommitPiece piece, Actions& out);
  void on_record(const Result<RecordReply>& reply, Actions& out);
  void on_written(Actions& out);
  void on_copy_progress(uint32_t percent) { percent_copied_ = percent; }
  /// `copy` is absent if the fetch has failed, which leaves the store as it was.
  void on_copied(std::optional<CopyState> copy, Actions& out);
  /// A closed connection tells of a dead leader sooner than its silence does.
  void on_disconnected(const std::string& peer);

  /// Empty while none is heard.
  [[nodiscard]] std::string leader() const { return is_leader_silent() ? "" : leader_; }
  /// For people, when no leader has been heard for a while.
  [[nodiscard]] std::string why_not_leader() const;
  /// Set once this server may act as the leader. The Standby is then of no more use.
  [[nodiscard]] std::optional<Election>& election() { return election_; }

 private:
  struct Write {
    Position position;
    Ticks late_at = 0;
  };

  /// Returns whether the message is one to act on.
  bool hear(const std::string& sender, Term term);
  [[nodiscard]] bool is_leader_silent() const { return silence_ >= Bounds::kLeaderSilence; }
  [[nodiscard]] bool is_busy() const { return write_ || percent_copied_; }
  [[nodiscard]] bool may_stand(const LeaderRecord& record) const;
  void start_session();
  void report_to(const std::string& peer, Actions& out) const;
  void read_record(Actions& out);
  void write_next(Actions& out);

  std::string name_;
  Bounds bounds_;
  std::vector<std::string> peers_;
  Ticks now_ = 0;

  std::optional<CopyId> copy_;
  Position synced_;
  CommitLog log_;
  std::string partial_;  ///< The pieces so far of the next commit.
  std::optional<Write> write_;
  bool is_slow_ = false;
  std::optional<uint32_t> percent_copied_;
  Ticks next_copy_ = 0;

  Term term_{};
  std::string leader_;
  Ticks silence_ = 0;
  bool is_called_on_ = false;  ///< The leader wants to hand over to this server.
  uint64_t session_;
  uint64_t session_bytes_ = 0;
  uint64_t round_ = 0;

  bool is_asking_etcd_ = false;
  Result<RecordReply> last_reply_ = fail(Fault::unreachable, "etcd has not answered");
  /// Set from the request to replace the record, until that has failed or the new term is on disk.
  std::optional<Election> candidacy_;
  std::optional<Election> election_;
};

}  // namespace drover::replication
