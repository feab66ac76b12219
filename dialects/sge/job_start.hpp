#pragma once

#include <optional>
#include <string>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"
#include "dialects/sge/values.hpp"

// How a Grid Engine job starts: the shell that reads its script, and its variables.
namespace drover::frontend::sge {

/// Decides what runs the script. The interpreter that -S names wins over the #! line, and a shell
/// reads the script as a login shell, so that the functions of its profile are there.
Result<> choose_interpreter(const std::optional<std::string>& named, Draft& draft,
                            Warnings& warnings);

/// Adds Grid Engine's variables and host files. The job's paths must be final. `written` is the
/// value of -t.
void add_job_variables(const ParsedArguments& given, const std::optional<TaskRange>& written,
                       const Submitter& submitter, Draft& draft);

}  // namespace drover::frontend::sge
