#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "actors/journal/deferred_messages.hpp"
#include "storage/batch_builder.hpp"
#include "storage/expiry.hpp"

namespace drover {

/// The store's only writer. It gathers changes into a batch, commits the batch with one sync, and
/// then sends the messages that waited for it. Between batches it erases expired history.
///
/// After a failed write it sends nothing more, because the server's memory is then ahead of the
/// store.
class Journal {
 public:
  Journal(Store& store, BatchBuilder builder, Retention retention)
      : store_(&store), builder_(std::move(builder)), retention_(std::move(retention)) {}

  /// The open batch.
  [[nodiscard]] BatchBuilder& builder() { return builder_; }
  /// What will be sent once the open batch is synced.
  [[nodiscard]] DeferredMessages& after_sync() { return deferred_; }
  /// What has been committed, which leaves out the open batch.
  [[nodiscard]] Reader reader() const { return Reader(store_->latest()); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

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

  /// Commits the open batch, and sends the messages that waited for it.
  void flush(Time now, Outbox& out);
  /// Flushes a large batch early, so that other actors have work while the next one fills.
  void flush_if_full(Time now, Outbox& out);
  /// Puts the erasure of some expired history in a new batch, if this tick is the one that is due.
  void on_tick(const Tick& tick, Time now, Outbox& out);

 private:
  struct Parts {
    uint32_t answered = 0;
    Refusals refusals;
  };

  /// Returns the answer to the whole request, if this was the last of its parts.
  std::optional<Refusals> add_part(Receipt& receipt, Time now);
  void schedule_sweep(Time due, Time now, Outbox& out);

  Store* store_;
  BatchBuilder builder_;
  Retention retention_;
  DeferredMessages deferred_;
  std::unordered_map<RequestId, Parts> parts_by_request_;
  bool has_failed_ = false;
  /// It starts at zero, which is the time of the Tick that asks for the first sweep.
  Time next_sweep_;
  /// How much was written since a sweep had to stop early. Absent if the last one finished.
  std::optional<Bytes> written_since_cut_short_;
};

}  // namespace drover
