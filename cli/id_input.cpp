#include "cli/id_input.hpp"

#include "client/connection/job_names.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

Result<std::vector<JobRange>> IdInput::take() {
  DROVER_CHECK(is_open_ ? read() : Result<>{});
  // The last word may be incomplete, until a blank follows it.
  const size_t complete = is_open_ ? text_.find_last_of(" \t\r\n") + 1 : text_.size();
  if (text_.size() - complete > limits::kScript.count) {
    return fail(Fault::over_limit, "standard input is no list of ids; give one on each line");
  }
  std::vector<JobRange> ranges;
  for (const std::string_view word :
       words_of(without_bom(std::string_view(text_).substr(0, complete)))) {
    DROVER_TRY(ranges.emplace_back(), parse_job_range(word));
  }
  text_.erase(0, complete);
  return ranges;
}

}  // namespace drover::frontend
