#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/common/access.hpp"

namespace drover {

/// Makes one entry of the audit log for all that one command does to many jobs or nodes. The entry
/// grows with each of them, so it is complete for whatever has been committed.
class AuditSeries {
 public:
  /// `last_number` is that of the latest entry. It rises if this one begins a new series.
  void add(AuditEntry entry, uint64_t& last_number, Time now);
  /// Returns the entries that are new or have grown.
  std::vector<AuditEntry> take_changed();

 private:
  using Key = std::tuple<uint64_t, std::string, std::string, std::string, std::string, bool>;
  struct Series {
    AuditEntry first;
    /// The runs of consecutive job numbers, from first to last.
    std::map<uint64_t, uint64_t> runs;
    std::vector<std::string> other_names;
    uint64_t count = 0;
    std::set<std::string> owners;
    Time latest;
    bool has_changed = false;
  };

  static std::string describe(const Series& series);

  std::map<Key, Series> series_;
};

}  // namespace drover
