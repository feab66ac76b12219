#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend {

/// The table of a sweep. It keeps all values end to end, since it may have millions.
class RowTable {
 public:
  /// Reads CSV or TSV with a header, or JSON Lines. A `path` of "-" is standard input.
  static Result<RowTable> read(const std::string& path);
  /// Reads a file in which each line that is not blank is a row, with the one column "line".
  static Result<RowTable> read_lines(const std::string& path);
  /// Takes a list of objects.
  static Result<RowTable> of_objects(const nlohmann::json& list);

  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] uint32_t rows() const {
    return static_cast<uint32_t>(ends_.size() / columns_.size());
  }
  /// Overwrites `values` with the row at this position, which counts from 0.
  void get(uint32_t position, std::vector<std::string>& values) const;

 private:
  class Delimited;

  Result<> set_columns(const std::vector<std::string>& headings);
  Result<> add(std::string_view value);
  Result<> add_object(const nlohmann::json& object);
  Result<> read_json_lines(std::string_view text);
  /// Refuses a table without rows.
  Result<RowTable> finish(std::string_view name) &&;

  std::vector<std::string> columns_;
  std::vector<std::string> keys_;  ///< The columns as JSON writes them.
  std::string text_;
  std::vector<uint32_t> ends_;
};

}  // namespace drover::frontend
