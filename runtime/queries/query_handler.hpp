#pragma once

#include "config/server/config.hpp"
#include "core/protocol/messages.hpp"
#include "runtime/queries/running_usage.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Answers one caller's questions from one snapshot, with no more than that caller may see.
class QueryHandler {
 public:
  QueryHandler(const Reader& reader, const ServerConfig& config, const RunningUsage& usage,
               const Caller& caller)
      : reader_(&reader), config_(&config), usage_(&usage), caller_(&caller) {}

  [[nodiscard]] Result<JobPage> answer(ListJobs query) const;
  [[nodiscard]] Result<MemberPage> answer(const ListMembers& query) const;
  [[nodiscard]] Result<Explanation> answer(const Explain& query) const;
  [[nodiscard]] Result<Events> answer(const ListEvents& query) const;
  [[nodiscard]] Result<Attachment> answer(const ReadAttachment& query) const;
  [[nodiscard]] Result<BackfillWindows> answer(const ListBackfillWindows& query) const;
  [[nodiscard]] Result<FairshareTree> answer(const ListShares& query) const;
  [[nodiscard]] Result<Ranking> answer(const ListRanking& query) const;
  [[nodiscard]] Result<Reservations> answer(const ListReservations& query) const;
  [[nodiscard]] Result<Configuration> answer(const ListSettings& query) const;
  [[nodiscard]] Result<EventPage> answer(const ReadEvents& query) const;
  [[nodiscard]] Result<AuditPage> answer(const ReadAuditLog& query) const;
  [[nodiscard]] Result<MetricsHistory> answer(ReadMetrics query) const;
  [[nodiscard]] Result<Plan> answer(const DescribePlan& query) const;
  [[nodiscard]] Result<WebTokens> answer(const ListTokens& query) const;
  [[nodiscard]] Result<CallerView> answer(const DescribeCaller& query) const;
  [[nodiscard]] Result<UsageSums> answer(SumUsage query) const;
  /// Without what only the running server knows.
  [[nodiscard]] ClusterView cluster() const;

 private:
  [[nodiscard]] bool sees_all() const;
  [[nodiscard]] Result<> check_sees(const JobId& job) const;
  [[nodiscard]] Policy policy() const;

  const Reader* reader_;
  const ServerConfig* config_;
  const RunningUsage* usage_;
  const Caller* caller_;
};

}  // namespace drover
