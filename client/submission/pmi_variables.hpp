#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/text.hpp"

namespace drover {

/// How the tasks of a step are to learn their MPI ranks. With `pmi2` or `pmix`, a task is offered
/// every protocol, so that a library that speaks the other one cannot silently run as separate
/// copies. `all` does the same, except that a step of one task gets only PMIx.
enum class PmiChoice : uint8_t { all, pmi2, pmix, none, kCount };

/// Whether the variable ties a process to its launcher's PMI server. It is wrong for any task or
/// job that the process starts.
inline bool is_pmi_variable(std::string_view name) {
  return name.starts_with("PMI") &&
         (name.starts_with("PMIX_SERVER_URI") ||
          is_one_of(name,
                    "PMI_FD PMI_JOBID PMI_RANK PMI_SIZE PMIX_BFROP_BUFFER_TYPE PMIX_GDS_MODULE "
                    "PMIX_HOSTNAME PMIX_NAMESPACE PMIX_RANK PMIX_SECURITY_MODE PMIX_VERSION"));
}

}  // namespace drover
