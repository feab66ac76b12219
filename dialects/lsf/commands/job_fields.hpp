#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/client_protocol.hpp"

// The fields that bjobs shows, and the formats of its -o.
namespace drover::frontend::lsf {

struct JobRow {
  const JobView* job;
  std::string_view server;
  Time now;
};

struct Field {
  std::string_view names;               ///< The field's own name, and then its other names.
  size_t width;                         ///< What "NAME:" with no number stands for.
  std::string (*value)(const JobRow&);  ///< It is empty if the job has none.
};

struct Column {
  const Field* field = nullptr;
  size_t width = 0;  ///< With 0, each cell is as wide as its text.
  bool is_right_aligned = false;

  [[nodiscard]] std::string heading() const;
};

struct Format {
  std::vector<Column> columns;
  std::string delimiter = " ";

  [[nodiscard]] std::string heading_line() const;
  [[nodiscard]] std::string line(const JobRow& row) const;
};

/// Reads a format such as "jobid:8 stat name:-20 delimiter=';'".
Result<Format> parse_format(std::string_view text);

std::string_view state_of(const JobStatus& status);
/// Returns text such as "4*n1:n2".
std::string hosts_of(const JobStatus& status);
std::string time_text(std::optional<Time> time);

}  // namespace drover::frontend::lsf
