#include "dialects/condor/dag/node_scripts.hpp"

#include <span>
#include <utility>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend::condor {
namespace {

/// DAGMan replaces only whole words.
Result<std::string> script_argument(const std::string& word, const ScriptContext& context) {
  if (!word.starts_with('$')) {
    return literal_template(word);
  }
  const std::string name = uppercase(word);
  if (is_one_of(name, "$JOB $NODE")) {
    return literal_template(context.node);
  }
  if (name == "$RETRY") {
    return context.retries > 0 ? "{repeats}" : "0";
  }
  if (name == "$MAX_RETRIES") {
    return std::to_string(context.retries);
  }
  if (!is_one_of(name, "$RETURN $JOBID")) {
    return fail(Fault::unsupported,
                "{} is not supported; a script may use $JOB, $NODE, $RETRY, $MAX_RETRIES, $RETURN "
                "and $JOBID",
                quote(word));
  }
  if (!context.is_post) {
    return fail(Fault::invalid, "{} is known only to a POST script; remove it", name);
  }
  if (context.is_apart) {
    return fail(
        Fault::unsupported,
        "{} is not supported for a node that has several jobs, or retries in its submit file; "
        "give each job a node, and use RETRY",
        name);
  }
  return name == "$RETURN" ? "{result}" : "{job}.0";
}

}  // namespace

Result<SideProgram> script_program(const std::vector<std::string>& words,
                                   const ScriptContext& context) {
  SideProgram program{context.folder.native(),
                      {literal_template(os::Path(context.folder / words.front()).native())}};
  for (const std::string& word : std::span(words).subspan(1)) {
    DROVER_TRY(std::string argument, script_argument(word, context));
    program.arguments.push_back(std::move(argument));
  }
  return program;
}

Draft draft_script_job(const SideProgram& program) {
  Draft draft{.spec = {.command = {.arguments = program.arguments,
                                   .directory = literal_template(program.directory),
                                   .output = "/dev/null",
                                   .fills_arguments = true}}};
  give_plain_environment(draft);
  return draft;
}

}  // namespace drover::frontend::condor
