#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "dialects/condor/language/macros.hpp"
#include "dialects/condor/language/sources.hpp"

namespace drover::frontend::condor {

/// One entry of a queue statement's list, which has a value for each of its variables.
struct QueueItem {
  size_t position = 0;  ///< Its place in the list, before any slice was taken.
  std::string text;
};

struct QueueStatement {
  std::string place;
  std::string text;  ///< The rest of its first line, as it was written.
  /// What the file has defined since the previous statement, in order.
  std::vector<std::pair<std::string, Definition>> definitions;
  uint32_t count = 1;  ///< The number of jobs for each item.
  std::vector<std::string> variables;
  std::vector<QueueItem> items;  ///< A statement with only a count has one empty item.

  [[nodiscard]] uint64_t jobs() const { return count * items.size(); }
};

/// Whether the text after the word queue opens a list that goes on in the next lines.
bool opens_list(std::string_view text);

/// Reads the text after the word queue: "[COUNT] [VARIABLES in|from|matching [SLICE] SOURCE]".
Result<QueueStatement> read_queue_statement(std::string_view text, Sources& sources);

/// The macros of one job of a statement. `file` has the macros that are defined at the statement.
JobMacros job_macros(const QueueStatement& queue, const QueueItem& item, const Macros& file,
                     const std::string& cluster, const std::string& process,
                     const std::string& step);

}  // namespace drover::frontend::condor
