#include "core/model/job/sweep.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {

OwnRequest Sweep::request_of(const SweepRow& row) const {
  OwnRequest request = row.request;
  for (const std::string& name : row.request.names()) {
    if (std::ranges::count(varying, name) == 0) {
      request.drop(name);
    }
  }
  return request;
}

std::string column_name(std::string_view heading) {
  std::string name;
  bool has_gap = false;
  for (const char c : lowercase(heading)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) == 0 && c != '_' && byte < 0x80) {
      has_gap = !name.empty();
      continue;
    }
    name.append(std::exchange(has_gap, false) ? "_" : "").push_back(c);
  }
  return starts_with_digit(name) ? "_" + name : name;
}

Result<> validate(const Sweep& sweep) {
  if (sweep.columns.empty() || sweep.columns.size() > limits::kColumns) {
    return fail(Fault::over_limit, "a table must have from 1 to {} columns", limits::kColumns);
  }
  std::set<std::string_view> seen;
  for (const std::string& name : sweep.columns) {
    if (name.empty() || name.size() > limits::kName.count || column_name(name) != name ||
        printable(name) != name) {
      return fail(Fault::invalid,
                  "{} cannot name a column; use up to {} letters and digits, in UTF-8", quote(name),
                  limits::kName.count);
    }
    if (!seen.insert(name).second) {
      return fail(Fault::invalid, "two columns are called {}; rename one", quote(name));
    }
  }
  return {};
}

Result<> validate(const SweepRow& row, const Sweep& sweep) {
  if (row.values.size() != sweep.columns.size()) {
    return fail(Fault::invalid, "it has {}, and the table has {}",
                counted(row.values.size(), "value"), counted(sweep.columns.size(), "column"));
  }
  size_t bytes = 0;
  for (const std::string& value : row.values) {
    if (value.find('\0') != std::string::npos) {
      return fail(Fault::invalid, "it contains a NUL byte; save the table as UTF-8");
    }
    bytes += value.size();
  }
  if (bytes > limits::kRow.count) {
    return fail(Fault::over_limit, "it takes {} bytes and the limit is {}; put its data in a file",
                bytes, limits::kRow.count);
  }
  return {};
}

}  // namespace drover
