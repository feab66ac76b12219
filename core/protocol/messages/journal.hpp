// The messages to the journal.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/status/job_references.hpp"
#include "core/protocol/messages/common.hpp"
#include "core/protocol/messages/gateway.hpp"
#include "core/protocol/messages/queue.hpp"

namespace drover {

struct StatusChange {
  JobId job;
  State was = State::queued;
  JobStatus status;
  DROVER_FIELDS(job, was, status)
};

/// The response to a request that changed something. It is stored in the same batch as the change,
/// so that a repeat of the request gets the same response and has no second effect.
struct Receipt {
  Caller caller;
  Packed<Response> response;
  DROVER_FIELDS(caller, response)
};

/// A job's definition after an alteration.
struct Redefinition {
  JobDefinition job;
  Credentials was;
  /// The old definition, if attempts or members have used it.
  std::optional<JobDefinition> replaced;
  /// What the job needed in the store before, if its dependencies have changed.
  std::optional<JobReferences> released;
  std::string old_name;
  DROVER_FIELDS(job, was, replaced, released, old_name)
};

/// What the store needs to know of a job that had ended as a whole, and is live again.
struct Reopening {
  Time ended;
  JobReferences references;
  Mail mail;
  DROVER_FIELDS(ended, references, mail)
};

/// The charge for a member that began before its array got other credentials.
struct EarlierCharge {
  Credentials who;
  Charge charge;
  DROVER_FIELDS(who, charge)
};

/// All that one message did to one job or array. It is written whole or not at all.
struct Commit {
  Credentials who;
  std::vector<StatusChange> changes;
  std::vector<Event> events;
  StateCounts count_change;
  /// What the job no longer needs in the store, if it has just ended.
  std::optional<JobReferences> released;
  std::optional<Receipt> receipt;
  std::optional<Redefinition> redefined;
  bool is_mailed = false;  ///< Whether the owner wants mail about the change to the job as a whole.
  ActivityTotals activity;
  std::vector<EarlierAttempt> earlier_attempts;
  std::vector<Charge> charges;
  std::vector<EarlierCharge> earlier_charges;
  std::string campaign;
  std::optional<Reopening> reopened;
  /// The job's parents, if the failure of one has just made it skip itself or some of its members.
  std::vector<JobNumber> skipped_after;
  DROVER_FIELDS(who, changes, events, count_change, released, receipt, redefined, is_mailed,
                activity, earlier_attempts, charges, earlier_charges, campaign, reopened,
                skipped_after)

  /// The job's counts before this commit. There must be changes, and the last of them is always
  /// that to the job as a whole.
  [[nodiscard]] StateCounts counts_before() const {
    return changes.back().status.state_counts() -= count_change;
  }
};

/// Asks for a job's actor to be dropped from memory once its commits are in the store. The actor
/// stays if more than `handled` messages have been sent to it by then.
struct Passivate {
  JobNumber job{};
  uint64_t handled = 0;
  DROVER_FIELDS(job, handled)
};

/// The journal sends this to itself. It arrives after all that was in the mailbox, and closes the
/// batch.
struct Flush {};

/// A node's record, with the receipt of the command that changed it. They share a batch, so the
/// command takes effect once.
struct NodeCommit {
  NodeRecord node;
  std::optional<Receipt> receipt;
  DROVER_FIELDS(node, receipt)
};

/// All the reservations that operators have made. They replace the stored ones.
struct ReservationsCommit {
  std::vector<Reservation> reservations;
  Receipt receipt;
  DROVER_FIELDS(reservations, receipt)
};

/// All the overrides of the configuration. They replace the stored ones.
struct OverridesCommit {
  std::vector<Override> overrides;
  Receipt receipt;
  DROVER_FIELDS(overrides, receipt)
};

struct TokenCommit {
  TokenChange change;
  Receipt receipt;
  DROVER_FIELDS(change, receipt)
};

/// `drover-scribe` has dealt with the notices in this range of numbers, so they can be erased.
struct NoticesHandled {
  uint64_t first = 0;
  uint64_t last = 0;
  DROVER_FIELDS(first, last)
};

/// All that an import of past jobs changes, which is written in one batch.
struct ImportCommit {
  UsageHistory usage_history;
  std::vector<PastJob> jobs;
  Receipt receipt;
  DROVER_FIELDS(usage_history, jobs, receipt)
};

/// The user id that a user name had on a host when it was last seen there.
struct KnownAccount {
  std::string user;
  std::string host;
  UserId uid{};
  Time seen;
  DROVER_FIELDS(user, host, uid, seen)
};

/// Records when a user name passed from one person to another.
struct UserRecord {
  std::string user;
  Time retired;
  /// When a new user id was noticed. It is kept until a manager has ruled on it.
  Time uid_changed;
  Time accounts_since;  ///< User ids that were seen before this time no longer count.
  // The highest job numbers that had been given out at `retired` and at `uid_changed`.
  JobNumber last_retired_job{};
  JobNumber last_job_before_change{};
  DROVER_FIELDS(user, retired, uid_changed, accounts_since, last_retired_job,
                last_job_before_change)

  [[nodiscard]] Time since() const { return std::max(retired, uid_changed); }
};

struct UserCommit {
  std::optional<UserRecord> user;
  std::optional<KnownAccount> account;
  TokenChange tokens;
  std::optional<Receipt> receipt;
  /// Takes the place of a receipt if the client is to repeat its request.
  std::optional<Answer> answer;
  std::optional<AuditEntry> audit_entry;
  DROVER_FIELDS(user, account, tokens, receipt, answer, audit_entry)
};

/// A job has carried out its part of a retry, and has sent its commit.
struct RetryDone {
  JobNumber job{};
  Retried counts;
  DROVER_FIELDS(job, counts)
};

struct BudgetCommand {
  Caller caller;
  std::variant<MakeDeposit, Withdraw, Refund> request;
  DROVER_FIELDS(caller, request)
};

/// Jobs have given their resources back. Their commits went to the journal before that, so the
/// answer has their charges.
struct FundsWanted {};

using JournalMessage =
    std::variant<Submission, Commit, NodeCommit, ReservationsCommit, UsageHistory, Policy,
                 AgentDelivery, Passivate, Flush, Tick, OverridesCommit, Receipt, NoticesHandled,
                 TokenCommit, AuditEntry, ImportCommit, UserCommit, DeliveryWanted, StepReport,
                 RetryOrder, RetryDone, BudgetCommand, FundsWanted, PoolOrder>;

}  // namespace drover
