#include "dialects/pbs/site/statements.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace drover::frontend::pbs {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trim(text)) {}

  [[nodiscard]] bool is_over() const { return rest_.empty(); }

  bool take(std::string_view sign) {
    const bool is_there = rest_.starts_with(sign);
    rest_ = trim(rest_.substr(is_there ? sign.size() : 0));
    return is_there;
  }

  /// Reads a name, which ends at a blank, a comma or an operator.
  std::string name() {
    size_t end = std::min(rest_.find_first_of(" \t,="), rest_.size());
    end -= end > 0 && rest_.substr(end).starts_with('=') &&
                   (rest_[end - 1] == '+' || rest_[end - 1] == '-')
               ? 1
               : 0;
    return std::string(advance(end));
  }

  std::optional<Change> change() {
    for (const auto& [sign, meaning] :
         {std::pair("=", Change::set), {"+=", Change::add}, {"-=", Change::take}}) {
      if (take(sign)) {
        return meaning;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_at_assignment() const {
    Scanner ahead = *this;
    const std::string word = ahead.name();
    return word.find_first_of(":\"'") == std::string::npos && ahead.change();
  }

  Result<std::string> value() {
    if (is_over() || (rest_.front() != '"' && rest_.front() != '\'')) {
      return std::string(advance(std::min(rest_.find_first_of(" \t,"), rest_.size())));
    }
    const size_t close = rest_.find(rest_.front(), 1);
    if (close == std::string_view::npos) {
      return fail(Fault::invalid, "a quote is never closed");
    }
    return std::string(advance(close + 1).substr(1, close - 1));
  }

 private:
  std::string_view advance(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_ = trim(rest_.substr(length));
    return taken;
  }

  std::string_view rest_;
};

template <class Enum>
Result<Enum> by_prefix(const std::string& word, std::string_view names) {
  const std::vector<std::string_view> all = split(names, ' ');
  const auto found = std::ranges::find_if(
      all, [&](std::string_view name) { return name.starts_with(lowercase(word)); });
  if (word.empty() || found == all.end()) {
    return fail(Fault::invalid, "{} is not one of: {}", quote(word), names);
  }
  return static_cast<Enum>(found - all.begin());
}

Result<Assignment> read_assignment(Scanner& text, bool needs_value) {
  Assignment assignment{text.name()};
  const std::optional<Change> change = text.change();
  if (assignment.name.empty() || change.has_value() != needs_value) {
    return fail(Fault::invalid, "write it like: {}",
                needs_value ? "set queue batch max_running = 10" : "unset queue batch max_running");
  }
  assignment.change = change.value_or(Change::set);
  for (bool goes_on = needs_value; goes_on; goes_on = text.take(",") && !text.is_at_assignment()) {
    DROVER_TRY(const std::string value, text.value());
    if (value.empty() && assignment.name != "note") {
      return fail(Fault::invalid, "{} has no value; give one, or unset it", quote(assignment.name));
    }
    for (const std::string_view item :
         assignment.name == "note" ? std::vector<std::string_view>{value} : split(value, ',')) {
      assignment.values.emplace_back(trim(item));
    }
  }
  text.take(",");
  return assignment;
}

/// Adds a line to the last statement, and starts a new statement at each semicolon outside quotes.
void add_line(std::vector<RawStatement>& raw_statements, std::string_view line, size_t number) {
  char open_quote = 0;
  for (const char c : line) {
    if (open_quote == 0 && c == '#') {
      break;
    }
    if (open_quote == 0 && c == ';') {
      raw_statements.push_back({number});
      continue;
    }
    if (c == open_quote || (open_quote == 0 && (c == '"' || c == '\''))) {
      open_quote = open_quote == 0 ? c : '\0';
    }
    raw_statements.back().text += c;
  }
  raw_statements.back().text += ' ';
}

}  // namespace

std::vector<RawStatement> split_statements(std::string_view text) {
  std::vector<RawStatement> raw_statements;
  bool goes_on = false;
  size_t number = 0;
  for (std::string_view line :
       split(without_bom(text), text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    ++number;
    if (!std::exchange(goes_on, trim(line).ends_with('\\') && !trim(line).starts_with('#'))) {
      raw_statements.push_back({number});
    }
    line = trim(line).substr(0, trim(line).size() - (goes_on ? 1 : 0));
    add_line(raw_statements, line, number);
  }
  for (RawStatement& raw : raw_statements) {
    raw.text = trim(raw.text);
  }
  std::erase_if(raw_statements, [](const RawStatement& one) { return one.text.empty(); });
  return raw_statements;
}

Result<Statement> parse_statement(std::string_view text) {
  Scanner scanner(text);
  Statement statement;
  const std::string first = scanner.name();
  DROVER_TRY(statement.verb,
             lowercase(first) == "exit"
                 ? Verb::quit
                 : by_prefix<Verb>(first, "active create delete set unset list print quit"));
  if (statement.verb == Verb::quit) {
    return statement;
  }
  DROVER_TRY(statement.object, by_prefix<Object>(scanner.name(), "server queue node"));
  const bool needs_values = statement.verb == Verb::set || statement.verb == Verb::create;
  // The object's name is optional. There is only one server, so a word after "server" is an
  // attribute unless another word follows it.
  Scanner ahead = scanner;
  ahead.name();
  const bool is_unnamed =
      needs_values
          ? scanner.is_at_assignment()
          : (statement.object == Object::server || statement.verb == Verb::unset) &&
                (ahead.is_over() || (statement.object == Object::server && ahead.take(",")));
  for (bool goes_on = !is_unnamed && !scanner.is_over(); goes_on; goes_on = scanner.take(",")) {
    statement.names.push_back(scanner.name());
  }
  while (!scanner.is_over()) {
    DROVER_TRY(statement.assignments.emplace_back(), read_assignment(scanner, needs_values));
  }
  if (statement.assignments.empty() &&
      (statement.verb == Verb::set || statement.verb == Verb::unset)) {
    return fail(Fault::invalid, "name an attribute, as in: set server scheduling = True");
  }
  return statement;
}

}  // namespace drover::frontend::pbs
