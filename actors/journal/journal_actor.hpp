#pragma once

#include <deque>
#include <utility>

#include "actors/journal/bank.hpp"
#include "actors/journal/campaign_mail.hpp"
#include "actors/journal/journal.hpp"
#include "actors/journal/open_retry.hpp"
#include "actors/journal/quotas.hpp"

namespace drover {

/// The state of the journal's actor. It hands each message to the Journal, and to the classes whose
/// decisions must be made in the order of the commits: JobRegistrar, Quotas, Bank, NoticeRules,
/// CampaignMail and OpenRetry.
///
/// The first message of a batch makes the actor send itself a Flush, which arrives behind all that
/// is already in its mailbox. So a batch is whatever came during the previous sync, and no timer is
/// needed.
class JournalActor {
 public:
  JournalActor(Store& store, BatchBuilder builder, Quotas quotas, Retention retention,
               Policy policy, CampaignMail campaigns = {}, Journal::Writers writers = {})
      : journal_(store, std::move(builder), std::move(retention), writers),
        bank_(journal_.reader().budgets()),
        campaigns_(std::move(campaigns)),
        quotas_(std::move(quotas)),
        policy_(std::move(policy)) {}

  void handle(JournalMessage message, Time now, Outbox& out);

 private:
  void dispatch(JournalMessage message, Time now, Outbox& out);
  void add(Commit commit, Time now);
  void change_budget(const BudgetCommand& command, Time now, Outbox& out);

  Journal journal_;
  Bank bank_;
  CampaignMail campaigns_;
  Quotas quotas_;
  Policy policy_;
  std::optional<OpenRetry> retry_;
  /// The messages that would close the batch while a retry keeps it open.
  std::deque<JournalMessage> held_back_;
  bool is_flush_coming_ = false;
};

}  // namespace drover
