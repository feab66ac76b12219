#pragma once

#include <optional>
#include <set>
#include <vector>

#include "actors/queue/feasibility.hpp"
#include "config/server/config.hpp"
#include "core/protocol/requests/campaign_requests.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Works out what each retried job asks for, and refuses what its queue would refuse.
class RequestChanger {
 public:
  RequestChanger(const std::vector<RequestChange>& changes, const Caller& caller,
                 const ServerConfig& config, const Reader& reader, Time now)
      : changes_(&changes),
        caller_(&caller),
        config_(&config),
        policy_(&config.policy),
        reader_(&reader),
        now_(now) {}

  static Result<> check(const std::vector<RequestChange>& changes);

  /// `own` is what the job or member has asked for so far, in place of its definition.
  Result<OwnRequest> change(const JobDefinition& job, OwnRequest own);

 private:
  Result<> check_admission(const JobDefinition& job, const OwnRequest& own);

  const std::vector<RequestChange>* changes_;
  const Caller* caller_;
  const ServerConfig* config_;
  const Policy* policy_;
  const Reader* reader_;
  Time now_;
  std::optional<Feasibility> feasibility_;
  std::set<std::pair<JobNumber, OwnRequest>> admitted_;
};

}  // namespace drover
