#include "dialects/condor/language/macro_functions.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/classad/evaluation.hpp"
#include "dialects/condor/classad/functions.hpp"
#include "os/files.hpp"

namespace drover::frontend::condor {
namespace {

using Words = std::vector<std::string_view>;

Words arguments_in(std::string_view body) {
  Words words = split(body, ',');
  std::ranges::transform(words, words.begin(), trim);
  return words;
}

Result<Value> number_named(std::string_view word, Expander& expander) {
  DROVER_TRY(const std::string text, expander.value_or_itself(word));
  DROVER_CHECK(check_known(text));
  Value value = evaluate_constant(text).value_or(Value{});
  if (!value.whole_number()) {
    return fail(Fault::invalid, "{} is not a number; define it, as in n = 3", quote(text));
  }
  return value;
}

Result<int64_t> integer_named(std::string_view word, Expander& expander) {
  return number_named(word, expander).map([](const Value& value) { return *value.whole_number(); });
}

/// Formats a value as printf does. The format is checked first, since it comes from the user.
Result<std::string> formatted(std::string_view format, const Value& value) {
  const auto [before, after] = cut(format, '%');
  const std::string_view rest = after.value_or("");
  const size_t flags = std::min(rest.find_first_not_of("-+ 0123456789."), rest.size());
  const size_t at = std::min(rest.find_first_not_of('l', flags), rest.size());
  const std::string_view letter = rest.substr(at, 1);
  const std::string start = "%" + std::string(rest.substr(0, flags));
  std::array<char, 1024> text{};
  int size = -1;
  if (flags > std::size("-099.99")) {
    size = -1;
  } else if (value.is<std::string>()) {
    size = letter == "s" ? std::snprintf(text.data(), text.size(), (start + "s").c_str(),
                                         value.as<std::string>()->c_str())
                         : -1;
  } else if (is_one_of(letter, "d i u x X o")) {
    size = std::snprintf(text.data(), text.size(), (start + "ll" + letter.front()).c_str(),
                         static_cast<long long>(*value.whole_number()));
  } else if (is_one_of(letter, "f e E g G")) {
    size =
        std::snprintf(text.data(), text.size(), (start + letter.front()).c_str(), *value.number());
  }
  if (size < 0 || static_cast<size_t>(size) >= text.size()) {
    return fail(Fault::invalid, "{} is no format for this value; write it like %03d or %.2f",
                quote(format));
  }
  return fmt::format("{}{}{}", before, text.data(), rest.substr(at + 1));
}

Result<std::string> integer(std::string_view body, Expander& expander) {
  const auto [name, given] = cut(body, ',');
  const std::string_view format = given.value_or("%d");
  // The node can pad a job's number or index with zeros itself.
  DROVER_TRY(std::string text, expander.value_or_itself(trim(name)));
  if (text == marker("job") || text == marker("batch") || text == marker("index")) {
    const std::string_view width = format.substr(std::min<size_t>(format.size(), 2), 1);
    if (format == "%d" || (starts_with_digit(width) && format == fmt::format("%0{}d", width))) {
      return text.insert(text.size() - 1, fmt::format(":{}", width.empty() ? "0" : width));
    }
  }
  DROVER_TRY(const int64_t number, integer_named(trim(name), expander));
  return formatted(format, {number});
}

Result<std::string> real(std::string_view body, Expander& expander) {
  const auto [name, format] = cut(body, ',');
  DROVER_TRY(const Value number, number_named(trim(name), expander));
  return formatted(format.value_or("%.16G"), number);
}

Result<std::string> string(std::string_view body, Expander& expander) {
  const auto [name, format] = cut(body, ',');
  DROVER_TRY(const std::string text, expander.value_or_itself(trim(name)));
  DROVER_CHECK(check_known(text));
  const Value value = evaluate_constant(text).value_or(Value{});
  const Value result = value.is<std::string>() ? value : Value{text};
  return format ? formatted(*format, result) : to_string(result);
}

Result<std::string> evaluated(std::string_view body, Expander& expander) {
  DROVER_TRY(const std::string text, expander.value_or_itself(trim(body)));
  DROVER_CHECK(check_known(text));
  return evaluate_constant(text).map([](const Value& value) { return to_string(value); });
}

Result<std::string> part(std::string_view body, Expander& expander) {
  const Words words = arguments_in(body);
  if (words.size() != 2 && words.size() != 3) {
    return fail(Fault::invalid, "write it like $SUBSTR(name,1) or $SUBSTR(name,1,3)");
  }
  DROVER_TRY(const std::string text, expander.value_or_itself(fmt::format("$({})", words[0])));
  DROVER_CHECK(check_known(text));
  DROVER_TRY(const int64_t start, integer_named(words[1], expander));
  DROVER_TRY(const int64_t last, integer_named(words.back(), expander));
  return substring(text, start, words.size() == 3 ? std::optional(last) : std::nullopt);
}

/// Returns one item of a list, or a random one. A list of one word may be the name of a macro.
Result<std::string> item(std::string_view list, std::optional<int64_t> index, Expander& expander) {
  DROVER_TRY(const std::string text, list.find(',') == std::string_view::npos
                                         ? expander.value_or_itself(trim(list))
                                         : std::string(list));
  const Words items = arguments_in(text);
  DROVER_TRY(const uint64_t at,
             index ? static_cast<uint64_t>(*index) : expander.draw(items.size()));
  if (at >= items.size()) {
    return fail(Fault::invalid, "{} has no item {}; they count from 0", quote(text), *index);
  }
  return std::string(items[at]);
}

Result<std::string> choice(std::string_view body, Expander& expander) {
  const auto [name, list] = cut(body, ',');
  DROVER_TRY(const int64_t index, integer_named(trim(name), expander));
  return item(list.value_or(""), index, expander);
}

Result<std::string> random_integer(std::string_view body, Expander& expander) {
  const Words words = arguments_in(body);
  const auto number = [&](size_t at) {
    return at < words.size() ? parse_integer<int32_t>(words[at]) : std::nullopt;
  };
  const int64_t step = words.size() > 2 ? number(2).value_or(0) : 1;
  if (!number(0) || number(1) < number(0) || step < 1) {
    return fail(Fault::invalid, "write it like $RANDOM_INTEGER(1,100) or $RANDOM_INTEGER(0,90,10)");
  }
  DROVER_TRY(const uint64_t steps, expander.draw(((int64_t{*number(1)} - *number(0)) / step) + 1));
  return std::to_string(*number(0) + (static_cast<int64_t>(steps) * step));
}

Result<std::string> environment_value(std::string_view body, Expander& expander) {
  const auto [name, otherwise] = cut(body, ':');
  DROVER_CHECK(check_known(name));
  const auto value = expander.submitter().variable(name);
  DROVER_CHECK(check_no_marker(value.value_or("")));
  return value.value_or(std::string(otherwise.value_or("UNDEFINED")));
}

/// Returns the last `count` folders of a path that ends with a slash.
std::string_view last_folders(std::string_view folder, size_t count) {
  size_t begin = folder.size();
  for (; count > 0 && begin > 1; --count) {
    begin = folder.find_last_of('/', begin - 2) + 1;
  }
  return folder.substr(begin);
}

/// Picks the parts of a path that the letters p, d, n, x and b ask for.
std::string parts_of_path(std::string_view letters, std::string_view path) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  const std::string_view whole_folder = path.substr(0, path.rfind('/') + 1);
  const std::string_view file = path.substr(whole_folder.size());
  const size_t dot = file.rfind('.') == 0 ? file.size() : std::min(file.rfind('.'), file.size());
  if (!has('p') && !has('d')) {
    if (has('n')) {
      return std::string(has('x') ? file : file.substr(0, dot));
    }
    return std::string(has('x') ? file.substr(std::min(dot + (has('b') ? 1 : 0), file.size()))
                                : path);
  }
  std::string folder(has('d') ? last_folders(whole_folder, std::ranges::count(letters, 'd'))
                              : whole_folder);
  if (has('n') || has('x')) {
    return folder.append(has('x') ? file : file.substr(0, dot));
  }
  return has('b') && !folder.empty() ? folder.substr(0, folder.size() - 1) : folder;
}

Result<std::string> file_name(std::string_view letters, std::string_view body, Expander& expander) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  DROVER_TRY(const std::string text, expander.value_or_itself(body));
  std::string path(unquoted(text));
  if (has('f')) {
    DROVER_TRY(const std::string folder, expander.value_or_itself("$(initialdir:$(initial_dir))"));
    path = os::Path(expander.submitter().directory / folder / path).native();
  }
  std::ranges::replace(path, '\\', has('u') ? '/' : '\\');
  path = parts_of_path(letters, path);
  std::ranges::replace(path, '/', has('w') ? '\\' : '/');
  return has('q') ? fmt::format("{0}{1}{0}", has('a') ? '\'' : '"', path) : path;
}

struct MacroFunction {
  std::string_view name;
  Result<std::string> (*call)(std::string_view body, Expander& expander);
};

constexpr auto kMacroFunctions = std::to_array<MacroFunction>({
    {"ENV", environment_value},
    {"INT", integer},
    {"REAL", real},
    {"STRING", string},
    {"EVAL", evaluated},
    {"SUBSTR", part},
    {"CHOICE", choice},
    {"RANDOM_CHOICE", [](std::string_view body, Expander& e) { return item(body, {}, e); }},
    {"RANDOM_INTEGER", random_integer},
    {"BASENAME", [](std::string_view body, Expander& e) { return file_name("nx", body, e); }},
    {"DIRNAME", [](std::string_view body, Expander& e) { return file_name("p", body, e); }},
});

}  // namespace

bool is_macro_function(std::string_view name) {
  return std::ranges::count(kMacroFunctions, name, &MacroFunction::name) > 0 ||
         (name.starts_with('F') &&
          lowercase(name).find_first_not_of("fpdnxbqauw") == std::string::npos);
}

Result<std::string> call_macro_function(std::string_view name, std::string_view body,
                                        Expander& expander) {
  const auto* found = std::ranges::find(kMacroFunctions, name, &MacroFunction::name);
  return found == kMacroFunctions.end() ? file_name(lowercase(name.substr(1)), body, expander)
                                        : found->call(body, expander);
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace drover::frontend::condor
