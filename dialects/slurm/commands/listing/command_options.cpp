#include "dialects/slurm/commands/listing/command_options.hpp"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {

Result<ParsedArguments> parse_command(const Arguments& arguments,
                                      std::span<const OptionSpec> option_specs,
                                      std::string_view variables) {
  DROVER_TRY(ParsedArguments words,
             parse_long_options(arguments, option_specs, Operands::anywhere));
  for (Option& option : words.options) {
    if (option.letter != 0) {
      option.name = std::ranges::find(option_specs, option.letter, &OptionSpec::letter)->name;
    }
  }
  const bool has_format = words.has('o') || words.has('O');
  for (const std::string_view pair : words_of(variables)) {
    const auto [variable, name] = cut(pair, '=');
    const OptionSpec& spec = *std::ranges::find(option_specs, name.value(), &OptionSpec::name);
    const auto value = os::variable(std::string(variable).c_str());
    if (value && !words.has(spec.name) && !(has_format && lowercase(spec.name) == "format")) {
      words.options.push_back({spec.letter, *value, std::string(variable), spec.name});
    }
  }
  DROVER_CHECK(check_clusters(join(list_in(words, "clusters"), ",")));
  return words;
}

std::vector<std::string> list_in(const ParsedArguments& words, std::string_view name) {
  std::vector<std::string> items;
  for (const Option& option : words.options) {
    if (option.name == name) {
      const std::vector<std::string_view> own = items_of(option.value);
      items.insert(items.end(), own.begin(), own.end());
    }
  }

  return items;
}

void print_preamble(const ParsedArguments& words, const std::string& cluster) {
  if (words.has('l') || words.has('i')) {
    print(format_local(os::now(), "%a %b %d %T %Y\n"));
  }
  if (!list_in(words, "clusters").empty()) {
    print(fmt::format("CLUSTER: {}\n", cluster));
  }
}

Result<int> show_repeatedly(const ParsedArguments& words, const std::function<Result<>()>& show) {
  DROVER_TRY(const uint32_t pause, words.has('i') ? parse_count(*words.value('i')) : 0);
  DROVER_CHECK(show());
  while (pause > 0 && std::putchar('\n') != EOF && std::fflush(stdout) == 0) {
    std::this_thread::sleep_for(std::chrono::seconds(pause));
    DROVER_CHECK(show());
  }
  return 0;
}

Result<> refuse_operands(const ParsedArguments& words) {
  if (!words.operands.empty()) {
    return fail(Fault::invalid, "Unknown arguments: {}; see --help", quote(words.operands.front()));
  }
  return {};
}

}  // namespace drover::frontend::slurm
