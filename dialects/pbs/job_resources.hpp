#pragma once

#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"
#include "core/model/job/job_spec.hpp"

// Reads the resources that concern the job as a whole: its limits, its licences, and what Torque
// only passes on to Maui or Moab.
namespace drover::frontend::pbs {

bool is_job_resource(std::string_view name);
Result<> apply_job_resource(const std::string& name, const std::string& value, JobSpec& spec,
                            Warnings& warnings);

}  // namespace drover::frontend::pbs
