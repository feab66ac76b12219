#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"

// What the server hands to drover-scribe, which writes accounting logs and sends mail.

namespace drover {

/// Says that the last live job of a campaign has ended.
struct CampaignEnd {
  std::vector<std::string> to;  ///< If this is empty, mail goes to the owner.
  StateCounts jobs;             ///< They are counted when the mail is sent.
  DROVER_FIELDS(to, jobs)
};

/// A change in a job's state. It stays in the store until drover-scribe has dealt with it.
struct Notice {
  uint64_t number = 0;
  JobId job;
  Time time;
  /// The earlier state. If it is absent, the job has just entered `queue`.
  std::optional<State> was;
  /// The new status. It has the times of the attempt, even if the job was queued again.
  JobStatus status;
  std::string queue;
  bool is_mailed = false;
  std::optional<CampaignEnd> campaign_end;  ///< If this is set, the mail is about that.
  DROVER_FIELDS(number, job, time, was, status, queue, is_mailed, campaign_end)
};

/// Whether the job's owner has asked for mail about this change.
bool calls_for_mail(const JobDefinition& job, const JobStatus& before, const JobStatus& after);

struct MailSettings {
  std::optional<std::string> program;  ///< If this is absent, no mail is sent.
  std::string from;                    ///< If this is empty, the mail program decides.
  std::string domain;                  ///< It is added to addresses that have no domain.
  DROVER_FIELDS(program, from, domain)
};

/// The input for one run of drover-scribe.
struct NoticeBatch {
  struct Item {
    Notice notice;
    JobDefinition job;
    DROVER_FIELDS(notice, job)
  };

  ClusterId cluster;
  std::string server;
  std::string state_file;
  std::optional<std::string> accounting_folder;
  MailSettings mail;
  std::vector<Item> items;
  DROVER_FIELDS(cluster, server, state_file, accounting_folder, mail, items)
};

/// What one run of drover-scribe has added to the accounting logs. It prints this, and standbys add
/// the same to theirs.
struct AccountingLines {
  struct Piece {
    std::string day;  ///< The log's name.
    uint64_t offset = 0;
    std::string text;
    DROVER_FIELDS(day, offset, text)
  };

  std::string folder;  ///< The `accounting` setting, which may be relative to a host's folder.
  std::vector<Piece> pieces;
  DROVER_FIELDS(folder, pieces)
};

}  // namespace drover
