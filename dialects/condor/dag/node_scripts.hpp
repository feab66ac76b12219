#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"
#include "core/model/job/command.hpp"

// A node's PRE and POST scripts.
namespace drover::frontend::condor {

struct ScriptContext {
  std::string_view node;
  os::Path folder;
  uint32_t retries = 0;
  bool is_post = false;
  bool is_apart = false;  ///< It runs as a job of its own, and so knows nothing of the node's jobs.
};

/// Makes the program of a SCRIPT line, with $JOB and the like filled in.
Result<SideProgram> script_program(const std::vector<std::string>& words,
                                   const ScriptContext& context);

/// Drafts a job that runs only this program.
Draft draft_script_job(const SideProgram& program);

}  // namespace drover::frontend::condor
