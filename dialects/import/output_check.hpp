#pragma once

#include "client/submission/draft.hpp"

namespace drover::frontend::import {

/// Makes qsub's check that the job can write its output files. Root's own rights say nothing about
/// the owner's, so the check runs in a child process that has become the owner.
Result<> check_output_as_owner(const Command& command, const Submitter& owner);

}  // namespace drover::frontend::import
