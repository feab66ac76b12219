#include "storage/keys.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>

namespace drover::keys {
namespace {

constexpr size_t kNumberBytes = sizeof(uint64_t);

uint64_t number_at(std::string_view key, size_t offset) {
  uint64_t number = 0;
  for (const unsigned char byte : key.substr(offset, kNumberBytes)) {
    number = (number << 8U) | byte;
  }
  return number;
}

}  // namespace

Key& Key::add(uint64_t number) {
  const auto digits = std::bit_cast<std::array<char, kNumberBytes>>(htobe64(number));
  bytes_.append(digits.data(), digits.size());
  return *this;
}

Key& Key::add(Time time) {
  return add(static_cast<uint64_t>(std::max(time, Time{}).time_since_epoch().count()));
}

Key& Key::add(std::string_view name) {
  bytes_.append(name).push_back('\0');
  return *this;
}

Key& Key::add_unended(std::string_view start) {
  bytes_.append(start);
  return *this;
}

uint64_t last_number(std::string_view key) { return number_at(key, key.size() - kNumberBytes); }

JobId job_of(std::string_view key) {
  const auto table = static_cast<Table>(key.front());
  const bool is_member = table == Table::live_members || table == Table::ended_members;
  return {JobNumber{number_at(key, 1)},
          is_member ? std::optional(static_cast<MemberIndex>(last_number(key))) : std::nullopt};
}

Time leading_time(std::string_view key) { return Time(Duration(number_at(key, 1))); }

std::string_view leading_name(std::string_view key) { return key.substr(1, key.find('\0', 1) - 1); }

Key meta() { return Key(Table::meta); }

Key definition(JobNumber job) { return Key(Table::definitions).add(job); }

Key status(const JobId& job, bool ended) {
  if (job.index) {
    return members(job.number, ended).add(*job.index);
  }
  return Key(ended ? Table::ended_jobs : Table::live_jobs).add(job.number);
}

Key members(JobNumber array, bool ended) {
  return Key(ended ? Table::ended_members : Table::live_members).add(array);
}

Key earlier_attempts(const JobId& job) {
  return Key(Table::earlier_attempts).add(job.number).add(uint64_t{job.index.value_or(0)});
}

Key step(const AttemptId& attempt, const StepRecord& step) {
  return Key(Table::steps)
      .add(attempt.job.number)
      .add(uint64_t{attempt.job.index.value_or(0)})
      .add(uint64_t{attempt.number})
      .add((uint64_t{step.number} * 2) + (step.ended ? 1 : 0));
}

AttemptId attempt_of(std::string_view key) {
  return {
      {JobNumber{number_at(key, 1)}, static_cast<MemberIndex>(number_at(key, 1 + kNumberBytes))},
      static_cast<uint32_t>(number_at(key, 1 + (2 * kNumberBytes)))};
}

Key attachment(std::string_view owner, const Digest& digest) {
  return Key(Table::attachments).add(owner).add(digest);
}

Key age_of_attachment(std::string_view key) {
  return Key(Table::attachment_ages).add_unended(key.substr(1));
}

Key rows(JobNumber sweep, uint32_t page) { return Key(Table::rows).add(sweep).add(uint64_t{page}); }

Key receipt(std::string_view user, const RequestKey& key) {
  return Key(Table::receipts).add(user).add(key);
}

Key token(std::string_view user, const Digest& digest) {
  return Key(Table::tokens).add(user).add(digest);
}

Key of_user(std::string_view user, bool ended) {
  return Key(Table::by_user).add(user).add(ended ? "H" : "L");
}

Key in_state(State state, std::string_view queue) {
  return Key(Table::by_state).add(to_string(state)).add(queue);
}

Key named(std::string_view name) { return Key(Table::by_name).add(name); }

Key in_campaign(std::string_view campaign) { return Key(Table::by_campaign).add(campaign); }

Key skipped_after(JobNumber parent) { return Key(Table::skipped).add(parent); }

Key ended_at(Time time) { return Key(Table::by_end).add(time); }

Key events_of(const JobId& job) {
  return Key(Table::events_by_job).add(job.number).add(job.index ? uint64_t{*job.index} + 1 : 0);
}

}  // namespace drover::keys
