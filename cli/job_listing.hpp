#pragma once

#include <string>

#include "cli/commands.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"

namespace drover::frontend {

/// Prints jobs as a table or as JSON.
class JobListing {
 public:
  explicit JobListing(Format format);

  void add(const JobView& job, const std::string& server);
  void close() const;
  [[nodiscard]] const Table& table() const { return table_; }

 private:
  Format format_;
  Time now_ = os::now();
  Table table_;
  json::List list_;
};

}  // namespace drover::frontend
