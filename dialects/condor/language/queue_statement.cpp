#include "dialects/condor/language/queue_statement.hpp"

#include <algorithm>
#include <optional>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/classad/evaluation.hpp"
#include "dialects/condor/classad/functions.hpp"

namespace drover::frontend::condor {
namespace {

constexpr size_t kMostVariables = 100;

/// A statement's text, divided at its keyword.
struct QueueParts {
  std::string_view head;
  std::string keyword;
  std::string_view tail;
};

QueueParts parts_of(std::string_view text) {
  for (std::string_view rest = trim(text); !rest.empty();) {
    const size_t size = std::clamp<size_t>(rest.find_first_of(" \t\n(["), 1, rest.size());
    if (std::string word = lowercase(rest.substr(0, size)); is_one_of(word, "in from matching")) {
      return {text.substr(0, rest.data() - text.data()), std::move(word), trim(rest.substr(size))};
    }
    rest = trim(rest.substr(size));
  }
  return {text};
}

/// Reads the count, which is an expression, and the names that follow it.
Result<> read_head(QueueStatement& queue, const QueueParts& parts) {
  std::string_view count = trim(parts.head);
  while (!parts.keyword.empty() && queue.variables.size() <= kMostVariables) {
    const std::string_view name = count.substr(count.find_last_of(", \t") + 1);
    if (!is_macro_name(name) || starts_with_digit(name)) {
      break;
    }
    queue.variables.insert(queue.variables.begin(), lowercase(name));
    count.remove_suffix(name.size());
    count = count.substr(0, count.find_last_not_of(", \t") + 1);
  }
  if (!parts.keyword.empty() && queue.variables.empty()) {
    queue.variables = {"item"};
  }
  const int64_t number =
      count.empty() ? 1 : evaluate_constant(count).value_or(Value{}).whole_number().value_or(-1);
  if (queue.variables.size() > kMostVariables || std::cmp_greater(number, limits::kArrayMembers)) {
    return fail(Fault::over_limit, "a queue statement may have a count of {} and {} variables",
                limits::kArrayMembers, kMostVariables);
  }
  if (number < 0) {
    return fail(Fault::invalid,
                "{} is no count; write it like: queue 10, queue x in (a b), queue x from FILE, or "
                "queue x matching *.dat",
                quote(count));
  }
  queue.count = static_cast<uint32_t>(number);
  return {};
}

/// A selection from a list, as in Python's "[start:stop:step]".
struct Slice {
  std::optional<int32_t> start;
  std::optional<int32_t> stop;
  std::optional<int32_t> step;

  [[nodiscard]] std::vector<QueueItem> of(std::vector<std::string> all) const {
    const auto size = static_cast<int64_t>(all.size());
    const auto place = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? size + at : at, 0, size);
    };
    std::vector<QueueItem> items;
    for (int64_t at = place(start.value_or(0)); at < place(stop.value_or(size));
         at += step.value_or(1)) {
      items.push_back({static_cast<size_t>(at), std::move(all[at])});
    }
    return items;
  }
};

/// Removes a slice from the start of the text, if there is one.
Result<Slice> take_slice(std::string_view& text) {
  const auto [inside, rest] = cut(text.substr(std::min<size_t>(text.size(), 1)), ']');
  if (!text.starts_with('[') || !rest ||
      inside.find_first_not_of("0123456789-: ") != std::string_view::npos) {
    return Slice{};
  }
  std::vector<std::optional<int32_t>> numbers;
  bool is_valid = true;
  for (const std::string_view number : split(inside, ':')) {
    is_valid =
        (numbers.emplace_back(parse_integer<int32_t>(trim(number))) || trim(number).empty()) &&
        is_valid;
  }
  numbers.resize(std::max<size_t>(numbers.size(), 3));
  if (!is_valid || numbers.size() > 3 || numbers[2].value_or(1) < 1) {
    return fail(Fault::invalid, "write the slice like [2:10] or [::2], with a step above 0");
  }
  text = trim(*rest);
  return Slice{numbers[0], numbers[1], numbers[2]};
}

/// The lines that are not blank. It stops early once there are more than a submission could hold.
std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (std::optional<std::string_view> rest = without_bom(text);
       rest && lines.size() <= limits::kJobsPerSubmission;) {
    const auto [line, after] = cut(*rest, '\n');
    if (!trim(line).empty()) {
      lines.emplace_back(trim(line));
    }
    rest = after;
  }
  return lines;
}

Result<std::vector<std::string>> read_list(std::string_view keyword, std::string_view kind,
                                           std::string_view source, Sources& sources) {
  const bool is_inline = source.starts_with('(');
  if (source.empty() || (is_inline && !source.ends_with(')'))) {
    return fail(Fault::invalid,
                "the list is missing or never closed; a list of several lines ends with a line "
                "that starts with )");
  }
  const std::string_view text = is_inline ? source.substr(1, source.size() - 2) : source;
  if (keyword == "in") {
    return items_of(text);
  }
  if (keyword == "from") {
    return is_inline ? lines_of(text) : sources.read(text, limits::kJobsFile).map(lines_of);
  }
  DROVER_TRY(std::vector<std::string> paths, sources.find_paths(items_of(text)));
  std::erase_if(paths, [&](const std::string& path) {
    return kind == (path.ends_with('/') ? "files" : "dirs");
  });
  return paths;
}

/// Removes the word after "matching" that says what to match, if there is one.
std::string take_kind(QueueParts& parts) {
  std::string word = lowercase(parts.tail.substr(0, parts.tail.find_first_of(" \t\n([")));
  if (parts.keyword != "matching" || !is_one_of(word, "files dirs any")) {
    return "";
  }
  parts.tail = trim(parts.tail.substr(word.size()));
  return word;
}

}  // namespace

bool opens_list(std::string_view text) {
  QueueParts parts = parts_of(text);
  take_kind(parts);
  return take_slice(parts.tail) && parts.tail.starts_with('(') && !parts.tail.ends_with(')');
}

Result<QueueStatement> read_queue_statement(std::string_view text, Sources& sources) {
  QueueParts parts = parts_of(text);
  QueueStatement queue{.items = {{}}};
  DROVER_CHECK(read_head(queue, parts));
  if (parts.keyword.empty()) {
    return queue;
  }
  const std::string kind = take_kind(parts);
  DROVER_TRY(const Slice slice, take_slice(parts.tail));
  DROVER_TRY(std::vector<std::string> list, read_list(parts.keyword, kind, parts.tail, sources));
  if (list.size() > limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "a queue statement may have {} items; submit in parts",
                limits::kJobsPerSubmission);
  }
  queue.items = slice.of(std::move(list));
  for (const QueueItem& item : queue.items) {
    DROVER_CHECK(check_no_marker(item.text));
  }
  return queue;
}

JobMacros job_macros(const QueueStatement& queue, const QueueItem& item, const Macros& file,
                     const std::string& cluster, const std::string& process,
                     const std::string& step) {
  const std::string row = std::to_string(item.position);
  JobMacros own = {{"step", step}, {"row", row}, {"itemindex", row}};
  std::erase_if(own, [&](const auto& macro) { return file.contains(macro.first); });
  own.insert(
      {{"cluster", cluster}, {"clusterid", cluster}, {"process", process}, {"procid", process}});
  // The last variable takes the rest of the line.
  std::string_view rest = item.text;
  for (const std::string& variable : queue.variables) {
    const size_t end = &variable == &queue.variables.back()
                           ? rest.size()
                           : std::min(rest.find_first_of(", \t"), rest.size());
    own[variable] = rest.substr(0, end);
    rest = trim(rest.substr(end));
    rest = trim(rest.substr(rest.starts_with(',') ? 1 : 0));
  }
  return own;
}

}  // namespace drover::frontend::condor
