#include "runtime/replication/commit_log.hpp"

#include <utility>

namespace drover::replication {

bool CommitLog::continues(const Position& position) const {
  const Entry* next = after(position.index);
  return position == (next == nullptr ? last_ : next->previous);
}

const CommitLog::Entry* CommitLog::after(uint64_t index) const {
  const uint64_t first = last_.index - entries_.size();
  return index >= first && index < last_.index ? &entries_[index - first] : nullptr;
}

Bytes CommitLog::size_after(uint64_t index) const {
  const Entry* next = after(index);
  return {next == nullptr ? 0 : end_.count - next->start.count};
}

void CommitLog::append(Term term, std::string batch, Ticks now) {
  const Position position{term, last_.index + 1};
  const Bytes start = end_;
  end_.count += batch.size() + sizeof(Entry);
  entries_.push_back({std::exchange(last_, position), position,
                      std::make_shared<const std::string>(std::move(batch)), now, start});
}

void CommitLog::trim(uint64_t index, Bytes kept) {
  while (!entries_.empty() && entries_.front().position.index <= index &&
         end_.count - entries_.front().start.count > kept.count) {
    entries_.pop_front();
  }
}

}  // namespace drover::replication
