#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "client/submission/script.hpp"

namespace drover::frontend::condor {

/// Hands out the lines of a file that are neither blank nor comments. A line that ends with a
/// backslash is joined to the next.
class LineReader {
 public:
  explicit LineReader(const Script& file)
      : file_(&file), rest_(*file.text), next_number_(file.first_line) {}

  std::optional<std::string> next();
  /// Returns the lines before the first that starts with `end`, if there is such a line.
  std::optional<std::string> until(std::string_view end);

  /// Where the last line that was handed out began.
  [[nodiscard]] size_t number() const { return number_; }
  [[nodiscard]] std::string place() const;

 private:
  const Script* file_;
  std::optional<std::string_view> rest_;
  size_t next_number_;
  size_t number_ = 0;
};

}  // namespace drover::frontend::condor
