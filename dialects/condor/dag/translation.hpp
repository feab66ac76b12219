#pragma once

#include <functional>
#include <string>

#include "dialects/common/drafting.hpp"

namespace drover::frontend::condor {

/// Whether the file is for DAGMan, going by its name or else by its content.
bool is_dag_file(const Script& file);

/// As read_script(), but a file whose name ends in .dag may be larger than a script.
Result<Script> read_script_or_dag(const std::string& path);

/// Calls `add` with each job of a DAGMan file. Each node becomes a step of one campaign.
Result<> translate_dag(const Script& file, const Submitter& submitter, Warnings& warnings,
                       const AdjustDraft& adjust, const std::function<Result<>(Draft)>& add);

}  // namespace drover::frontend::condor
