#include "dialects/lsf/container.hpp"

#include <memory>

#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

/// Writes the job's script to the scratch folder, and runs it in the container. The script is one
/// quoted word, so this also works where it is passed to "sh -c".
constexpr std::string_view kContainerLauncher = R"(#!/bin/sh
runtime=$(command -v apptainer || command -v singularity) ||
  {{ echo "drover: this node has no apptainer for the job's container" >&2; exit 1; }}
script=$__LSF_JOB_TMPDIR__/.lsf-script
printf %s {script} >"$script" && chmod +x "$script" || exit 1
set -f -- {image} "$script" "$@"
for volume in $LSF_DOCKER_VOLUMES; do set -- --bind "$volume" "$@"; done
exec "$runtime" --quiet {verb} --bind "$__LSF_JOB_TMPDIR__" --bind "$PWD" --pwd "$PWD" {flags} "$@"
)";

}  // namespace

Result<std::optional<std::string>> image_in(std::string_view applications) {
  std::optional<std::string> image;
  for (const std::string_view word : words_of(applications)) {
    const auto [program, opened] = cut(word, '(');
    if (!program.starts_with("docker") && program != "singularity") {
      continue;
    }
    const std::string_view name = unquoted(cut(opened.value_or(""), ')').first);
    // Others, such as docker_build, start no job.
    if (!is_one_of(program, "docker docker0 docker1 singularity") || name.empty() ||
        name.starts_with('-') || !word.ends_with(')')) {
      return fail(Fault::unsupported, "{} is not supported; write it like docker(debian:12)",
                  quote(word));
    }
    const bool is_whole = program == "singularity" || name.starts_with("docker://");
    image = fmt::format("{}{}", is_whole ? "" : "docker://", name);
  }
  return image;
}

Result<> contain(const std::string& image, Draft& draft) {
  if (is_for_windows(draft.spec) || draft.script->find('\0') != std::string::npos) {
    return unsupported("a container for a Windows job, or for a script with binary data,");
  }
  const ResourceRequest& request = draft.spec.resources;
  // An image need not have bash.
  const std::string script = (draft.script->starts_with("#!") ? "" : "#!/bin/sh\n") + *draft.script;
  // Like Docker, "run" gives the script to the image's entry point, if it has one.
  draft.script = std::make_shared<std::string>(
      fmt::format(kContainerLauncher, fmt::arg("script", shell_word(script)),
                  fmt::arg("image", shell_word(image)),
                  fmt::arg("verb", image.starts_with("docker://") ? "run" : "exec"),
                  fmt::arg("flags", request.total(kGpus) > 0 ? "--nv" : "")));
  return {};
}

}  // namespace drover::frontend::lsf
