#include "dialects/condor/translation.hpp"

#include <algorithm>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/job/command_names.hpp"
#include "dialects/condor/job/job_generator.hpp"
#include "dialects/condor/language/submit_file.hpp"

namespace drover::frontend::condor {

Result<> translate(const Script& file, const Arguments& settings, bool starts_submission,
                   const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust,
                   const std::function<Result<>(Draft)>& add) {
  DROVER_TRY(const std::vector<QueueStatement> statements,
             read_submit_file(file, settings, submitter, warnings));
  const Macros predefined = predefined_macros(file.path, submitter);
  DROVER_CHECK(check_names(statements, predefined, warnings));
  if (std::ranges::all_of(statements, [](const auto& queue) { return queue.jobs() == 0; })) {
    return fail(Fault::invalid,
                "{} queues no job; it needs a line such as 'queue 1', with something in its list",
                quote(file.path));
  }
  JobTranslator translator(submitter, adjust);
  return generate_jobs(statements, predefined,
                       starts_submission ? Position::first : Position::later, translator, add);
}

}  // namespace drover::frontend::condor
