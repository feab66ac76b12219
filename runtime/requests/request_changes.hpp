#pragma once

#include <optional>
#include <set>
#include <vector>

#include "actors/queue/feasibility.hpp"
#include "core/protocol/requests/campaign_requests.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Works out what each retried job asks for, and refuses what its queue would refuse.
class RequestChanger {
 public:
  RequestChanger(const std::vector<RequestChange>& changes, const Policy& policy,
                 const Reader& reader)
      : changes_(&changes), policy_(&policy), reader_(&reader) {}

  static Result<> check(const std::vector<RequestChange>& changes);

  /// `own` is what the job or member has asked for so far, in place of its definition.
  Result<OwnRequest> change(const JobDefinition& job, OwnRequest own);

 private:
  Result<> check_admission(const JobDefinition& job, const OwnRequest& own);

  const std::vector<RequestChange>* changes_;
  const Policy* policy_;
  const Reader* reader_;
  std::optional<Feasibility> feasibility_;
  std::set<std::pair<JobNumber, OwnRequest>> admitted_;
};

}  // namespace drover
