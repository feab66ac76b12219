#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/model/history/accounting.hpp"
#include "core/model/history/metrics.hpp"
#include "core/model/job/mail.hpp"
#include "core/model/policy/reservation.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

inline constexpr uint32_t kStoreFormat = 2;
/// The first byte of each record. It rises only when records can no longer be read as they were.
inline constexpr char kRecordVersion = 1;

/// The store's identity and counters. It is written with every batch.
struct StoreMeta {
  uint32_t format = kStoreFormat;
  ClusterId cluster;
  Epoch epoch{};
  JobNumber last_job{};
  uint64_t last_event = 0;
  uint64_t last_notice = 0;
  uint64_t last_audit_entry = 0;
  ActivityTotals activity;
  Epoch restored_in{};
  /// While a migration is under way, this is the last key that it has dealt with.
  std::string migrated_to;
  Time expired_until;   ///< The latest end among the jobs that have left the history.
  Time imported_until;  ///< The latest end among the imported jobs that are in the daily sums.
  DROVER_FIELDS(format, cluster, epoch, last_job, last_event, last_notice, last_audit_entry,
                activity, restored_in, migrated_to, expired_until, imported_until)
};

/// What the jobs with one set of credentials used on one day, in the server's time zone.
struct DailyUsage {
  Window day;
  bool is_imported = false;
  Credentials who;
  UsageTotals totals;
  Time last_end;  ///< The latest end among the jobs that count in the totals.
  DROVER_FIELDS(day, is_imported, who, totals, last_end)
};

struct QueueCounts {
  std::string queue;
  StateCounts jobs;
  DROVER_FIELDS(queue, jobs)
};

/// A campaign that has live jobs, some of which have asked for mail.
struct CampaignRecord {
  std::string user;
  std::string name;
  Mail mail;
  bool has_told_of_start = false;
  bool has_told_of_trouble = false;
  DROVER_FIELDS(user, name, mail, has_told_of_start, has_told_of_trouble)
};

inline constexpr const char* kRepairAdvice =
    "; 'drover check' says what 'drover repair' would save";

/// The disk failed a read, or returned something that was never written. No caller can go on after
/// that, so this failure alone is thrown instead of returned.
class StoreDamaged : public std::runtime_error {
 public:
  explicit StoreDamaged(const std::string& what)
      : std::runtime_error("the store cannot be read: " + what + kRepairAdvice) {}
};

/// Encodes a value for the store: one byte with the record's version, and then its msgpack form.
template <class T>
std::string to_record(const T& value) {
  return kRecordVersion + encode(value);
}

inline std::string_view payload_of(std::string_view record) {
  if (!record.starts_with(kRecordVersion)) {
    throw StoreDamaged("a record has an unknown version");
  }
  return record.substr(1);
}

template <class T>
T from_record(std::string_view record) {
  Result<T> value = decode<T>(payload_of(record));
  if (!value) {
    throw StoreDamaged(value.error().message);
  }
  return std::move(*value);
}

/// Decodes into `value`, reusing the memory that it has.
template <class T>
void from_payload(std::string_view payload, T& value) {
  if (const Result<> decoded = decode_into(payload, value); !decoded) {
    throw StoreDamaged(decoded.error().message);
  }
}

}  // namespace drover
