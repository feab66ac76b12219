#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/model/job/own_request.hpp"

namespace drover {

// A sweep is an array with a member for each row of a table. Member 1 has the first row.

struct SweepRow {
  std::vector<std::string> values;  ///< One for each column.
  OwnRequest request;
  DROVER_FIELDS(values, request)
};

/// Rows are sent and stored in pages, so that a launch or a listing reads only what it needs.
struct RowPage {
  static constexpr uint32_t kRows = 64;  ///< Only the last page may have fewer.

  std::vector<SweepRow> rows;
  DROVER_FIELDS(rows)

  static uint32_t page_of(MemberIndex member) { return (member - 1) / kRows; }
  static uint32_t position_of(MemberIndex member) { return (member - 1) % kRows; }
};

struct Sweep {
  std::vector<std::string> columns;  ///< Each as column_name() gives it.
  /// The parts of the rows' requests that count, as OwnRequest::names() calls them. The job's own
  /// request has the most that any row asks for, so that a queue can check that alone.
  std::vector<std::string> varying;
  OwnRequest least;  ///< The least that any row asks for.
  /// Each is an encoded RowPage. Only a submission has them, since they are stored apart.
  std::vector<std::string> pages;
  DROVER_FIELDS(columns, varying, least, pages)

  /// The row's request, without the parts that an alteration has set for all members since.
  [[nodiscard]] OwnRequest request_of(const SweepRow& row) const;
};

/// Turns a heading into the name of its placeholder and of its variable: "Sample ID" becomes
/// "sample_id". Being in lower case, it never replaces a variable such as PATH.
std::string column_name(std::string_view heading);

Result<> validate(const Sweep& sweep);
Result<> validate(const SweepRow& row, const Sweep& sweep);

}  // namespace drover
