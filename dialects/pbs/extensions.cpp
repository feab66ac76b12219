#include "dialects/pbs/extensions.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {
namespace {

bool is_true(std::string_view value) { return is_one_of(lowercase(value), "true t yes y 1"); }

/// Reads -W x=, which passes settings such as "QOS:high;ADVRES:course" to Maui. Each is handled as
/// the resource of -l that means the same.
Result<> apply_for_scheduler(std::string_view list, const std::string& place,
                             ResourceList& resources) {
  for (std::string_view item : split(list, ';')) {
    item.remove_prefix(lowercase(item).starts_with("flags:advres:") ? std::size("flags:") - 1 : 0);
    const auto [key, value] = cut(item, item.find(':') < item.find('=') ? ':' : '=');
    if (!value || !is_one_of(lowercase(key), "qos advres gres hostlist naccesspolicy partition")) {
      return unsupported(quote(fmt::format("x={}", item)));
    }
    DROVER_CHECK(resources.add({'l', fmt::format("{}={}", key, *value), place}));
  }
  return {};
}

Result<> set_umask(std::string_view value, Command& command) {
  // Torque reads a mask with no leading zero as decimal.
  command.umask = parse_integer<uint32_t>(value, value.starts_with('0') ? 8 : 10);
  if (command.umask.value_or(UINT32_MAX) > 0777) {
    return fail(Fault::invalid, "{} is not a umask; write it like 022", quote(value));
  }
  return {};
}

Result<> apply_to_job(const std::string& key, const std::string& value, const Submitter& submitter,
                      JobSpec& spec) {
  if (key == "depend") {
    DROVER_TRY(const auto dependencies, parse_depend(value));
    std::ranges::copy(dependencies, std::back_inserter(spec.dependencies));
  } else if (key == "stagein") {
    DROVER_TRY(spec.command.stage_in.emplace_back(), parse_transfer(value, submitter));
  } else if (key == "stageout") {
    DROVER_TRY(const Transfer transfer, parse_transfer(value, submitter));
    spec.command.stage_out.push_back(
        staged_out(transfer.on_node, transfer.on_submit_host, submitter));
  } else if (key == "umask") {
    return set_umask(value, spec.command);
  } else if (key == "group_list") {
    spec.group = spec.command.group = cut(value, '@').first;
  } else if (key == "interactive") {
    spec.command.is_interactive = is_true(value);
  } else if (key == "block") {  // The value is only checked here, since it is qsub that waits.
    return check_choice(lowercase(value), "true false");
  } else {
    return unsupported(quote(key));
  }
  return {};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> split_extensions(std::string_view list) {
  // Commas separate the settings, but also the items within depend=, stagein= and stageout=. An
  // item with no equals sign therefore continues the setting before it.
  std::vector<std::pair<std::string, std::string>> settings;
  for (const std::string_view item : split(list, ',')) {
    const auto [name, value] = cut(item, '=');
    const bool goes_on =
        !settings.empty() && is_one_of(settings.back().first, "depend stagein stageout");
    if (value) {
      settings.emplace_back(lowercase(name), *value);
    } else {
      settings.emplace_back(goes_on ? settings.back().first : "x", item);
    }
  }
  return settings;
}

Result<> apply_extensions(const Option& option, const Submitter& submitter, Draft& draft,
                          ResourceList& resources, Warnings& warnings) {
  for (const auto& [key, value] : split_extensions(option.value)) {
    if (key == "x") {
      DROVER_CHECK(apply_for_scheduler(value, option.place, resources));
    } else if (is_one_of(key, "job_radix fault_tolerant")) {
      warnings.push_back(fmt::format("{}: {} has no effect", option.place, key));
    } else {
      DROVER_CHECK(apply_to_job(key, value, submitter, draft.spec));
    }
  }
  return {};
}

}  // namespace drover::frontend::pbs
