#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/language/sources.hpp"

namespace drover::frontend::condor {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the other system's version changes it.
Result<std::string> output_of(std::vector<std::string> command, const os::Path& /*folder*/,
                              Bytes /*limit*/) {
  return fail(Fault::unsupported,
              "on Windows a submit file cannot run {}; save its output in a file, and name that",
              quote(command.front()));
}

}  // namespace drover::frontend::condor
