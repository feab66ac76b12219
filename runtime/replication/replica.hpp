#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>

#include "actors/journal/replicator.hpp"
#include "actors/system/worker_thread.hpp"
#include "runtime/replication/etcd.hpp"
#include "runtime/replication/leader.hpp"
#include "runtime/replication/peer_network.hpp"
#include "runtime/replication/store_transfer.hpp"

namespace drover::replication {

/// One run of a server in a replicated cluster: first as a standby, and perhaps then as the leader.
/// It gives a Standby or a Leader its threads, sockets and disk. The run ends when the server is
/// told to stop, is deposed, or fails a write, and the next run starts from the disk.
class Replica final : public Replicator {
 public:
  /// `own` is where this server listens. The run ends when `stop` is readable.
  Replica(ClusterFolder folder, std::string name, ServerAddress own, KeyPair server_key, int stop);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() override;

  Result<> start();
  /// Ends the run, and with it every commit that waits.
  void resign(std::optional<Error> failure);
  [[nodiscard]] const ClusterFolder& folder() const { return folder_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Readable once the run has ended.
  [[nodiscard]] int ended() const { return ended_event_.get(); }
  /// Readable once this server is the leader.
  [[nodiscard]] int elected() const { return elected_event_.get(); }
  /// Why the run has ended. It is absent until then, and after an order to stop.
  [[nodiscard]] std::optional<Error> failure() const;
  /// Whether this server is no longer in the list of servers.
  [[nodiscard]] bool is_removed() const { return is_removed_; }

  // The rest is for the leader, and may be called from any thread.

  [[nodiscard]] Store& store() { return copy_.store(); }
  Completion begin_commit(Batch batch) override;
  /// Commits the shared files as they are on this host.
  Result<> share(std::initializer_list<std::string_view> files, Batch batch = {});
  void set_least_copies(size_t copies);
  /// Whether a commit would have to wait for a standby to come back, or for etcd.
  [[nodiscard]] bool is_stalled() const;
  /// Makes sure that this server still leads, and keeps it from handing over while the lock is
  /// held. That is for sending mail, which the next leader would repeat unless it has been
  /// committed.
  Result<std::unique_lock<std::timed_mutex>> begin_sending();
  Result<> hand_over(const std::string& successor);
  [[nodiscard]] ServersView view() const;

 private:
  void run();
  Result<> change_role();
  Result<> read_shared_files();
  void dispatch(PeerNetwork::Event event);
  void tick();
  Result<> complete(Batch& batch, Leader::Ticket ticket);
  /// Logs a new state. A problem is also left in a file, for the commands on this host.
  void tell(const std::string& state, bool is_problem);
  void carry_out(const Send& order) { network_.send(order); }
  void carry_out(WriteBatches write);
  void carry_out(const FetchCopy& fetch);
  void carry_out(const RecordRequest& request);
  void fail_with(const std::exception& error) { resign(Error{Fault::system, error.what()}); }
  /// The caller holds the mutex.
  void end(std::optional<Error> failure);
  [[nodiscard]] tl::unexpected<Error> refusal() const;
  void wake() const;

  ClusterFolder folder_;
  std::string name_;
  ServerAddress own_;
  KeyPair server_key_;
  int stop_;
  os::Fd wake_event_;
  os::Fd ended_event_;
  os::Fd elected_event_;
  LocalCopy copy_;
  std::timed_mutex sending_mutex_;

  /// This guards the members from here to the next blank line.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Standby> standby_;
  std::optional<Leader> leader_;
  Actions actions_;
  std::map<std::string, std::string> addresses_;  ///< Those of all servers, by their names.
  std::optional<Error> failure_;

  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_removed_ = false;
  std::atomic<bool> have_files_changed_ = false;

  // These belong to the thread that runs run().
  PeerNetwork network_;
  EtcdSettings etcd_settings_;
  std::shared_ptr<Etcd> etcd_;
  std::string logged_;
  Ticks ticks_without_leader_ = 0;
  os::SteadyTime restart_at_ = os::SteadyTime::max();

  bool was_etcd_there_ = true;  ///< This belongs to etcd_worker_.
  StoreSource source_;
  WorkerThread disk_worker_;
  WorkerThread etcd_worker_;
  std::jthread source_thread_;
  std::jthread thread_;
};

/// Why a run ends after a rotation.
inline Error key_changed() { return {Fault::conflict, "the servers have a new key"}; }

}  // namespace drover::replication
