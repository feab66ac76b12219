#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/protocol/messages/messages.hpp"

// The layout of the store's keys. docs/contributing/storage.md describes each table.
namespace drover::keys {

enum class Table : char {
  meta = 'M',
  definitions = 'D',
  live_jobs = 'L',
  ended_jobs = 'H',
  live_members = 'l',
  ended_members = 'h',
  by_user = 'U',
  by_state = 'i',
  by_name = 'n',
  by_end = 'X',
  attachments = 'A',
  receipts = 'R',
  receipts_by_age = 'T',
  events = 'E',
  events_by_job = 'e',
  nodes = 'N',
  queue_counts = 'C',
  usage = 'F',
  run_times = 'P',
  bookings = 'B',
  overrides = 'O',
  notices = 'W',
  imports = 'I',
  imported_until = 'G',
  audit_entries = 'J',
  metrics_samples = 'V',
  tokens = 'K',
  earlier_attempts = 'a',
  earlier_definitions = 'd',
  member_numbers = 'm',
  daily_usage = 'Y',
  users = 'u',
  known_accounts = 'k',
  steps = 's',
  rows = 'r',
  by_campaign = 'c',
  campaigns = 'g',
  skipped = 'p',
  attachments_by_age = 't',
  attachment_ages = 'x',
  copy = 'Z',
  files = 'f',
  budgets = 'q',
  ledger = 'b',
  ledger_by_job = 'j',
  // Only format 1 has these, and its migration erases them.
  old_by_queue = 'Q',
  old_by_state = 'S',
};

/// Builds a key whose bytes sort in the same order as its parts.
class Key {
 public:
  explicit Key(Table table) : bytes_(1, static_cast<char>(table)) {}

  Key& add(uint64_t number);
  Key& add(JobNumber job) { return add(value_of(job)); }
  Key& add(Time time);
  /// A NUL ends the name, since names contain none.
  Key& add(std::string_view name);
  /// Adds only the start of a name, for a prefix.
  Key& add_unended(std::string_view start);
  template <class Tag>
  Key& add(const Id128<Tag>& id) {
    return add(id.high).add(id.low);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// The number that ends a key.
uint64_t last_number(std::string_view key);
/// The job whose number follows the key's table. In a table of members it has the index too.
JobId job_of(std::string_view key);
/// The time that follows a key's table.
Time leading_time(std::string_view key);
std::string_view leading_name(std::string_view key);

Key meta();
Key definition(JobNumber job);
Key status(const JobId& job, bool ended);
Key members(JobNumber array, bool ended);
/// The prefix of a job's earlier attempts. An attempt's number follows it.
Key earlier_attempts(const JobId& job);
/// A step's start and its end have a key each, and that of the end is the later one.
Key step(const AttemptId& attempt, const StepRecord& step);
/// The member and the attempt in a key of a step or of an earlier attempt. A plain job has index 0.
AttemptId attempt_of(std::string_view key);
Key attachment(std::string_view owner, const Digest& digest);
/// Has the time from which the attachment with this key is needed only for the history.
Key age_of_attachment(std::string_view key);
Key rows(JobNumber sweep, uint32_t page);
Key receipt(std::string_view user, const RequestKey& key);
Key token(std::string_view user, const Digest& digest);

// These are the prefixes of index entries. A job's number follows each of them.
Key of_user(std::string_view user, bool ended);
/// An array has an entry for each state that any of its members is in.
Key in_state(State state, std::string_view queue);
Key named(std::string_view name);
Key in_campaign(std::string_view campaign);
/// The jobs that were skipped, in whole or in part, when this one had ended.
Key skipped_after(JobNumber parent);
Key ended_at(Time time);
/// The prefix of the entries for the events of a job or of one member. An event's number follows
/// it.
Key events_of(const JobId& job);

}  // namespace drover::keys
