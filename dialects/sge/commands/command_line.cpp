#include "dialects/sge/commands/command_line.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/registry.hpp"
#include "dialects/sge/options.hpp"
#include "dialects/sge/resources.hpp"
#include "dialects/sge/values.hpp"
#include "os/host.hpp"

namespace drover::frontend::sge {
namespace {

/// The resources that Torque or PBS Pro define, and that mean the same with a Grid Engine script.
constexpr std::string_view kTorqueResources =
    "cput feature file gpus host mem ncpus ngpus nice nodes pcput place pmem procs pvmem select "
    "vmem walltime";

bool is_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

std::vector<ResourceItem> resources_of(const std::vector<Option>& options) {
  std::vector<ResourceItem> items;
  for (const Option& option : options) {
    if (option.name == "l") {
      add_resource_items(option, items);
    }
  }
  return items;
}

bool is_own_resource(const ResourceItem& item) {
  return item.name.starts_with("h_") || item.name.starts_with("s_") ||
         is_one_of(item.name, "mem_free m_mem_free virtual_free mem_total ram_free tmem qname");
}

/// Whether Torque has no reading of this option. `value` is the word after it.
bool is_own_option(std::string_view word, const std::string& value, bool is_value_last) {
  if (word == "-b" || word == "-j" || word == "-R") {
    return is_one_of(lowercase(value), word == "-j" ? "y yes no" : "y yes n no");
  }
  if (word == "-l") {
    return std::ranges::any_of(resources_of({{0, value, "", "l"}}), is_own_resource);
  }
  if (word == "-o" || word == "-e") {
    return std::ranges::any_of(
        std::array{"$JOB_ID", "$JOB_NAME", "$TASK_ID"},
        [&](const char* name) { return value.find(name) != std::string::npos; });
  }
  if (word == "-w") {
    std::error_code absent;
    return is_one_of(value, "e w n p v") && !std::filesystem::is_directory(value, absent);
  }
  // To Torque, "-wd job.sh" is "-w d" and a script.
  if (is_one_of(word, "-wd -dc -dl -ot -now")) {
    return !is_value_last || !is_file(value);
  }
  return word == "-@" || is_one_of(word, "-mods -adds") || (word.size() > 2 && is_option(word));
}

/// Walks through the options as Torque would, so that a value is not taken for an option.
bool has_own_option(const Arguments& arguments, std::string_view torque_letters) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word.size() < 2 || !word.starts_with('-') || word == "--") {
      return false;
    }
    if (is_own_option(word, i + 1 < arguments.size() ? arguments[i + 1] : "",
                      i + 2 == arguments.size())) {
      return true;
    }
    const auto takes_value = [&](char letter) {
      return torque_letters.find(std::string{letter, ':'}) != std::string_view::npos;
    };
    const auto first_with_value = std::find_if(word.begin() + 1, word.end(), takes_value);
    i += first_with_value + 1 == word.end() ? 1U : 0U;
  }
  return false;
}

/// The script's #$ options, if those are the directives that count in it.
std::optional<ParsedArguments> own_directives(const Script& script) {
  if (script.text->find(kPrefix) == std::string::npos) {
    return std::nullopt;
  }
  Warnings ignored;
  auto found = find_foreign_directives(script, ignored).value_or(std::nullopt);
  if (!found || found->prefix != kPrefix) {
    return std::nullopt;
  }
  return ParsedArguments{std::move(found->options)};
}

void warn_of_differences(const ParsedArguments& line, const ParsedArguments& directives,
                         Warnings& warnings) {
  const auto add = [&](std::string_view what) {
    warnings.push_back(fmt::format(
        "{}, as under Torque; for Grid Engine's meaning, set {}=gridengine", what, kQsubVariable));
  };
  for (const Option& option : line.options) {
    if (is_one_of(option.name, "o e") && !option.value.starts_with('/') && !directives.has("cwd")) {
      add(fmt::format("the path of {} starts from this directory", option.place));
    }
  }
  if (directives.has("pe") &&
      std::ranges::count(resources_of(line.options), "mem", &ResourceItem::name) > 0) {
    add("-l mem is for the whole job and not for each slot");
  }
  if (line.operands.size() > 1) {
    add("the words after the script are options of qsub");
  }
}

}  // namespace

bool is_own_command_line(const Arguments& arguments, std::string_view torque_letters) {
  if (os::variable(kQsubVariable) == "gridengine" || has_own_option(arguments, torque_letters)) {
    return true;
  }
  const Result<ParsedArguments> own = parse_options(arguments, "");
  if (!own || own->dashes_at || own->operands.size() < 2 || !is_file(own->operands.front())) {
    return false;
  }
  const Result<ParsedArguments> torque = parse_short_options(arguments, torque_letters);
  if (torque && torque->operands.size() < 2) {
    return false;
  }
  const Result<Script> script = read_script(own->operands.front());
  return script && own_directives(*script);
}

bool is_own_submission(const Arguments& arguments, const Script& script, Warnings& warnings) {
  const std::optional<ParsedArguments> directives = own_directives(script);
  if (!directives) {
    return false;
  }
  const Result<ParsedArguments> line = parse_options(arguments, "");
  if (!line || line->has("C")) {
    return false;
  }
  const std::vector<ResourceItem> resources = resources_of(line->options);
  const auto of_torque = std::ranges::count_if(
      resources, [](const ResourceItem& item) { return is_one_of(item.name, kTorqueResources); });
  const bool is_for_qsub = directives->has("terse") || says_yes(*directives, "sync") ||
                           says_yes(*directives, "now") ||
                           is_one_of(directives->value("w").value_or("n"), "v p");
  const bool has_torque_value = of_torque > 0 || is_one_of(line->value("j").value_or("n"), "oe eo");
  if (!has_torque_value && line->operands.size() < 2 && (is_for_qsub || !resources.empty())) {
    return true;
  }
  warn_of_differences(*line, *directives, warnings);
  return false;
}

}  // namespace drover::frontend::sge
