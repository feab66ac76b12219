#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/status/job_status.hpp"

// What the server hands to drover-scribe, which writes accounting logs and sends mail.

namespace drover {

/// A change in a job, kept in the store until the scribe has dealt with it.
struct Notice {
  uint64_t number = 0;
  JobId job;
  Time time;
  std::optional<State> was;  ///< Absent: the job has just entered `queue`.
  JobStatus status;          ///< With the times of the attempt, even if the job was queued again.
  std::string queue;
  bool is_mailed = false;
  DROVER_FIELDS(number, job, time, was, status, queue, is_mailed)
};

/// Whether the job's owner has asked to hear of this change.
bool calls_for_mail(const JobDefinition& job, const JobStatus& before, const JobStatus& after);

struct MailSettings {
  std::optional<std::string> program;  ///< Absent: no mail is sent.
  std::string from;                    ///< Empty: the program decides.
  std::string domain;                  ///< For addresses that have none.
  DROVER_FIELDS(program, from, domain)
};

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

}  // namespace drover
