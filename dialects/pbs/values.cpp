#include "dialects/pbs/values.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "client/connection/job_names.hpp"
#include "client/submission/local_files.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend::pbs {
namespace {

struct DependencyType {
  std::string_view name;
  Condition condition;
};

/// Where two names have the same condition, qstat shows the first.
constexpr auto kDependencyTypes = std::to_array<DependencyType>({
    {"after", Condition::started},
    {"afterok", Condition::succeeded},
    {"afternotok", Condition::not_succeeded},
    {"afterany", Condition::ended},
    {"afterstartarray", Condition::started},
    {"afterokarray", Condition::succeeded},
    {"afternotokarray", Condition::not_succeeded},
    {"afteranyarray", Condition::ended},
});

Result<std::string> template_of_variable(std::string_view name, const Environment& variables) {
  const auto latest_first = std::views::reverse(variables.variables);
  const auto found = std::ranges::find(latest_first, name, &Variable::name);
  if (found == latest_first.end()) {
    return fail(Fault::invalid, "the job will have no variable {}; pass it with -v, or remove it",
                quote(name));
  }
  return found->is_template ? found->value : literal_template(found->value);
}

/// Turns text with $NAME and ${NAME} into a template, by the values that the job's variables will
/// have.
Result<std::string> expand_variables(std::string_view text, const Environment& variables) {
  std::string expanded;
  while (true) {
    const auto [plain, after_dollar] = cut(text, '$');
    expanded += literal_template(plain);
    if (!after_dollar) {
      return expanded;
    }
    const bool has_braces = after_dollar->starts_with('{');
    const std::string_view rest = after_dollar->substr(has_braces ? 1 : 0);
    const std::string_view name(rest.begin(), std::ranges::find_if(rest, [](unsigned char c) {
                                  return std::isalnum(c) == 0 && c != '_';
                                }));
    text = rest.substr(name.size());
    if (name.empty() || (has_braces && !text.starts_with('}'))) {
      return fail(Fault::invalid, "a $ must start a variable, as in ${{PBS_JOBID}}");
    }
    text.remove_prefix(has_braces ? 1 : 0);
    DROVER_TRY(const std::string value, template_of_variable(name, variables));
    expanded += value;
  }
}

}  // namespace

Result<std::vector<Dependency>> parse_depend(std::string_view text) {
  std::vector<Dependency> dependencies;
  for (const std::string_view clause : split(text, ',')) {
    const auto [type, ids] = cut(clause, ':');
    const auto* known = std::ranges::find(kDependencyTypes, lowercase(type), &DependencyType::name);
    if (type == "on" || type.starts_with("before") || type.starts_with("sync")) {
      return fail(Fault::unsupported,
                  "the dependency type {} is not supported; have the later job name the earlier "
                  "with afterok",
                  quote(type));
    }
    if (known == kDependencyTypes.end() || !ids) {
      return fail(Fault::bad_dependency, "{} is not a dependency; write it like afterok:12:13",
                  quote(clause));
    }
    for (const std::string_view id : split(*ids, ':')) {
      if (id.find("[][") != std::string_view::npos) {
        return fail(Fault::unsupported,
                    "waiting for a number of members, as {} does, is not supported", quote(id));
      }
      const Result<JobId> parent = parse_job_name(id);
      if (!parent) {
        return fail(Fault::bad_dependency, "{}", parent.error().message);
      }
      dependencies.push_back({known->condition, *parent});
    }
  }
  return dependencies;
}

std::string format_depend(const std::vector<Dependency>& dependencies, const std::string& server) {
  std::vector<std::string> clauses;
  for (const Dependency& dependency : dependencies) {
    const auto* type =
        std::ranges::find(kDependencyTypes, dependency.condition, &DependencyType::condition);
    clauses.push_back(fmt::format("{}:{}.{}", type->name, to_string(dependency.parent), server));
  }
  return join(clauses, ",");
}

Result<std::string> parse_output_path(std::string_view text, const Submitter& submitter,
                                      const Environment& variables) {
  os::Path base = literal_template(submitter.directory.native());
  if (const auto [host, path] = cut(text, ':'); path && host.find('/') == std::string_view::npos) {
    if (!is_this_host(host)) {
      return fail(Fault::unsupported,
                  "copying output to the host {} is not supported; give only the path",
                  quote(host));
    }
    base = "{home}";
    text = *path;
  }
  if (text.starts_with("~/")) {
    base = "{home}";
    text.remove_prefix(2);
  }
  DROVER_TRY(const std::string expanded, expand_variables(text, variables));
  const os::Path path = expanded.starts_with("{home}") ? os::Path(expanded) : base / expanded;
  const std::string as_of_now = fill_template(
      path.native(), {.user = submitter.account.name, .home = submitter.account.home});
  const bool is_known_now = std::ranges::none_of(
      std::array{"id", "job", "index", "name", "queue"},
      [&](const char* name) { return uses_placeholder(path.filename().native(), name); });
  return is_known_now && is_folder_here(as_of_now).value_or(false) ? path / "" : path;
}

Result<Transfer> parse_transfer(std::string_view text, const Submitter& submitter) {
  const auto [on_node, remote] = cut(text, '@');
  const auto [host, path] = cut(remote.value_or(""), ':');
  if (on_node.empty() || path.value_or("").empty()) {
    return fail(Fault::invalid, "{} is not a file to stage; write it like data@{}:/home/me/data",
                quote(text), submitter.host);
  }
  if (!is_this_host(host)) {
    return fail(Fault::unsupported,
                "files are staged only from and to the host that submits the job; use {} for {}",
                submitter.host, quote(host));
  }
  Environment known = submitter.environment;
  known.variables.insert(known.variables.end(), {{"PBS_ARRAYID", "{index}", true},
                                                 {"PBS_JOBID", "{id}.{server}", true},
                                                 {"TMPDIR", "{scratch}", true}});
  DROVER_TRY(const std::string there, expand_variables(on_node, known));
  known.variables.pop_back();  // TMPDIR exists only on the node.
  DROVER_TRY(const std::string here, expand_variables(*path, known));
  return Transfer{there, here.starts_with("{home}") ? os::Path(here) : os::Path("{home}") / here};
}

}  // namespace drover::frontend::pbs
