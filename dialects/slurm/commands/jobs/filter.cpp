#include "dialects/slurm/commands/jobs/filter.hpp"

#include <algorithm>
#include <array>

#include "client/connection/local_host.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/jobs/states.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/values.hpp"
#include "os/accounts.hpp"

namespace drover::frontend::slurm {
namespace {

using Texts = std::vector<std::string>;

template <std::string JobSpec::* kField>
Texts text_of_spec(const JobView& job) {
  return {job.definition.spec.*kField};
}

Texts licence_names(const JobView& job) {
  Texts names;
  std::ranges::transform(job.definition.spec.resources.licences, std::back_inserter(names),
                         &Amount::resource);
  return names;
}

/// Users and groups may be given by number.
std::string name_in_option(std::string_view option, const std::string& item) {
  const auto number = parse_integer<uint32_t>(item);
  if (number && option == "users") {
    return os::user_name(*number);
  }
  return number && option == "groups" ? os::group_name(*number) : item;
}

Texts names_in(const ParsedArguments& words, std::string_view option) {
  Texts names = list_in(words, option);
  std::ranges::transform(names, names.begin(),
                         [&](const std::string& item) { return name_in_option(option, item); });
  return names;
}

}  // namespace

Result<Targets> Targets::parse(std::string_view list) {
  Targets targets;
  for (std::string_view rest = list; !rest.empty();) {
    size_t end = rest.find_first_of("[, ");
    if (end != std::string_view::npos && rest[end] == '[') {  // A comma in brackets ends nothing.
      end = rest.find_first_of(", ", rest.find(']'));
    }
    const std::string_view item = rest.substr(0, end);
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const auto [job, suffix] = cut(item, '.');
    const bool is_step =
        suffix && (parse_integer<uint32_t>(*suffix) || is_one_of(*suffix, "batch extern"));
    DROVER_TRY(const std::vector<JobId> ids, parse_ids(is_step ? job : item));
    for (const JobId& id : ids) {
      targets.named.emplace(id, is_step ? *suffix : "");
    }
  }
  for (const auto& [id, step] : targets.named) {
    const bool is_covered = id.index && targets.named.contains({{id.number}, ""});
    if (!is_covered && (targets.ids.empty() || targets.ids.back() != id)) {
      targets.ids.push_back(id);
    }
  }
  return targets;
}

bool Targets::names(const JobView& job, const std::string& step) const {
  return named.empty() || named.contains({job.id, step}) ||
         named.contains({{job.id.number}, step}) ||
         named.contains({{number_of(job.definition, job.id)}, step});
}

Result<JobFilter> JobFilter::of_ids(std::string_view list) {
  JobFilter filter;
  DROVER_TRY(filter.targets, Targets::parse(list));
  return filter;
}

Result<JobFilter> JobFilter::from(const ParsedArguments& words) {
  using Source = std::pair<std::string_view, Texts (*)(const JobView&)>;
  static constexpr auto kSources = std::to_array<Source>({
      {"partitions", queues_of},
      {"name", text_of_spec<&JobSpec::name>},
      {"groups", text_of_spec<&JobSpec::group>},
      {"accounts", text_of_spec<&JobSpec::account>},
      {"qos", text_of_spec<&JobSpec::qos>},
      {"reservation", text_of_spec<&JobSpec::reservation>},
      {"licenses", licence_names},
      {"wckeys",
       [](const JobView& job) { return Texts{job.definition.spec.label("wckey").value_or("")}; }},
      {"constraints", [](const JobView& job) { return demands_of(job.definition.spec).features; }},
  });

  DROVER_TRY(JobFilter filter, of_ids(join(list_in(words, "jobs"), ",")));
  DROVER_TRY(filter.states, parse_states(list_in(words, "states")));
  filter.users = words.has("me") ? Texts{cluster_user_name()} : names_in(words, "users");
  filter.names_ = names_in(words, "name");
  for (const auto& [option, values_of] : kSources) {
    if (const Texts wanted = names_in(words, option); !wanted.empty()) {
      filter.conditions_.push_back({values_of, {wanted.begin(), wanted.end()}});
    }
  }
  DROVER_TRY(const Texts nodes, expand_hosts(words.value("nodelist").value_or("")));
  if (!nodes.empty()) {
    filter.conditions_.push_back(
        {[](const JobView& job) { return nodes_of(job.status); }, {nodes.begin(), nodes.end()}});
  }
  return filter;
}

bool JobFilter::admits(const JobView& job) const {
  const auto is_met = [&](const Condition& condition) {
    return std::ranges::any_of(condition.values_of(job), [&](const std::string& value) {
      return condition.wanted.contains(value);
    });
  };
  return (users.empty() || std::ranges::count(users, job.definition.owner) > 0) &&
         (states.empty() || std::ranges::count(states, state_of(job.status).brief) > 0) &&
         std::ranges::all_of(conditions_, is_met);
}

ListJobs JobFilter::query() const {
  return {.ids = targets.ids,
          .user = users.size() == 1 ? std::optional(users.front()) : std::nullopt,
          .states = states_called(states),
          .names = targets.ids.empty() ? names_ : Texts{}};
}

}  // namespace drover::frontend::slurm
