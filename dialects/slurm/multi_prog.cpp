#include "dialects/slurm/multi_prog.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/steps/step_messages.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::slurm {
namespace {

/// Splits a line at blanks. Single quotes and a backslash protect what follows them, and double
/// quotes are ordinary characters, as under Slurm.
Result<Arguments> split_command(std::string_view line, const std::string& task,
                                const std::string& offset) {
  Arguments words;
  bool is_quoted = false;
  bool is_in_word = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char next = line[at];
    const bool was_in_word = std::exchange(is_in_word, is_quoted || (next != ' ' && next != '\t'));
    if (!is_in_word) {
      continue;
    }
    std::string& word = was_in_word ? words.back() : words.emplace_back();
    const std::string_view pair = line.substr(at, 2);
    if (next == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (pair == "%t" || pair == "%o")) {
      word += line[++at] == 't' ? task : offset;
    } else {
      word += !is_quoted && next == '\\' && pair.size() == 2 ? line[++at] : next;
    }
  }
  if (is_quoted || words.empty()) {
    return fail(Fault::invalid, "{}",
                is_quoted ? "a quote is not closed" : "the tasks have no program");
  }
  return words;
}

Result<> assign_line(std::string_view line, std::vector<Arguments>& commands, Bytes& size) {
  constexpr Bytes kMostInAll = mebibytes(64);
  const size_t blank = std::min(line.find_first_of(" \t"), line.size());
  const std::string_view list = line.substr(0, blank);
  const auto tasks = static_cast<uint32_t>(commands.size());
  uint64_t offset = 0;
  for (const std::string_view range : split(list, ',')) {
    const auto [low, high] = cut(range, '-');
    const auto first = list == "*" ? 0 : parse_integer<uint32_t>(low);
    const auto last = list == "*" ? tasks - 1 : parse_integer<uint32_t>(high.value_or(low));
    if (!first || !last || first > last || last >= tasks) {
      return fail(Fault::invalid, "{} is not among the step's tasks, which go from 0 to {}",
                  quote(range), tasks - 1);
    }
    for (uint32_t task = *first; task <= *last; ++task, ++offset) {
      if (!commands[task].empty() && list != "*") {
        return fail(Fault::invalid, "task {} already has a program", task);
      }
      if (commands[task].empty()) {
        size.count += line.size();
        DROVER_CHECK(size < kMostInAll
                         ? Result<>{}
                         : fail(Fault::over_limit, "the tasks' commands may take {} in all",
                                format_size(kMostInAll)));
        DROVER_TRY(commands[task],
                   split_command(line.substr(blank), std::to_string(task), std::to_string(offset)));
      }
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Arguments>> parse_multi_prog(std::string_view text, const std::string& file,
                                                uint32_t tasks) {
  if (tasks == 0 || tasks > steps::kMostTasks) {
    return fail(Fault::invalid, "a step may have from 1 to {} tasks", steps::kMostTasks);
  }
  std::vector<Arguments> commands(tasks);
  Bytes size;
  std::string line;
  size_t number = 0;
  for (const std::string_view piece : split(without_bom(text), '\n')) {
    ++number;
    line += piece.substr(0, piece.size() - (piece.ends_with('\r') ? 1 : 0));
    if (line.ends_with('\\')) {
      line.pop_back();
      continue;
    }
    const std::string whole(trim(std::exchange(line, {})));
    if (const Result<> assigned = whole.empty() || whole.starts_with('#')
                                      ? Result<>{}
                                      : assign_line(whole, commands, size);
        !assigned) {
      return fail_at(fmt::format("{}:{}", printable(file), number), assigned.error());
    }
  }
  if (const auto missing = std::ranges::find(commands, Arguments{}); missing != commands.end()) {
    return fail(Fault::invalid, "{} has no program for task {}; add a line for it, or one for *",
                printable(file), missing - commands.begin());
  }
  return commands;
}

}  // namespace drover::frontend::slurm
