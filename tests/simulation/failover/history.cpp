#include "tests/simulation/failover/history.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "tests/simulation/ensure.hpp"

namespace drover::test::failover {

std::string Change::to_bytes(size_t size) const {
  std::string bytes(std::max(size, sizeof(Change)), static_cast<char>(value));
  std::memcpy(bytes.data(), this, sizeof(Change));
  return bytes;
}

Change Change::from_bytes(const std::string& bytes) {
  Change change;
  std::memcpy(&change, bytes.data(), sizeof change);
  ensure(
      bytes.find_first_not_of(static_cast<char>(change.value), sizeof change) == std::string::npos,
      "a commit was put together from the pieces of two");
  return change;
}

std::optional<uint32_t> Disk::job_of(uint32_t key) const {
  uint32_t job = 0;
  for (const Change& change : changes) {
    job += change.kind == Change::Kind::submit ? 1 : 0;
    if (change.kind == Change::Kind::submit && change.value == key) {
      return job;
    }
  }
  return std::nullopt;
}

uint32_t Disk::assigned_node() const {
  const auto latest_first = changes | std::views::reverse;
  const auto last = std::ranges::find(latest_first, Change::Kind::assign, &Change::kind);
  return last == latest_first.end() ? 0 : last->value;
}

void History::on_written(const Disk& disk) {
  uint64_t digest = 0;
  for (const Change& change : disk.changes) {
    digest = (digest * 1'000'003) + (uint64_t{change.term} << 32U) +
             (uint64_t{change.value} << 2U) + value_of(change.kind) + 1;
  }
  ensure(digests_.emplace(disk.copy.value().position, digest).first->second == digest,
         "two stores differ at one position");
}

void History::on_elected(replication::Term term, const Disk& disk) {
  ensure(terms_.insert(term).second, "term {} has had two leaders", value_of(term));
  // A server that was stopped on the way may find out only now that it has won an earlier term.
  if (term > latest_term_) {
    latest_term_ = term;
    ensure(std::ranges::mismatch(seen_, disk.changes).in1 == seen_.end(),
           "the leader of term {} lacks a change that was confirmed", value_of(term));
  }
}

void History::on_confirmed(replication::Term term, replication::Term latest_then) {
  ensure(term >= latest_then, "the leader of term {} acted after it was deposed", value_of(term));
}

void History::on_read(const Disk& disk) {
  const auto [old, fresh] = std::ranges::mismatch(seen_, disk.changes);
  ensure(old == seen_.end() || fresh == disk.changes.end(),
         "a change that was seen has been undone");
  seen_.insert(seen_.end(), fresh, disk.changes.end());
}

void History::on_answer(uint32_t key, uint32_t job) {
  ensure(job_by_key_.emplace(key, job).first->second == job, "a request took effect twice");
  ensure(key_by_job_.emplace(job, key).first->second == key, "job number {} was used twice", job);
}

}  // namespace drover::test::failover
