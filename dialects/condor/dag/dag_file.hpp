#pragma once

#include "client/submission/script.hpp"
#include "core/base/error.hpp"
#include "dialects/condor/dag/dag.hpp"

namespace drover::frontend::condor {

/// Whether the file's lines are DAGMan's commands, and not those of a script or a submit file.
bool has_dag_commands(const Script& file);

/// Reads a DAGMan file, and refuses by name what Drover cannot do. It opens no other file.
Result<Dag> read_dag(const Script& file);

}  // namespace drover::frontend::condor
