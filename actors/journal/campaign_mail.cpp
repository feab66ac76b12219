#include "actors/journal/campaign_mail.hpp"

#include <utility>

namespace drover {

CampaignMail::Campaign& CampaignMail::find(const std::string& user, const std::string& name) {
  return campaigns_.try_emplace({user, name}, Campaign{{user, name}}).first->second;
}

void CampaignMail::restore(const CampaignRecord& record) {
  find(record.user, record.name).record = record;
}

void CampaignMail::count(const JobDefinition& job) {
  if (!job.spec.campaign.empty()) {
    ++find(job.owner, job.spec.campaign).live_jobs;
  }
}

void CampaignMail::add_wishes(Campaign& campaign, const Mail& mail, BatchBuilder& builder) {
  Mail& all = campaign.record.mail;
  const Mail before = all;
  all = {all.on_start || mail.on_start,     all.on_end || mail.on_end,
         all.on_failure || mail.on_failure, all.on_abort || mail.on_abort,
         all.on_requeue || mail.on_requeue, mail.to.empty() ? all.to : mail.to};
  if (all != before) {
    builder.add(campaign.record);
  }
}

void CampaignMail::on_arrival(const JobDefinition& job, BatchBuilder& builder) {
  if (!job.spec.campaign.empty()) {
    count(job);
    add_wishes(find(job.owner, job.spec.campaign), job.spec.mail, builder);
  }
}

std::optional<Notice> CampaignMail::on_commit(Commit& commit, Time now, BatchBuilder& builder) {
  if (commit.campaign.empty() ||
      !(commit.is_mailed || commit.reopened || commit.redefined || commit.released)) {
    return std::nullopt;
  }
  Campaign& campaign = find(commit.who.user, commit.campaign);
  CampaignRecord& record = campaign.record;
  const auto& [job, was, status] = commit.changes.back();
  if (commit.reopened) {
    ++campaign.live_jobs;
    record.has_told_of_trouble = false;
    add_wishes(campaign, commit.reopened->mail, builder);
  }
  if (commit.redefined) {
    add_wishes(campaign, commit.redefined->job.spec.mail, builder);
  }
  const bool is_last = commit.released && --campaign.live_jobs == 0;
  const bool mails_end = is_last && record.mail.on_end;
  // A hold for failures stops the campaign, so its owner must always hear of that.
  const bool is_held_for_failures =
      status.array && status.array->is_held_for_failures && !commit.released;
  if (commit.is_mailed && !is_held_for_failures) {
    const bool is_start = is_on_node(status.state);
    const bool is_wanted =
        is_start || !commit.released ||
        (status.state != State::succeeded && (record.mail.on_failure || record.mail.on_abort));
    commit.is_mailed =
        is_wanted && !mails_end &&
        !std::exchange(is_start ? record.has_told_of_start : record.has_told_of_trouble, true);
    if (commit.is_mailed) {
      builder.add(record);
    }
  }
  if (!is_last) {
    return std::nullopt;
  }
  const CampaignEnd end{record.mail.to};
  if (std::exchange(record.mail, {}) != Mail{}) {
    builder.add(record);
  }
  campaigns_.erase({commit.who.user, commit.campaign});
  // The notice says of no change in the job, so it adds nothing to the accounting log.
  return mails_end
             ? std::optional(Notice{0, job, now, status.state, status, commit.who.queue, true, end})
             : std::nullopt;
}

}  // namespace drover
