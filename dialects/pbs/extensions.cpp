#include "dialects/pbs/extensions.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/text.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {
namespace {

/// Reads -W x=, which passes settings such as "QOS:high;ADVRES:course" to Maui. Each is handled as
/// the resource of -l that means the same.
Result<> apply_for_scheduler(std::string_view list, const Option& option, ResourceList& resources) {
  const std::string unquoted = replace_all(list, "\"", "");
  for (const std::string_view item : split(unquoted, ';')) {
    const auto [key, value] = cut(item, item.find(':') < item.find('=') ? ':' : '=');
    if (value.value_or("").empty() || !is_standard_resource(lowercase(key))) {
      return unsupported(quote(fmt::format("x={}", item)));
    }
    DROVER_CHECK(resources.add(lowercase(key), *value, option));
  }
  return {};
}

Result<> set_umask(std::string_view value, Origin origin, Command& command) {
  // Torque reads a mask with no leading zero as decimal.
  const bool is_octal = origin == Origin::pro || value.starts_with('0');
  command.umask = parse_integer<uint32_t>(value, is_octal ? 8 : 10);
  if (command.umask.value_or(UINT32_MAX) > 0777) {
    return fail(Fault::invalid, "{} is not a umask; write it like 022", quote(value));
  }
  return {};
}

Result<> apply_to_job(const std::string& key, const std::string& value, const Submitter& submitter,
                      JobSpec& spec) {
  if (key == "depend") {
    DROVER_TRY(const DependList list, parse_depend(value));
    std::ranges::copy(list.after, std::back_inserter(spec.dependencies));
    spec.expected_dependencies = list.on > 0 ? list.on : spec.expected_dependencies;
  } else if (key == "stagein") {
    DROVER_TRY(spec.command.stage_in.emplace_back(), parse_transfer(value, submitter));
  } else if (key == "stageout") {
    DROVER_TRY(const Transfer transfer, parse_transfer(value, submitter));
    spec.command.stage_out.push_back(
        staged_out(transfer.on_node, transfer.on_submit_host, submitter));
  } else if (key == "group_list") {
    spec.group = spec.command.group = cut(value, '@').first;
  } else if (key == "interactive") {
    spec.command.is_interactive = is_true(value);
  } else if (key == "block") {  // The value is only checked here, since it is qsub that waits.
    return check_choice(lowercase(value), "true false");
  } else if (key == "sandbox") {  // The translator reads these two once it knows all options.
    return check_choice(lowercase(value), "home private");
  } else if (key == "max_run_subjobs") {
    DROVER_CHECK(parse_count(value));
  } else {
    return unsupported(quote(key));
  }
  return {};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> split_extensions(std::string_view list) {
  // Commas separate the settings, but also the items within depend=, stagein=, stageout= and
  // Maui's lists. An item with no equals sign therefore continues the setting before it.
  std::vector<std::pair<std::string, std::string>> settings;
  for (const std::string_view item : split(list, ',')) {
    const auto [name, value] = cut(item, '=');
    const bool goes_on =
        !settings.empty() && is_one_of(settings.back().first, "depend stagein stageout");
    const bool is_in_list = !settings.empty() && settings.back().first == "x" &&
                            item.find(':') == std::string_view::npos;
    if (value) {
      settings.emplace_back(lowercase(name), *value);
    } else if (is_in_list) {
      settings.back().second += fmt::format(",{}", item);
    } else {
      settings.emplace_back(goes_on ? settings.back().first : "x", item);
    }
  }
  return settings;
}

std::optional<std::string> extension_value(const std::vector<Option>& options,
                                           std::string_view name) {
  std::optional<std::string> last;
  for (const Option& option : options) {
    for (const auto& [key, value] : split_extensions(option.letter == 'W' ? option.value : "")) {
      last = key == name ? value : last;
    }
  }
  return last;
}

Result<std::vector<Dependency>> successors_in(const std::vector<Option>& options) {
  std::vector<Dependency> successors;
  for (const Option& option : options) {
    for (const auto& [key, value] : split_extensions(option.letter == 'W' ? option.value : "")) {
      if (key == "depend") {
        DROVER_TRY(const DependList list, parse_depend(value));
        std::ranges::copy(list.before, std::back_inserter(successors));
      }
    }
  }
  return successors;
}

bool is_true(std::string_view value) { return is_one_of(lowercase(value), "true t yes y 1"); }

Result<> apply_extensions(const Option& option, Origin origin, const Submitter& submitter,
                          JobSpec& spec, ResourceList& resources, Warnings& warnings) {
  for (const auto& [key, value] : split_extensions(option.value)) {
    if (key == "x") {
      DROVER_CHECK(apply_for_scheduler(value, option, resources));
    } else if (key == "umask") {
      DROVER_CHECK(set_umask(value, origin, spec.command));
    } else if (is_one_of(key,
                         "job_radix fault_tolerant tolerate_node_failures "
                         "release_nodes_on_stageout run_count")) {
      warnings.push_back(fmt::format("{}: {} has no effect", option.place, key));
    } else {
      DROVER_CHECK(apply_to_job(key, value, submitter, spec));
    }
  }
  return {};
}

}  // namespace drover::frontend::pbs
