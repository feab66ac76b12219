#include "dialects/slurm/directives.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "core/base/text.hpp"
#include "dialects/slurm/options.hpp"

namespace drover::frontend::slurm {
namespace {

/// Pairs of another scheduler's option or resource, and the option of sbatch that it stands for.
using Equivalent = std::pair<std::string_view, std::string_view>;

constexpr auto kLsfEquivalents = std::to_array<Equivalent>({{"cwd", "chdir"},
                                                            {"e", "error"},
                                                            {"J", "job-name"},
                                                            {"m", "nodelist"},
                                                            {"M", "mem-per-cpu"},
                                                            {"n", "ntasks"},
                                                            {"o", "output"},
                                                            {"q", "partition"},
                                                            {"W", "time"},
                                                            {"x", "exclusive"}});

constexpr auto kPbsEquivalents = std::to_array<Equivalent>({{"a", "begin"},
                                                            {"A", "account"},
                                                            {"e", "error"},
                                                            {"h", "hold"},
                                                            {"J", "array"},
                                                            {"M", "mail-user"},
                                                            {"N", "job-name"},
                                                            {"o", "output"},
                                                            {"p", "nice"},
                                                            {"q", "partition"},
                                                            {"t", "array"},
                                                            {"cput", "time"},
                                                            {"depend", "dependency"},
                                                            {"file", "tmp"},
                                                            {"gpus", "gpus-per-node"},
                                                            {"mem", "mem"},
                                                            {"mpiprocs", "ntasks-per-node"},
                                                            {"naccelerators", "gpus-per-node"},
                                                            {"ncpus", "mincpus"},
                                                            {"nice", "nice"},
                                                            {"pcput", "time"},
                                                            {"proc", "constraint"},
                                                            {"select", "nodes"},
                                                            {"walltime", "time"}});

/// Collects the options of sbatch that other schedulers' directives stand for.
class ForeignReader {
 public:
  explicit ForeignReader(Warnings& warnings) : warnings_(&warnings) {}

  void read_lsf(const Option& option) {
    place_ = option.place;
    std::string text = option.value;
    if (option.name == "n") {
      text = cut(option.value, ',').second.value_or(option.value);
    } else if (option.name == "M" && parse_integer<uint64_t>(text)) {
      text += "K";
    }
    add(std::ranges::find(kLsfEquivalents, option.name, &Equivalent::first)->second, text);
  }

  void read_pbs(const Option& option) {
    place_ = option.place;
    if (option.letter == 'l') {
      read_resources(option.value);
    } else if (option.letter == 'W') {
      const auto [name, text] = cut(option.value, '=');
      add_equivalent(name, text.value_or(""));
    } else if (option.letter == 'm') {
      read_mail_events(lowercase(option.value));
    } else if (option.letter == 'v') {
      const auto earlier = read_.value("export");
      add("export", earlier ? *earlier + "," + option.value : option.value);
    } else {
      add_equivalent({&option.letter, 1}, option.value);
    }
  }

  std::vector<Option> take() { return std::move(read_.options); }

 private:
  void add(std::string_view name, std::string_view text) {
    read_.options.push_back(make_option(name, std::string(text), place_));
  }

  void add_equivalent(std::string_view name, std::string_view text) {
    const auto* known = std::ranges::find(kPbsEquivalents, name, &Equivalent::first);
    if (known != kPbsEquivalents.end()) {
      add(known->second, text);
    } else {
      warnings_->push_back(
          fmt::format("{}: sbatch ignores {}, as under Slurm; qsub reads it", place_, quote(name)));
    }
  }

  void read_mail_events(std::string_view letters) {
    for (const auto& [letter, type] :
         {std::pair('b', "BEGIN"), {'e', "END"}, {'a', "FAIL"}, {'n', "NONE"}}) {
      if (letters.find(letter) != std::string_view::npos) {
        add("mail-type", type);
      }
    }
  }

  void read_resources(std::string_view list) {
    for (const std::string_view item : split(list, ',')) {
      const auto [name, text] = cut(item, '=');
      if (name == "nodes") {
        read_nodes(text.value_or(""));
      } else if (is_one_of(name, "select ncpus mpiprocs")) {
        read_chunk(item);
      } else {
        add_equivalent(name, text.value_or(""));
      }
    }
  }

  /// Reads "select=2:ncpus=8:mpiprocs=4".
  void read_chunk(std::string_view chunk) {
    for (const std::string_view part : split(chunk, ':')) {
      const auto [name, text] = cut(part, '=');
      add_equivalent(name, text.value_or(""));
    }
    const auto number = [&](std::string_view name) {
      return parse_integer<uint32_t>(read_.value(name).value_or("")).value_or(0);
    };
    const uint32_t tasks = number("ntasks-per-node");
    if (chunk.starts_with("select") && tasks > 0 && number("mincpus") > tasks) {
      add("cpus-per-task", std::to_string(number("mincpus") / tasks));
    }
  }

  /// Reads "2:ppn=4" or "a+b". Slurm takes every word for the name of a node.
  void read_nodes(std::string_view request) {
    uint64_t nodes = 0;
    uint64_t cores = 0;
    std::vector<std::string> hosts;
    const std::string parts = replace_all(request, "+", ":");
    for (const std::string_view part : split(parts, ':')) {
      const auto [name, text] = cut(part, '=');
      if (starts_with_digit(part)) {
        nodes += parse_integer<uint32_t>(part).value_or(0);
      } else if (name == "ppn") {
        cores += parse_integer<uint32_t>(text.value_or("")).value_or(0);
      } else if (text) {
        add_equivalent(name, *text);
      } else {
        hosts.emplace_back(part);
      }
    }
    if (nodes > 0) {
      add("nodes", std::to_string(nodes));
    }
    if (cores > 0) {
      add("ntasks", std::to_string(cores * std::max<uint64_t>(nodes, 1)));
    }
    if (!hosts.empty()) {
      add("nodelist", join(hosts, ","));
    }
  }

  Warnings* warnings_;
  std::string place_;
  ParsedArguments read_;
};

Result<ParsedArguments> parse_lsf_line(const Arguments& words, const std::string& place) {
  std::vector<OptionSpec> known;
  known.reserve(kLsfEquivalents.size());
  for (const auto& [name, own] : kLsfEquivalents) {
    known.push_back({name, name == "x" ? Takes::nothing : Takes::value});
  }
  return parse_single_dash_options(words, known, place);
}

Result<ParsedArguments> parse_pbs_line(const Arguments& words, const std::string& place) {
  return parse_short_options(words, "a:A:c:C:e:hIj:J:k:l:m:M:N:o:p:q:r:S:t:u:v:VW:z", place);
}

/// The lines with this prefix. Slurm looks for them until it has passed 100 lines that are not
/// comments.
Result<std::vector<Directive>> foreign_lines(const Script& script, std::string_view prefix) {
  constexpr size_t kMostCommands = 100;
  std::vector<Directive> lines;
  if (script.text->find(prefix) == std::string::npos) {
    return lines;
  }
  size_t commands = 0;
  size_t number = script.first_line;
  for (const std::string_view line : split(*script.text, '\n')) {
    commands += line.starts_with('#') ? 0 : 1;
    if (commands <= kMostCommands && line.starts_with(prefix)) {
      if (lines.size() == kMostDirectives) {
        return fail(Fault::over_limit, "{}:{}: too many directives", script.path, number);
      }
      Script alone = script_of(fmt::format("{}{}", kPrefix, line.substr(prefix.size())));
      alone.path = script.path;
      alone.first_line = number;
      Warnings none;
      DROVER_TRY(const std::vector<Directive> found, scan_directives(alone, kPrefix, none));
      lines.insert(lines.end(), found.begin(), found.end());
    }
    ++number;
  }
  return lines;
}

/// Slurm joins all the lines before it parses them. So if the last option of a line lacks its
/// value, this gives it the first word of the next line.
void borrow_value(Directive& line, Directive& next, Warnings& warnings) {
  if (next.words.empty() || parse_options(line.words, line.place)) {
    return;
  }
  Arguments longer = line.words;
  longer.push_back(next.words.front());
  if (!parse_options(longer, line.place)) {
    return;
  }
  warnings.push_back(fmt::format("{}: {} has no value, so it takes {} from the next line",
                                 line.place, quote(line.words.back()), quote(longer.back())));
  line.words = std::move(longer);
  next.words.erase(next.words.begin());
}

}  // namespace

Result<std::vector<Option>> options_of_lines(const std::vector<Directive>& lines,
                                             Warnings& warnings) {
  std::vector<Directive> joined = lines;
  for (size_t i = 0; i < joined.size(); ++i) {
    const Arguments& words = joined[i].words;
    if (!words.empty() && is_one_of(lowercase(words.front()), "hetjob packjob")) {
      return fail(Fault::unsupported,
                  "{}: heterogeneous jobs are not supported; submit each part as a job of its own",
                  joined[i].place);
    }
    if (!words.empty() && words.back().starts_with('-') &&
        words.back().find('=') == std::string::npos && i + 1 < joined.size()) {
      borrow_value(joined[i], joined[i + 1], warnings);
    }
  }
  return options_of_directives(joined, parse_options, warnings);
}

Result<std::vector<Option>> options_of_foreign_lines(const Script& script, Warnings& warnings) {
  DROVER_TRY(std::vector<Directive> lines, foreign_lines(script, "#BSUB"));
  const bool is_lsf = !lines.empty();
  if (!is_lsf) {
    DROVER_TRY(lines, foreign_lines(script, "#PBS"));
  }
  const auto options =
      options_of_directives(lines, is_lsf ? parse_lsf_line : parse_pbs_line, warnings);
  if (!options) {
    return fail(options.error().fault, "{}, or give --ignore-pbs", options.error().message);
  }
  ForeignReader reader(warnings);
  for (const Option& option : *options) {
    is_lsf ? reader.read_lsf(option) : reader.read_pbs(option);
  }
  return reader.take();
}

}  // namespace drover::frontend::slurm
