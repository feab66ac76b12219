#pragma once

#include <string>

#include "client/submission/draft.hpp"

namespace drover::frontend::pbs {

/// What a job's variables depend on, besides its draft.
struct VariableSources {
  const Submitter* submitter = nullptr;
  std::string work_directory;  ///< The template of PBS_O_WORKDIR.
  bool is_pro_array = false;   ///< Its members keep the array's name, as those of -J do.
};

/// Adds the variables that Torque and PBS Pro give to a job. If the job has no directory yet, it
/// gets the owner's home.
void add_job_variables(Draft& draft, const VariableSources& sources);

}  // namespace drover::frontend::pbs
