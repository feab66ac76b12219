#pragma once

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend::slurm {

/// Passes on the variables that --export names.
Result<> export_variables(const Option& option, const Submitter& submitter, Draft& draft,
                          Warnings& warnings);
/// Passes on the variables in the file of --export-file, and no others.
Result<> export_file(const Option& option, const Submitter& submitter, Draft& draft,
                     Warnings& warnings);

/// Adds the variables that Slurm gives a job. `is_as_asked` is false if one of Drover's own options
/// has changed the resources that the `given` options ask for.
void add_job_variables(Draft& draft, const ParsedArguments& given, const TaskShape& shape,
                       bool is_as_asked, const Submitter& submitter);

}  // namespace drover::frontend::slurm
