#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/replication/messages.hpp"

namespace drover::test::failover {

/// One commit. A model of the store is the list of them.
struct Change {
  enum class Kind : uint8_t { start, submit, assign };

  Kind kind = Kind::start;
  uint32_t value = 0;  ///< The request's key, or the node that is to run the job.
  uint32_t term = 0;

  bool operator==(const Change&) const = default;
  /// The bytes are padded to `size`, so that some commits take several pieces.
  [[nodiscard]] std::string to_bytes(size_t size) const;
  static Change from_bytes(const std::string& bytes);
};

struct Disk {
  std::optional<replication::CopyState> copy;
  std::vector<Change> changes;

  /// The number of the job that this request has made, if it has.
  [[nodiscard]] std::optional<uint32_t> job_of(uint32_t key) const;
  [[nodiscard]] uint32_t assigned_node() const;
};

/// Remembers what the servers have done and told, and throws if that breaks an invariant.
class History {
 public:
  void on_written(const Disk& disk);
  void on_elected(replication::Term term, const Disk& disk);
  /// A leader of `term` has had a confirmation, which it asked for when `latest_then` was the
  /// latest term.
  static void on_confirmed(replication::Term term, replication::Term latest_then);
  /// Someone has seen the store, or been told something that rests on it.
  void on_read(const Disk& disk);
  void on_answer(uint32_t key, uint32_t job);

  [[nodiscard]] replication::Term latest_term() const { return latest_term_; }
  [[nodiscard]] bool is_answered(uint32_t key) const { return job_by_key_.contains(key); }

 private:
  std::map<replication::Position, uint64_t> digests_;
  std::set<replication::Term> terms_;
  replication::Term latest_term_{};
  std::vector<Change> seen_;
  std::map<uint32_t, uint32_t> job_by_key_;
  std::map<uint32_t, uint32_t> key_by_job_;
};

}  // namespace drover::test::failover
