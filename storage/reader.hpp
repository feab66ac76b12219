#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/notice.hpp"
#include "storage/records.hpp"
#include "storage/store.hpp"

namespace drover {

/// Finds and decodes the store's records. A record that cannot be read throws StoreDamaged.
class Reader final : public JobReader {
 public:
  using JobVisitor = std::function<void(const JobDefinition&, const JobStatus&)>;

  explicit Reader(View view) : view_(std::move(view)) {}

  [[nodiscard]] std::optional<JobDefinition> definition(JobNumber job) const override;
  [[nodiscard]] std::optional<JobStatus> record(const JobId& job) const override;
  void for_each_member(JobNumber array, Members which, MemberIndex from,
                       const MemberVisitor& visit) const override;
  [[nodiscard]] std::optional<std::string> attachment(const std::string& owner,
                                                      const Digest& digest) const override;

  [[nodiscard]] Epoch restored_in() const override;
  [[nodiscard]] JobNumber last_retired_job(const std::string& user) const override;

  [[nodiscard]] JobDefinition as_of(JobDefinition present, uint32_t revision) const override;
  [[nodiscard]] RowPage rows(JobNumber sweep, uint32_t page) const override;
  /// The jobs that have been skipped after this one ended. Some may have come back since.
  [[nodiscard]] std::vector<JobNumber> skipped_after(JobNumber parent) const;
  [[nodiscard]] std::vector<CampaignRecord> campaigns() const;
  /// If the id is the job number that an array's member was given, this returns that member. Any
  /// other id is returned unchanged.
  [[nodiscard]] JobId resolve(const JobId& id) const;
  /// The last `most` attempts after which the job was queued again.
  [[nodiscard]] std::vector<JobStatus> earlier_attempts(const JobId& job, size_t most) const;

  [[nodiscard]] UserRecord user(const std::string& name) const;
  [[nodiscard]] std::optional<KnownAccount> account(const std::string& user,
                                                    const std::string& host) const;
  [[nodiscard]] std::vector<UserRecord> users() const;
  [[nodiscard]] std::vector<KnownAccount> accounts_of(const std::string& user) const;
  /// One live job of each user who has any.
  [[nodiscard]] std::vector<JobNumber> first_live_jobs() const;
  [[nodiscard]] std::vector<JobNumber> live_jobs_of(const std::string& user) const;
  /// Whether the store has any job, token or account of this user.
  [[nodiscard]] bool has_seen(const std::string& user) const;

  [[nodiscard]] std::optional<StoreMeta> meta() const;
  /// Whether it has the present format. An older one lacks some indexes, but is still read while a
  /// full disk holds up its migration.
  [[nodiscard]] bool is_migrated() const;
  [[nodiscard]] std::optional<Packed<Response>> receipt(const Caller& caller) const;
  [[nodiscard]] std::optional<NodeRecord> node(const std::string& name) const;
  [[nodiscard]] std::vector<NodeRecord> nodes() const override;
  [[nodiscard]] std::vector<QueueCounts> queue_counts() const;

  [[nodiscard]] UsageHistory usage_history() const;
  /// The reservations that operators have made, some of which may have ended.
  [[nodiscard]] std::vector<Reservation> bookings() const;
  [[nodiscard]] std::vector<Budget> budgets() const;
  [[nodiscard]] LedgerPage ledger(const ReadLedger& query) const;
  /// The charges and refunds of a job, of all an array's members, or of one member.
  [[nodiscard]] std::vector<LedgerEntry> ledger_of(const JobId& job) const;

  [[nodiscard]] std::vector<Override> overrides() const;
  /// The tokens of one user or of all, including those that have expired.
  [[nodiscard]] std::vector<WebToken> tokens(const std::optional<std::string>& user) const;
  [[nodiscard]] std::optional<WebToken> token(const std::string& user, const Digest& digest) const;
  /// The number under which another scheduler's job was taken over.
  [[nodiscard]] std::optional<JobNumber> imported(JobNumber origin) const;
  /// Visits the notices from that number on, until `visit` returns false.
  void for_each_notice(uint64_t from, const std::function<bool(Notice)>& visit) const;
  /// The first `most` of the job's events that are still in the history.
  [[nodiscard]] std::vector<Event> events_of(const JobId& job, size_t most) const;
  void for_each_live_job(const JobVisitor& visit) const;
  /// Visits those of these jobs that are live. It is quickest if they are in ascending order.
  void for_each_live_job(const std::vector<JobNumber>& jobs, const JobVisitor& visit) const;
  /// The live jobs that are in one of these states, or have a member that is. In a store that is
  /// not migrated, these are all live jobs.
  [[nodiscard]] std::vector<JobNumber> jobs_in(StateSet states) const;
  /// At most `most` live jobs, whose numbers are evenly spread over those of all.
  [[nodiscard]] std::vector<JobNumber> spread_of_live_jobs(size_t most) const;
  /// Visits the job if it is on a node or, for an array, each member that is.
  void for_each_attempt(JobNumber job, const JobStatus& status,
                        const std::function<void(const JobId&, const JobStatus&)>& visit) const;
  /// Visits the job, or each of its members, if it is queued and has been launched ahead.
  void for_each_launched_ahead(
      JobNumber job, const JobStatus& status,
      const std::function<void(const JobId&, const JobStatus&)>& visit) const;
  /// Visits every job and member that is on a node.
  void for_each_running(const std::function<void(const JobId&, const JobStatus&)>& visit) const;

  [[nodiscard]] const View& view() const { return view_; }

 private:
  template <class T>
  std::optional<T> read(const keys::Key& key) const;
  template <class T>
  std::vector<T> read_all(const keys::Key& prefix) const;

  View view_;
};

}  // namespace drover
