#include "dialects/condor/submit_file.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/options.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover::frontend::condor {
namespace {

constexpr size_t kMostVariables = 100;
/// A bound on the total size of the values that one file gives to macros.
constexpr Bytes kMostDefined = mebibytes(32);

/// A line together with those that continue it after a backslash.
struct LogicalLine {
  size_t number;
  std::string text;
};

std::vector<LogicalLine> logical_lines(const Script& file) {
  std::vector<LogicalLine> lines;
  bool goes_on = false;
  size_t number = file.first_line;
  for (const std::string_view written : split(*file.text, '\n')) {
    const std::string_view line = trim(written);
    if (!line.starts_with('#') && (goes_on || !line.empty())) {
      std::string& text = (goes_on ? lines.back() : lines.emplace_back(LogicalLine{number})).text;
      goes_on = line.ends_with('\\');
      text += line.substr(0, line.size() - (goes_on ? 1 : 0));
    }
    ++number;
  }
  return lines;
}

bool is_queue_statement(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  return !words.empty() && lowercase(words[0]) == "queue" &&
         (words.size() == 1 || !words[1].starts_with('='));
}

std::vector<std::string> items_of(std::string_view text) {
  const std::string blanks = replace_all(text, ",", " ");
  const std::vector<std::string_view> items = words_of(blanks);
  return {items.begin(), items.end()};
}

/// The lines that are neither blank nor comments. It stops early once there are more than a
/// submission could hold.
std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (std::optional<std::string_view> rest = without_bom(text);
       rest && lines.size() <= limits::kJobsPerSubmission;) {
    const auto [line, after] = cut(*rest, '\n');
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      lines.emplace_back(line);
    }
    rest = after;
  }
  return lines;
}

/// Splits a line into one value for each variable. The last variable takes the rest of the line.
std::vector<std::string> row_of(std::string_view line, size_t variables) {
  std::vector<std::string> row;
  for (line = trim(line); row.size() + 1 < variables;) {
    const size_t end = std::min(line.find_first_of(", \t"), line.size());
    row.emplace_back(line.substr(0, end));
    line = trim(line.substr(end));
    line = trim(line.substr(line.starts_with(',') ? 1 : 0));
  }
  row.emplace_back(line);
  return row;
}

std::vector<std::string> matches_of(std::vector<std::string> patterns) {
  const std::string kind = patterns.empty() || !is_one_of(lowercase(patterns.front()), "files dirs")
                               ? ""
                               : lowercase(patterns.front());
  std::vector<std::string> paths;
  for (const std::string& pattern : std::span(patterns).subspan(kind.empty() ? 0 : 1)) {
    if (paths.size() > limits::kJobsPerSubmission) {
      break;
    }
    for (const std::string& path : os::paths_matching(pattern)) {
      if (std::error_code ignored;
          kind.empty() || std::filesystem::is_directory(path, ignored) == (kind == "dirs")) {
        paths.emplace_back(path);
      }
    }
  }
  return paths;
}

Result<> read_rows(QueueStatement& queue, const std::string& keyword, std::string_view source) {
  const bool is_inline = source.starts_with('(');
  if (source.starts_with('[') || source.ends_with('|') || (is_inline && !source.ends_with(')'))) {
    return unsupported("a slice, a command or an unclosed list after queue");
  }
  std::string text(is_inline ? source.substr(1, source.size() - 2) : source);
  if (keyword == "from" && !is_inline) {
    DROVER_TRY(text, os::read_file(text, limits::kJobsFile));
  }
  std::vector<std::string> lines = keyword == "from" ? lines_of(text) : items_of(text);
  if (keyword == "matching") {
    lines = matches_of(std::move(lines));
  }
  if (lines.size() > limits::kJobsPerSubmission || queue.variables.size() > kMostVariables) {
    return fail(Fault::over_limit,
                "a queue statement may have {} items and {} variables; submit in parts",
                limits::kJobsPerSubmission, kMostVariables);
  }
  queue.rows.clear();
  std::ranges::transform(lines, std::back_inserter(queue.rows), [&](const std::string& line) {
    return row_of(line, queue.variables.size());
  });
  return {};
}

/// Reads what follows the word queue: "[COUNT] [VARIABLES in|from|matching SOURCE]".
Result<> read_queue(QueueStatement& queue, std::string_view text) {
  queue.count = 1;
  queue.variables.clear();
  queue.rows = {{}};
  while (!trim(text).empty()) {
    text = trim(text);
    const std::string word =
        lowercase(text.substr(0, std::max<size_t>(text.find_first_of(" \t\n("), 1)));
    text.remove_prefix(word.size());
    if (is_one_of(word, "in from matching")) {
      queue.variables.resize(std::max<size_t>(queue.variables.size(), 1), "item");
      return read_rows(queue, word, trim(text));
    }
    if (starts_with_digit(word) && queue.variables.empty()) {
      DROVER_TRY(queue.count, parse_count(word, 0));
    } else {
      std::ranges::move(items_of(word), std::back_inserter(queue.variables));
    }
  }
  return queue.variables.empty() ? Result<>{}
                                 : fail(Fault::invalid,
                                        "write it like: queue 10, queue x in (a b), queue x from "
                                        "FILE, or queue x matching *.dat");
}

Result<std::string> expand_within(std::string_view text, const Macros& macros,
                                  const Builtins& builtins, size_t& budget) {
  std::string result;
  for (size_t open = text.find('('); open != std::string_view::npos; open = text.find('(')) {
    const size_t dollar = text.rfind('$', open);
    const std::string_view function =
        dollar == std::string_view::npos ? "?" : text.substr(dollar + 1, open - dollar - 1);
    const size_t close = text.find(')', open);
    if (close == std::string_view::npos || !std::ranges::all_of(function, [](unsigned char c) {
          return std::isalpha(c) != 0 || c == '_';
        })) {
      result += literal_template(text.substr(0, open + 1));
      text.remove_prefix(open + 1);
      continue;
    }
    const auto [written, otherwise] = cut(text.substr(open + 1, close - open - 1), ':');
    const std::string name = lowercase(written);
    if (budget-- == 0 || result.size() > limits::kArguments.count) {
      return fail(Fault::over_limit, "{} is defined by itself, or grows too long", quote(written));
    }
    DROVER_CHECK((function.empty() || function == "ENV") && !text.substr(0, dollar).ends_with('$')
                     ? Result<>{}
                     : unsupported(quote(text.substr(dollar, close + 1 - dollar))));
    result += literal_template(text.substr(0, dollar));
    if (function == "ENV" || builtins.contains(name)) {
      result += function == "ENV"
                    ? literal_template(os::variable(std::string(written).c_str()).value_or(""))
                    : builtins.at(name);
    } else {
      DROVER_TRY(
          const std::string inner,
          expand_within(macros.contains(name) ? macros.at(name).value : otherwise.value_or(""),
                        macros, builtins, budget));
      result += inner;
    }
    text.remove_prefix(close + 1);
  }
  return result + literal_template(text);
}

Result<> define(QueueStatement& queue, std::string_view line, Bytes& defined) {
  Macros& macros = queue.macros;
  const auto [written, value] = cut(line, '=');
  const std::string name = lowercase(trim(written));
  if (!value || words_of(name).size() != 1) {
    return fail(Fault::invalid,
                "{} is not like name = value; if, include and the like are not supported",
                quote(line));
  }
  // A macro may refer to its own earlier value. The size is worked out first, since each such
  // reference can multiply it.
  const std::string self_reference = fmt::format("$({})", trim(written));
  const std::string before = macros.contains(name) ? macros.at(name).value : "";
  size_t size = trim(*value).size();
  for (size_t at = value->find(self_reference); at != std::string_view::npos;
       at = value->find(self_reference, at + self_reference.size())) {
    size = size - self_reference.size() + before.size();
  }
  defined.count += size;
  if (size > limits::kArguments.count || defined > kMostDefined) {
    return fail(Fault::over_limit, "{} grows too long; a value may have {}, and all together {}",
                quote(name), format_size(limits::kArguments), format_size(kMostDefined));
  }
  macros[name] = {replace_all(trim(*value), self_reference, before), queue.place};
  queue.newly_defined.insert(name);
  return {};
}

/// Whether the lines up to the first queue statement name an executable, and contain nothing that
/// could only be in a script.
bool starts_as_submit_file(const std::vector<LogicalLine>& lines) {
  bool has_executable = false;
  for (const auto& [number, text] : lines) {
    if (is_queue_statement(text)) {
      return has_executable || lowercase(text).find("executable") != std::string::npos;
    }
    const auto [written, value] = cut(text, '=');
    const std::string name = lowercase(written);
    const std::vector<std::string_view> words = words_of(name);
    if (words.empty() || ((!value || words.size() != 1) &&
                          !is_one_of(words.front(), "if elif else endif include"))) {
      return false;
    }
    has_executable = has_executable || words.front() == "executable";
  }
  return false;
}

}  // namespace

bool is_submit_file(const Script& file) {
  const std::vector<LogicalLine> lines = logical_lines(file);
  // HTCondor treats a #! line as a comment, so a submit file may have one. But so does a script
  // that writes submit files, which is why the test is stricter here.
  if (file.text->starts_with("#!") &&
      cut(*file.text, '\n').first.find("condor_submit") == std::string_view::npos) {
    return starts_as_submit_file(lines);
  }
  // A shell script has no command called queue, and no blanks around the equals sign of an
  // assignment.
  return std::ranges::any_of(lines, [](const LogicalLine& line) {
    const std::string_view name = cut(line.text, '=').first;
    return is_queue_statement(line.text) ||
           (lowercase(trim(name)) == "executable" && name != trim(name));
  });
}

Result<> for_each_queue_statement(const Script& file,
                                  const std::function<Result<>(const QueueStatement&)>& visit) {
  const std::vector<LogicalLine> lines = logical_lines(file);
  QueueStatement queue;
  Bytes defined;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    queue.place = fmt::format("{}:{}", file.path, line->number);
    const auto at_line = [&](const Error& error) { return fail_at(queue.place, error).value(); };
    if (!is_queue_statement(line->text)) {
      DROVER_CHECK(define(queue, line->text, defined).map_error(at_line));
      continue;
    }
    DROVER_TRY(
        const std::string expanded,
        expand(line->text.substr(std::size("queue") - 1), queue.macros, {}).map_error(at_line));
    std::string statement = fill_template(expanded, {});
    for (bool is_open = statement.find('(') != std::string::npos && !statement.ends_with(')');
         is_open && line + 1 != lines.end(); is_open = line->text != ")") {
      statement += "\n" + (++line)->text;
    }
    DROVER_CHECK(read_queue(queue, statement).map_error(at_line));
    DROVER_CHECK(visit(queue));
    queue.newly_defined.clear();
  }
  return {};
}

Builtins builtin_macros(const std::string& cluster, const std::string& process,
                        const std::string& step, size_t row) {
  return {{"cluster", cluster},
          {"clusterid", cluster},
          {"process", process},
          {"procid", process},
          {"step", step},
          {"row", std::to_string(row)},
          {"itemindex", std::to_string(row)},
          {"dollar", "$"}};
}

void add_items(Builtins& builtins, const QueueStatement& queue,
               const std::vector<std::string>& row) {
  for (size_t i = 0; i < queue.variables.size(); ++i) {
    builtins[queue.variables[i]] = literal_template(row.at(i));
  }
}

Result<std::string> expand(std::string_view text, const Macros& macros, const Builtins& builtins) {
  size_t budget = 500;
  return expand_within(text, macros, builtins, budget);
}

Result<std::vector<std::string>> split_arguments(std::string_view text) {
  if (text.starts_with('"') && (text.size() < 2 || !text.ends_with('"'))) {
    return fail(Fault::invalid,
                "the value starts with a double quote, and must end with one; a comment needs a "
                "line of its own");
  }
  if (!text.starts_with('"')) {
    const std::string plain = replace_all(text, "\\\"", "\"");
    const std::vector<std::string_view> words = words_of(plain);
    return std::vector<std::string>(words.begin(), words.end());
  }
  const std::string inner = replace_all(text.substr(1, text.size() - 2), "\"\"", "\"");
  std::vector<std::string> words;
  bool is_quoted = false;
  bool is_in_word = false;
  for (size_t i = 0; i < inner.size(); ++i) {
    if (!is_quoted && (inner[i] == ' ' || inner[i] == '\t')) {
      is_in_word = false;
      continue;
    }
    std::string& word = std::exchange(is_in_word, true) ? words.back() : words.emplace_back();
    if (inner[i] != '\'') {
      word += inner[i];
    } else if (is_quoted && inner.substr(i, 2) == "''") {
      word += inner[i++];
    } else {
      is_quoted = !is_quoted;
    }
  }
  if (is_quoted) {
    return fail(Fault::invalid, "a single quote is never closed; write two for one that is meant");
  }
  return words;
}

}  // namespace drover::frontend::condor
