#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/submission/script.hpp"

// Parses HTCondor's submit files. Such a file is a list of definitions, each of which is a command
// or a macro, and of queue statements that make jobs from what has been defined so far.

namespace drover::frontend::condor {

/// Whether the file is a submit file, as opposed to a script.
bool is_submit_file(const Script& file);

struct Definition {
  std::string value;
  std::string place;
};

/// The definitions by their names, which are in lower case.
using Macros = std::map<std::string, Definition>;

/// The macros that differ from job to job, such as $(Process) and a queue statement's variables.
/// The names are in lower case, and the values are templates.
using Builtins = std::map<std::string, std::string>;

/// One queue statement, with everything that is defined at that point in the file.
struct QueueStatement {
  Macros macros;
  std::set<std::string> newly_defined;  ///< The names defined since the previous statement.
  uint32_t count = 1;                   ///< The number of jobs for each row.
  std::vector<std::string> variables;
  /// Each row has a value for each variable. A statement with only a count has one empty row.
  std::vector<std::vector<std::string>> rows;
  std::string place;
};

Result<> for_each_queue_statement(const Script& file,
                                  const std::function<Result<>(const QueueStatement&)>& visit);

Builtins builtin_macros(const std::string& cluster, const std::string& process,
                        const std::string& step, size_t row);
/// Gives the queue statement's variables the values in one of its rows.
void add_items(Builtins& builtins, const QueueStatement& queue,
               const std::vector<std::string>& row);

/// Replaces each $(NAME) and $ENV(NAME) by its value, and returns a template.
Result<std::string> expand(std::string_view text, const Macros& macros, const Builtins& builtins);

/// Splits the value of `arguments` or `environment` into words. A value in double quotes is in
/// HTCondor's new syntax, and any other is in the old one.
Result<std::vector<std::string>> split_arguments(std::string_view text);

}  // namespace drover::frontend::condor
