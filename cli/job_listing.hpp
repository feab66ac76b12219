#pragma once

#include <span>
#include <string>
#include <variant>

#include "cli/commands.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"

namespace drover::frontend {

/// Prints jobs as a table or as JSON.
class JobListing {
 public:
  explicit JobListing(Format format) : JobListing(create(format, {}).value()) {}
  /// Fails if the arguments name a column that does not exist.
  static Result<JobListing> create(Format format, const ListingArgs& args);
  static std::string column_names();

  void add(const JobView& job, const std::string& server);
  void close();
  [[nodiscard]] const Table& table() const { return table_; }

 private:
  struct Field;
  using Fields = std::vector<const Field*>;
  using SortKey = std::variant<std::monostate, double, JobId, std::string>;

  /// A row that has to wait for its place.
  struct Row {
    std::vector<SortKey> keys;
    std::vector<Table::Cell> cells;
  };

  JobListing(Format format, bool only_ids, Fields fields,
             std::vector<std::pair<const Field*, bool>> order);

  static std::span<const Field> all_fields();
  static Result<const Field*> field_named(std::string_view name);
  void emit(const std::vector<Table::Cell>& cells);

  Format format_;
  bool only_ids_;
  Fields fields_;
  std::vector<std::pair<const Field*, bool>> order_;  ///< With whether each is reversed.
  std::vector<Row> unsorted_;
  std::vector<Table::Cell> cells_;
  Time now_ = os::now();
  Table table_;
  json::List list_;
};

}  // namespace drover::frontend
