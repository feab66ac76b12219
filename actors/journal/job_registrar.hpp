#pragma once

#include "actors/journal/campaign_mail.hpp"
#include "actors/journal/journal.hpp"
#include "actors/journal/notice_rules.hpp"
#include "actors/journal/quotas.hpp"

namespace drover {

/// Turns one submission that has passed its queues into numbered jobs in the journal's open batch.
/// The jobs, their scripts and the receipt go into the same batch, so all are stored or none.
class JobRegistrar {
 public:
  JobRegistrar(Journal& journal, Quotas& quotas, CampaignMail& campaigns, const Policy& policy,
               Time now)
      : journal_(&journal),
        quotas_(&quotas),
        campaigns_(&campaigns),
        policy_(&policy),
        notices_(policy),
        now_(now) {}

  void accept(Submission submission, Outbox& out);

 private:
  void accept_new(Submission submission, Outbox& out);
  /// Takes over a job from another scheduler. It keeps its number if that is free, and no quota
  /// refuses it.
  void accept_imported(Submission submission, Outbox& out);
  void add(JobDefinition job);

  Journal* journal_;
  Quotas* quotas_;
  CampaignMail* campaigns_;
  const Policy* policy_;
  NoticeRules notices_;
  Time now_;
};

}  // namespace drover
