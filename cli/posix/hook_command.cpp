#include "cli/host_commands.hpp"
#include "cli/site_commands.hpp"
#include "cli/submit_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_site.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

Result<Exit> try_hook(const std::string& file, const std::optional<std::string>& user,
                      const SubmitArgs& sample, Format format) {
  TryHook request;
  DROVER_TRY(request.source, os::read_file(file, limits::kHookFile));
  DROVER_TRY(request.submit, build_submission(sample, false, true));
  DROVER_TRY(request.submitter, user ? holder_named(*user) : KeyHolder{});
  DROVER_TRY(const HookTrial trial, ask<HookTrial>(request));
  json::List list;
  Exit exit = Exit::success;
  for (const HookTrial::Job& job : trial.jobs) {
    std::string text = job.changes.empty() ? "accepted as it is" : "accepted, with";
    for (const auto& [field, value] : job.changes) {
      text += fmt::format("\n  {} = {}", field, printable(value));
    }
    exit = job.refusal ? Exit::failure : exit;
    format == Format::json ? list.add(json::hook_trial(job))
                           : print(fmt::format("{}: {}\n", printable(job.name),
                                               job.refusal ? "refused: " + *job.refusal : text));
  }
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
