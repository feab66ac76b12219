#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/protocol/messages/messages.hpp"
#include "core/protocol/notice.hpp"
#include "storage/batch_builder.hpp"

namespace drover {

/// Makes a campaign send mail as a whole: at its first start, at its first failure, and when its
/// last live job has ended.
class CampaignMail {
 public:
  /// Recovery gives it the stored records, and then counts each live job.
  void restore(const CampaignRecord& record);
  void count(const JobDefinition& job);

  void on_arrival(const JobDefinition& job, BatchBuilder& builder);
  /// Takes the mail off a commit if the campaign has sent its like already. Returns the notice of
  /// the campaign's end, if that has come and is to be mailed.
  std::optional<Notice> on_commit(Commit& commit, Time now, BatchBuilder& builder);

 private:
  struct Campaign {
    CampaignRecord record;
    size_t live_jobs = 0;
  };

  Campaign& find(const std::string& user, const std::string& name);
  static void add_wishes(Campaign& campaign, const Mail& mail, BatchBuilder& builder);

  std::map<std::pair<std::string, std::string>, Campaign> campaigns_;
};

}  // namespace drover
