#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/chronicle.hpp"
#include "core/messages.hpp"
#include "core/wire_bulk.hpp"

namespace drover {

inline constexpr uint32_t kStoreFormat = 1;

struct StoreMeta {
  uint32_t format = kStoreFormat;
  ClusterId cluster;
  Epoch epoch{};
  JobNumber last_job{};
  uint64_t last_event = 0;
  uint64_t last_notice = 0;
  uint64_t last_deed = 0;
  Activity activity;
  Epoch restored_in{};
  DROVER_FIELDS(format, cluster, epoch, last_job, last_event, last_notice, last_deed, activity,
                restored_in)
};

struct QueueCensus {
  std::string queue;
  Census jobs;
  DROVER_FIELDS(queue, jobs)
};

inline constexpr const char* kRepairAdvice =
    "; 'drover check' says what 'drover repair' would save";

/// The disk failed a read, or returned something that was never written. Nothing that was being
/// done can go on, so this one failure is thrown.
class StoreDamaged : public std::runtime_error {
 public:
  explicit StoreDamaged(const std::string& what)
      : std::runtime_error("the store cannot be read: " + what + kRepairAdvice) {}
};

/// A stored value: one byte with the format's version, then the msgpack form.
template <class T>
std::string to_record(const T& value) {
  return static_cast<char>(kStoreFormat) + encode(value);
}

inline std::string_view payload_of(std::string_view record) {
  if (!record.starts_with(static_cast<char>(kStoreFormat))) {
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

/// Reuses the memory that `value` has.
template <class T>
void from_payload(std::string_view payload, T& value) {
  if (const Result<> decoded = decode_into(payload, value); !decoded) {
    throw StoreDamaged(decoded.error().message);
  }
}

}  // namespace drover
