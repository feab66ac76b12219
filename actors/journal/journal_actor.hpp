#pragma once

#include <vector>

#include "actors/journal/quotas.hpp"
#include "core/protocol/outbox.hpp"
#include "storage/expiry.hpp"

namespace drover {

/// The store's only writer, and the gate for all that must not be told before it is durable.
///
/// The first message of a batch makes the journal send itself a Flush, which arrives behind all
/// that is already waiting. So a batch is whatever came during the previous sync, and no timer is
/// needed. After a failed write it tells nothing more: memory is then ahead of the store.
class JournalActor {
 public:
  JournalActor(Store& store, BatchBuilder builder, Quotas quotas, Retention retention)
      : store_(&store),
        builder_(std::move(builder)),
        quotas_(std::move(quotas)),
        retention_(std::move(retention)) {}

  void handle(JournalMessage message, Time now, Outbox& out);

 private:
  /// What waits for the sync.
  struct Withheld {
    Demands demands;
    WaitingJobs watch;
    CommittedEvents committed;
    std::vector<GatewayMessage> to_gateway;
    std::vector<Passivate> passivations;
    std::vector<JobNumber> revised;
    std::vector<NewStartTime> alarms;
    bool has_notices = false;
  };

  void admit(Submission submission, Time now, Outbox& out);
  void take_over(Submission submission, Time now, Outbox& out);
  void add(JobDefinition job, Time now);
  void add(Notice notice);
  void add(Commit commit, Time now);
  void add(NodeCommit commit, Time now);
  void add(UserCommit commit, Time now);
  void add(Receipt receipt, Time now);
  void flush(Time now, Outbox& out);
  void sweep(Time now, Outbox& out);
  void sweep_by(Time due, Time now, Outbox& out);
  void tell(Outbox& out);

  Store* store_;
  BatchBuilder builder_;
  Quotas quotas_;  ///< Only here do all queues' jobs come and go in one order.
  Retention retention_;
  Withheld withheld_;
  bool is_flush_coming_ = false;
  bool has_failed_ = false;
  /// Recovery asks for the first sweep with a Tick that is due at this time.
  Time next_sweep_;
  std::optional<Bytes>
      written_since_cut_short_;  ///< Absent if the last sweep did all that was due.
};

}  // namespace drover
