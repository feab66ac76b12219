#include "client/sweeps/csv.hpp"

namespace drover::frontend {

Result<> read_csv(std::string_view /*text*/, char /*separator*/, const RecordVisitor& /*visit*/) {
  return fail(
      Fault::unsupported,
      "the command for Windows reads no CSV; give it JSON Lines, which PowerShell makes with "
      "'Import-Csv FILE | ForEach-Object {{ ConvertTo-Json -Compress $_ }}'");
}

}  // namespace drover::frontend
