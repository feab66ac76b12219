#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"

// What became of each line, and each job, of a site that is imported.

namespace drover::cli::import {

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
  /// An error makes it unsupported.
  void add(std::string place, const std::string& text, const Result<ImportResult>& result);
  /// For a line whose fate was settled later.
  void revise(const std::string& place, const ImportResult& result);

  [[nodiscard]] const std::vector<ReportEntry>& all() const { return all_; }
  void print(bool as_json) const;

 private:
  std::vector<ReportEntry> all_;
};

}  // namespace drover::cli::import
