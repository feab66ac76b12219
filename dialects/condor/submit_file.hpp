#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/submission/script.hpp"

// The language of HTCondor's submit files.

namespace drover::cli::condor {

/// Whether this is a submit file, and not a script.
bool is_submit_file(const Script& file);

struct Definition {
  std::string value;
  std::string place;
};

/// By name, in lower case.
using Macros = std::map<std::string, Definition>;

/// The macros that differ from job to job, such as $(Process) and a queue statement's variables.
/// The names are in lower case, and the values are templates.
using Builtins = std::map<std::string, std::string>;

/// One queue statement, with all that is defined at that point.
struct QueueStatement {
  Macros macros;
  std::set<std::string> newly_defined;  ///< Since the statement before.
  uint32_t count = 1;                   ///< Of jobs for each row.
  std::vector<std::string> variables;
  std::vector<std::vector<std::string>>
      rows;  ///< Values for the variables. A plain count has one, empty.
  std::string place;
};

Result<> for_each_queue_statement(const Script& file,
                                  const std::function<Result<>(const QueueStatement&)>& visit);

Builtins builtin_macros(const std::string& cluster, const std::string& process,
                        const std::string& step, size_t row);
/// Gives the queue statement's variables the values in one of its rows.
void add_items(Builtins& builtins, const QueueStatement& queue,
               const std::vector<std::string>& row);

/// Replaces $(NAME) and $ENV(NAME). The result is a template, and so is each of `builtins`.
Result<std::string> expand(std::string_view text, const Macros& macros, const Builtins& builtins);

/// Splits the value of `arguments` or `environment`, in the old syntax or, within double quotes,
/// the new.
Result<std::vector<std::string>> split_arguments(std::string_view text);

}  // namespace drover::cli::condor
