#include "dialects/slurm/files.hpp"

#include <map>

#include "client/submission/local_files.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"

namespace drover::frontend::slurm {

Result<std::string> output_template(std::string_view pattern, const JobSpec& job,
                                    std::string_view suffix) {
  if (lowercase(pattern) == "none") {
    return "/dev/null";
  }
  const std::string number = job.array ? "{number}" : "{job}";
  // A slash in the name leads into a folder, which the placeholder would not do.
  const bool has_slash = job.name.find('/') != std::string::npos;
  const std::map<char, std::string> meanings = {
      {'A', "{job}"},  {'a', job.array ? "{index}" : "4294967294"},
      {'j', number},   {'J', number},
      {'N', "{node}"}, {'n', "0"},
      {'s', "batch"},  {'t', "0"},
      {'u', "{user}"}, {'x', has_slash ? literal_template(job.name) : "{name}"}};
  // A backslash turns off all replacements, except in a path for Windows.
  const bool is_literal = pattern.find('\\') != std::string_view::npos && !is_for_windows(job);
  DROVER_TRY(const std::string path,
             is_literal ? literal_template(replace_all(pattern, "\\", ""))
                        : percent_template(pattern, meanings, UnknownLetter::stays));
  return resolve_output_path(
      path, job.command.directory,
      fmt::format("slurm-{}{}", job.array ? "{job}_{index}" : "{job}", suffix));
}

Result<std::string> read_named_file(const std::string& path, const Submitter& submitter) {
  if (!may_inspect_files()) {
    return fail(Fault::forbidden, "{} cannot be read from here; give its contents in the option",
                quote(path));
  }
  return os::read_file(submitter.directory / path, limits::kEnvironment);
}

}  // namespace drover::frontend::slurm
