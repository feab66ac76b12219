// The table of all requests that a client can send. The server takes from it who may send each one
// and where it is served. CONTRIBUTING.md has the steps for adding a request.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "core/protocol/codec/wire.hpp"
#include "core/protocol/requests/access_requests.hpp"
#include "core/protocol/requests/campaign_requests.hpp"
#include "core/protocol/requests/cluster_requests.hpp"
#include "core/protocol/requests/helper_requests.hpp"
#include "core/protocol/requests/job_requests.hpp"
#include "core/protocol/requests/monitoring_requests.hpp"
#include "core/protocol/requests/request_rules.hpp"
#include "core/protocol/requests/site_requests.hpp"
#include "core/protocol/requests/step_requests.hpp"

namespace drover {

/// The response of a request that has nothing to return.
struct Done {
  std::string note;  ///< Anything else that the caller should know.
  DROVER_FIELDS(note)
};

/// Any request may be answered by an Error in place of its own response. An alternative is sent as
/// its position, so new ones go at the end.
using Response =
    std::variant<Error, Done, Submitted, JobPage, MemberPage, ClusterView, Explanation, KeyList,
                 Relayed, Reservations, FairshareTree, BackfillWindows, Reloaded, Configuration,
                 Ranking, Events, Attachment, PastJobsImported, EventPage, AuditPage,
                 MetricsHistory, Plan, WebTokens, CallerView, UsageSums, SubmissionChecked,
                 ExpectedStart, WaitReasons, StepPage, Refusals, Retried, JobSummary, Budgets,
                 LedgerPage, HookTrial, BlockedJobs, UseHistory>;

namespace request_table {

template <class Kind, class Answer, RequestEffect Effect, RequestLane Lane, Senders Allowed>
struct Row {
  static constexpr RequestRules kRules{Effect, Lane, Allowed};
  /// Only its type is used, to find the row of a request.
  static Row row_of(const Kind& request);

  using Request = Kind;
  using Response = Answer;
};

template <class... Rows>
struct Table : Rows... {
  using Rows::row_of...;
  using Variant = std::variant<typename Rows::Request...>;
  static constexpr std::array<RequestRules, sizeof...(Rows)> kAllRules = {Rows::kRules...};
};

using enum RequestEffect;
using enum RequestLane;
using namespace senders;

// A request is sent as the position of its row, so new rows go at the end. A sender that a row does
// not name is refused. Whether the user must be an operator or a manager often depends on what the
// request contains, so its handler checks that.
// clang-format off
using Requests = Table<
  //  Request              Response          Effect      Lane         Who may send it
  Row<Submit,              Submitted,        changes,    change,      kChangers>,
  Row<Control,             Done,             changes,    change,      kChangers>,
  Row<ListJobs,            JobPage,          reads,      listing,     kReaders | kFileHelper>,
  Row<ListMembers,         MemberPage,       reads,      listing,     kReaders>,
  Row<DescribeCluster,     ClusterView,      reads,      lookup,      kReaders>,
  Row<Explain,             Explanation,      reads,      forecast,    kReaders>,
  Row<Await,               Done,             waits,      lookup,      kAnyKey>,
  Row<ManageNode,          Done,             changes,    change,      kChangers>,
  Row<ManageKeys,          KeyList,          changes,    gateway,     kAnyHost>,
  Row<Ask,                 Relayed,          waits,      gateway,     kAnyKey | kToken>,
  Row<Listen,              Relayed,          waits,      gateway,     kAnyKey>,
  Row<Respond,             Done,             reads,      gateway,     kAnyKey>,
  Row<Reserve,             Reservations,     changes,    change,      kChangers>,
  Row<ListReservations,    Reservations,     reads,      forecast,    kReaders>,
  Row<ListShares,          FairshareTree,    reads,      forecast,    kReaders>,
  Row<ListBackfillWindows, BackfillWindows,  reads,      forecast,    kReaders>,
  Row<Reload,              Reloaded,         configures, change,      kChangers>,
  Row<Alteration,          Done,             changes,    change,      kChangers>,
  Row<Swap,                Done,             changes,    change,      kChangers>,
  Row<Configure,           Reloaded,         configures, change,      kChangers>,
  Row<ListSettings,        Configuration,    reads,      lookup,      kReaders>,
  Row<ListRanking,         Ranking,          reads,      forecast,    kReaders>,
  Row<ListEvents,          Events,           reads,      forecast,    kReaders>,
  Row<ReadAttachment,      Attachment,       reads,      lookup,      kUserHosts | kUnreviewed | kToken>,
  Row<ImportPastJobs,      PastJobsImported, changes,    change,      kUserHosts | kNodeWithJob>,
  Row<ReadEvents,          EventPage,        reads,      listing,     kReaders>,
  Row<ReadAuditLog,        AuditPage,        reads,      listing,     kReaders>,
  Row<ReadMetrics,         MetricsHistory,   reads,      lookup,      kReaders>,
  Row<DescribePlan,        Plan,             reads,      forecast,    kReaders>,
  Row<TakeSnapshot,        Done,             changes,    bulk_change, kUserHosts | kNodeWithJob>,
  Row<IssueToken,          WebTokens,        changes,    change,      kUserHosts | kToken | kLink>,
  Row<RevokeTokens,        WebTokens,        changes,    change,      kChangers>,
  Row<ListTokens,          WebTokens,        reads,      lookup,      kReaders>,
  Row<DescribeCaller,      CallerView,       reads,      lookup,      kReaders>,
  Row<ManageUser,          Done,             changes,    change,      kChangers>,
  Row<SumUsage,            UsageSums,        reads,      forecast,    kReaders>,
  Row<ReportDelivery,      Done,             changes,    change,      kChangers | kFileHelper>,
  Row<CheckSubmission,     SubmissionChecked, changes,   change,      kChangers>,
  Row<ForecastJob,         ExpectedStart,    reads,      forecast,    kReaders>,
  Row<ListWaitReasons,     WaitReasons,      reads,      listing,     kReaders>,
  Row<ListSteps,           StepPage,         reads,      listing,     kReaders>,
  Row<ControlJobs,         Refusals,         changes,    change,      kChangers>,
  Row<Retry,               Retried,          changes,    bulk_change, kChangers>,
  Row<Summarise,           JobSummary,       reads,      forecast,    kReaders>,
  Row<SwitchLeader,        Done,             changes,    change,      kUserHosts>,
  Row<MakeDeposit,         LedgerPage,       changes,    change,      kChangers>,
  Row<Withdraw,            LedgerPage,       changes,    change,      kChangers>,
  Row<Refund,              LedgerPage,       changes,    change,      kChangers>,
  Row<ListBudgets,         Budgets,          reads,      forecast,    kReaders>,
  Row<ReadLedger,          LedgerPage,       reads,      listing,     kReaders>,
  Row<TryHook,             HookTrial,        reads,      forecast,    kUserHosts>,
  Row<ListBlocked,         BlockedJobs,      reads,      forecast,    kReaders>,
  Row<ReadUse,             UseHistory,       reads,      lookup,      kReaders>>;
// clang-format on

}  // namespace request_table

using Request = request_table::Requests::Variant;

template <class Kind>
using RowOf = decltype(request_table::Requests::row_of(std::declval<const Kind&>()));
template <class Kind>
using ResponseTo = RowOf<Kind>::Response;

inline const RequestRules& rules_of(const Request& request) {
  return request_table::Requests::kAllRules.at(request.index());
}

/// Looks up an encoded request by its first bytes. Returns nothing if it is of no known kind.
inline std::optional<RequestRules> rules_of(const Packed<Request>& request) {
  const auto& all = request_table::Requests::kAllRules;
  const std::optional<size_t> kind = peek_alternative(request.bytes);
  return kind && *kind < all.size() ? std::optional(all.at(*kind)) : std::nullopt;
}

/// Whether an encoded request is of this kind, without decoding it.
template <class Kind>
bool is_a(const Packed<Request>& request) {
  return peek_alternative(request.bytes) == Request(Kind{}).index();
}

}  // namespace drover
