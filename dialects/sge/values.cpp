#include "dialects/sge/values.hpp"

#include <algorithm>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/common/site_options.hpp"

namespace drover::frontend::sge {
namespace {

bool is_infinity(std::string_view text) { return lowercase(text) == "infinity"; }

}  // namespace

Result<bool> parse_answer(std::string_view text) {
  DROVER_CHECK(check_choice(lowercase(text), "y yes n no"));
  return lowercase(text).starts_with('y');
}

bool says_yes(const ParsedArguments& given, std::string_view name) {
  return parse_answer(given.value(name).value_or("n")).value_or(false);
}

Result<std::optional<Duration>> parse_time(std::string_view text) {
  if (is_infinity(text)) {
    return std::nullopt;
  }
  std::vector<std::string> fields;
  for (const std::string_view field : split(text, ':')) {
    fields.emplace_back(field.empty() ? "0" : field);
  }
  DROVER_TRY(const Duration duration, parse_duration(join(fields, ":")));
  return duration;
}

Result<std::optional<uint64_t>> parse_exact_size(std::string_view text) {
  if (is_infinity(text)) {
    return std::nullopt;
  }
  DROVER_TRY(const Bytes binary, parse_size(text));
  uint64_t size = binary.count;
  const size_t power = std::string_view("kmgt").find(text.back());
  for (size_t i = 0; power != std::string_view::npos && i <= power; ++i) {
    size = (size / 1024 * 1000) + (size % 1024 * 1000 / 1024);
  }
  return size;
}

Result<TaskRange> parse_task_range(std::string_view text) {
  std::string range(text);
  // Grid Engine also takes a colon for the dash, and the ends in either order.
  if (const size_t mark = range.find_first_of("-:"); mark != std::string::npos) {
    range[mark] = '-';
  }
  const auto [ends, step] = cut(range, ':');
  const auto first = parse_integer<MemberIndex>(cut(ends, '-').first);
  const auto last = parse_integer<MemberIndex>(cut(ends, '-').second.value_or(""));
  if (!first || !last) {
    DROVER_TRY(const ArraySpec array, parse_array(text));
    return TaskRange{array, array.indexes.ranges.back().last};
  }
  const auto [low, high] = std::minmax(*first, *last);
  DROVER_TRY(const ArraySpec array,
             parse_array(fmt::format("{}-{}:{}", low, high, step.value_or("1"))));
  return TaskRange{array, high, parse_integer<uint32_t>(step.value_or("1")).value_or(1)};
}

Result<std::string> parse_path(const Option& option, Warnings& warnings) {
  std::string_view text = option.value;
  if (const auto [host, rest] = cut(text, ':'); rest && host.find('/') == std::string_view::npos) {
    if (!host.empty()) {
      return fail(Fault::unsupported,
                  "a path for one host is not supported; remove {}, or start the path with a colon",
                  quote(fmt::format("{}:", host)));
    }
    text = *rest;
  }
  std::string path = literal_template(text);
  if (path == "~" || path.starts_with("~/")) {
    path.replace(0, 1, "$HOME");
  }
  for (const auto& [name, pattern] : {VariablePattern("$HOME", "{home}"),
                                      {"$USER", "{user}"},
                                      {"$JOB_ID", "{job}"},
                                      {"$JOB_NAME", "{name}"},
                                      {"$HOSTNAME", "{node}"},
                                      {"$TASK_ID", "{index}"}}) {
    path = replace_all(path, name, pattern);
  }
  if (path.find('$') != std::string::npos) {
    warnings.push_back(
        fmt::format("{}: a $ stays in {}, since only $HOME, $USER, $JOB_ID, $JOB_NAME, $HOSTNAME "
                    "and $TASK_ID are replaced, and only without braces",
                    option.place, quote(text)));
  }
  return path;
}

std::string with_each_name(std::string_view expression,
                           const std::function<std::string(std::string_view)>& rewrite) {
  std::string result;
  while (!expression.empty()) {
    const size_t end = std::min(expression.find_first_of("|&!()"), expression.size());
    if (const std::string_view name = trim(expression.substr(0, end)); !name.empty()) {
      result += rewrite(name);
    }
    result += expression.substr(end, 1);
    expression.remove_prefix(std::min(end + 1, expression.size()));
  }
  return result;
}

std::string host_constraint(std::string_view expression) {
  return with_each_name(expression, [](std::string_view name) {
    return name.starts_with('@') ? std::string(name.substr(1)) : host_term(name);
  });
}

}  // namespace drover::frontend::sge
