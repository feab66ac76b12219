#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"

// The report of an import, which says what became of each line of the site's files and of each job.

namespace drover::frontend::import {

enum class ImportVerdict : uint8_t { carried_over, without_effect, unsupported };

struct ImportResult {
  ImportVerdict verdict = ImportVerdict::carried_over;
  std::string note;
};

inline ImportResult carried_over(std::string note = "") {
  return {ImportVerdict::carried_over, std::move(note)};
}
inline ImportResult without_effect(std::string why) {
  return {ImportVerdict::without_effect, std::move(why)};
}

struct ReportEntry {
  std::string place;
  std::string text;
  ImportResult result;
};

class ImportReport {
 public:
  /// If `result` is an error, the entry is reported as unsupported.
  void add(std::string place, const std::string& text, const Result<ImportResult>& result);
  /// Changes the result of a line that was carried over at first, but was changed or dropped later.
  void revise(const std::string& place, const ImportResult& result);

  [[nodiscard]] const std::vector<ReportEntry>& all() const { return all_; }
  void print(bool as_json) const;

 private:
  std::vector<ReportEntry> all_;
};

}  // namespace drover::frontend::import
