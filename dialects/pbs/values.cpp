#include "dialects/pbs/values.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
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

std::optional<std::string> template_of_variable(std::string_view name,
                                                const Environment& variables) {
  const auto latest_first = std::views::reverse(variables.variables);
  const auto found = std::ranges::find(latest_first, name, &Variable::name);
  if (found == latest_first.end()) {
    return std::nullopt;
  }
  return found->is_template ? found->value : literal_template(found->value);
}

struct Expansion {
  std::string pattern;
  std::optional<Error> flaw;  ///< Why a dollar sign stayed in the pattern, if one did.
};

/// Turns text with $NAME and ${NAME} into a template, by the values that the job's variables will
/// have. A dollar sign that names none of them stays as it is.
Expansion expand_variables(std::string_view text, const Environment& variables) {
  Expansion expanded;
  while (true) {
    const auto [plain, after_dollar] = cut(text, '$');
    expanded.pattern += literal_template(plain);
    if (!after_dollar) {
      return expanded;
    }
    const bool has_braces = after_dollar->starts_with('{');
    const std::string_view rest = after_dollar->substr(has_braces ? 1 : 0);
    const std::string_view name(rest.begin(), std::ranges::find_if(rest, [](unsigned char c) {
                                  return std::isalnum(c) == 0 && c != '_';
                                }));
    text = rest.substr(name.size());
    const bool is_variable = !name.empty() && (!has_braces || text.starts_with('}'));
    if (const auto value = is_variable ? template_of_variable(name, variables) : std::nullopt) {
      text.remove_prefix(has_braces ? 1 : 0);
      expanded.pattern += *value;
      continue;
    }
    expanded.flaw = Error{
        Fault::invalid,
        is_variable ? fmt::format("the job will have no variable {}; pass it with -v, or remove it",
                                  quote(name))
                    : "a $ must start a variable, as in ${PBS_JOBID}"};
    expanded.pattern += '$';
    text = *after_dollar;
  }
}

Result<std::string> expand_all_variables(std::string_view text, const Environment& variables) {
  Expansion expanded = expand_variables(text, variables);
  if (expanded.flaw) {
    return tl::unexpected(*expanded.flaw);
  }
  return std::move(expanded.pattern);
}

Result<> add_clause(std::string_view clause, DependList& list) {
  const auto [written, ids] = cut(clause, ':');
  const std::string type = lowercase(written);
  if (type == "on" && ids) {
    DROVER_TRY(list.on, parse_count(*ids));
    return {};
  }
  if (type.starts_with("sync")) {
    return fail(Fault::unsupported,
                "the dependency type {} is not supported; ask for all of the cores in one job",
                quote(type));
  }
  const auto* known = std::ranges::find(kDependencyTypes, replace_all(type, "before", "after"),
                                        &DependencyType::name);
  if (known == kDependencyTypes.end() || !ids) {
    return fail(Fault::bad_dependency, "{} is not a dependency; write it like afterok:12:13",
                quote(clause));
  }
  for (const std::string_view id : split(*ids, ':')) {
    if (id.find("[][") != std::string_view::npos) {
      return fail(Fault::unsupported,
                  "waiting for a number of members, as {} does, is not supported", quote(id));
    }
    const Result<JobId> other = parse_job_name(id);
    if (!other) {
      return fail(Fault::bad_dependency, "{}", other.error().message);
    }
    (type.starts_with("before") ? list.before : list.after).push_back({known->condition, *other});
  }
  return {};
}

}  // namespace

Result<DependList> parse_depend(std::string_view text) {
  DependList list;
  for (const std::string_view clause : split(text, ',')) {
    DROVER_CHECK(add_clause(clause, list));
  }
  return list;
}

std::string format_depend(const JobSpec& spec, const std::string& server) {
  std::vector<std::string> clauses;
  if (spec.expected_dependencies > 0) {
    clauses.push_back(fmt::format("on:{}", spec.expected_dependencies));
  }
  for (const Dependency& dependency : spec.dependencies) {
    const auto* type =
        std::ranges::find(kDependencyTypes, dependency.condition, &DependencyType::condition);
    clauses.push_back(fmt::format("{}:{}.{}", type->name, to_string(dependency.parent), server));
  }
  return join(clauses, ",");
}

Result<std::string> parse_output_path(const Option& option, const Submitter& submitter,
                                      const Environment& variables, Warnings& warnings) {
  std::string_view text = option.value;
  os::Path base = literal_template(submitter.directory.native());
  if (const auto [host, path] = cut(text, ':'); path && host.find('/') == std::string_view::npos) {
    if (!is_this_host(host) && !is_directive(option.place)) {
      return fail(Fault::unsupported,
                  "copying output to the host {} is not supported; give only the path",
                  quote(host));
    }
    if (!is_this_host(host)) {
      warnings.push_back(fmt::format("{}: the file goes to that path on this host, not on {}",
                                     option.place, quote(host)));
    }
    base = "{home}";
    text = *path;
  }
  if (text.starts_with("~/")) {
    base = "{home}";
    text.remove_prefix(2);
  }
  const auto [expanded, flaw] = expand_variables(text, variables);
  if (flaw && !is_directive(option.place)) {
    return tl::unexpected(*flaw);
  }
  if (flaw) {
    warnings.push_back(
        fmt::format("{}: the $ stays in the path, because {}", option.place, flaw->message));
  }
  const os::Path path = expanded.starts_with("{home}") ? os::Path(expanded) : base / expanded;
  const std::string as_of_now = fill_template(
      path.native(), {.user = submitter.account.name, .home = submitter.account.home});
  const bool is_known_now = std::ranges::none_of(
      std::array{"id", "job", "index", "name", "queue"},
      [&](const char* name) { return uses_placeholder(path.filename().native(), name); });
  return is_known_now && is_folder_here(as_of_now).value_or(false) ? path / "" : path;
}

Result<std::string> parse_script_path(std::string_view text, const Submitter& submitter) {
  DROVER_TRY(const std::string path, expand_all_variables(text, submitter.environment));
  return os::Path(literal_template(submitter.directory.native())) / path;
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
  DROVER_TRY(const std::string there, expand_all_variables(on_node, known));
  known.variables.pop_back();  // TMPDIR exists only on the node.
  DROVER_TRY(const std::string here, expand_all_variables(*path, known));
  return Transfer{there, here.starts_with("{home}") ? os::Path(here) : os::Path("{home}") / here};
}

}  // namespace drover::frontend::pbs
