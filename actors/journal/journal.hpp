#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "actors/journal/deferred_messages.hpp"
#include "actors/journal/replicator.hpp"
#include "actors/journal/worker.hpp"
#include "storage/batch_builder.hpp"
#include "storage/expiry.hpp"

namespace drover {

/// The store's only writer. It gathers changes into a batch, commits the batch with one sync, and
/// then sends the messages that waited for it. Between batches it erases expired history.
///
/// A batch of some size is sorted, written and synced by a Worker, while the next one is encoded.
/// Only one is ever being written, so batches reach the disk in their order. Standbys may already
/// be taking in the next.
///
/// After a failed write it sends nothing more, because the server's memory is then ahead of the
/// store.
class Journal {
 public:
  /// Who helps to write.
  struct Writers {
    Worker* worker = nullptr;
    /// For a smaller batch, waking the worker would cost more than it saves.
    Bytes least_batch = kibibytes(32);
    Replicator* replicator = nullptr;  ///< If this is set, every commit goes through it.
  };

  Journal(Store& store, BatchBuilder builder, Retention retention, Writers writers)
      : store_(&store),
        builder_(std::move(builder)),
        retention_(std::move(retention)),
        writers_(writers) {}

  /// The open batch.
  [[nodiscard]] BatchBuilder& builder() { return builder_; }
  /// What will be sent once the open batch is synced.
  [[nodiscard]] DeferredMessages& after_sync() { return deferred_; }
  /// What has been committed, which leaves out the open batch.
  [[nodiscard]] Reader reader() const { return Reader(store_->latest()); }
  [[nodiscard]] bool has_failed() const { return progress_->has_failed; }
  /// Whether the worker has a batch. It sends the journal a Flush when it is done with that.
  [[nodiscard]] bool is_writing() const { return progress_->is_writing; }

  // Each of these adds to the open batch, and defers the news of what it added.
  void add(const Commit& commit, Time now);
  void add(NodeCommit commit, Time now);
  void add(UserCommit commit, Time now);
  void add(TokenCommit commit, Time now);
  void add(ImportCommit commit, Time now);
  void add(OverridesCommit commit, Time now);
  void add(ReservationsCommit commit, Time now);
  void add(Receipt receipt, Time now);
  void add(Notice notice);

  /// Begins to commit the open batch. The messages that waited for it are sent after its sync.
  void flush(Time now, Outbox& out);
  /// Like flush(), but returns only once the store has all that was added.
  void flush_and_wait(Time now, Outbox& out);
  /// Flushes a large batch early, so that other actors have work while the next one fills.
  void flush_if_full(Time now, Outbox& out);
  /// Puts the erasure of some expired history in a new batch, if this tick is the one that is due.
  void on_tick(const Tick& tick, Time now, Outbox& out);

 private:
  struct Parts {
    uint32_t answered = 0;
    Refusals refusals;
  };

  /// What the journal shares with its worker.
  struct Progress {
    std::atomic<bool> is_writing = false;
    std::atomic<bool> has_failed = false;
  };

  /// A closed batch, with all that is needed to commit it on either thread.
  struct Write {
    Replicator::Completion commit;
    std::shared_ptr<Progress> progress;
    DeferredMessages deferred;

    void run(Outbox& out);
  };

  Write begin_write(Batch batch);
  /// Returns false if the last write has failed.
  [[nodiscard]] bool finish_writing() const;
  /// Returns the answer to the whole request, if this was the last of its parts.
  std::optional<Refusals> add_part(Receipt& receipt, Time now);
  void schedule_expiry(Time due, Time now, Outbox& out);

  Store* store_;
  BatchBuilder builder_;
  Retention retention_;
  Writers writers_;
  DeferredMessages deferred_;
  std::unordered_map<RequestId, Parts> parts_by_request_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  /// It starts at zero, which is the time of the Tick that asks for the first expiry pass.
  Time next_expiry_;
  /// How much was written since an expiry pass had to stop early. Absent if the last one finished.
  std::optional<Bytes> written_since_cut_short_;
};

}  // namespace drover
