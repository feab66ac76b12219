#include "dialects/condor/job/job_commands.hpp"

#include <algorithm>
#include <array>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/job/command_names.hpp"
#include "dialects/condor/language/macro_functions.hpp"

namespace drover::frontend::condor {
namespace {

constexpr size_t kDeepestAttributes = 16;
constexpr size_t kMostAttributeUses = 1000;

/// The attributes that a command sets, with what they are if it is absent.
struct CommandAttribute {
  std::string_view name;
  std::string_view command;
  Bytes unit;
  std::string_view otherwise;
};

constexpr auto kCommandAttributes = std::to_array<CommandAttribute>({
    {"requestcpus", "request_cpus", {}, "1"},
    {"requestgpus", "request_gpus", {}, "undefined"},
    {"requestmemory", "request_memory", kMebibyte, "1"},
    {"requestdisk", "request_disk", kKibibyte, "1"},
    {"jobmaxretries", "max_retries", {}, "undefined"},
    {"jobprio", "priority", {}, "0"},
    {"procid", "procid", {}, "0"},
    {"clusterid", "clusterid", {}, "0"},
});

Result<std::optional<Expression>> parse_if_any(std::string_view text) {
  if (text.empty()) {
    return std::nullopt;
  }
  return parse_expression(text).map([](Expression one) { return std::optional(std::move(one)); });
}

}  // namespace

JobCommands::JobCommands(const Macros& macros, const JobMacros& own, const Submitter& submitter,
                         std::optional<uint64_t> seed)
    : macros_(&macros), expander_(macros, own, submitter, seed) {}

Result<std::string> JobCommands::pattern(std::string_view command) {
  for (std::optional<std::string_view> rest = spellings_of(command); rest;) {
    const auto [name, after] = cut(*rest, ' ');
    rest = after;
    const std::string_view written = expander_.find(name).value_or("");
    if (written.empty()) {
      continue;
    }
    if (const auto found = macros_->find(name); found != macros_->end() && depth_ == 0) {
      place_ = fmt::format("{}: {}", found->second.place, shown_name(name));
    }
    DROVER_TRY(std::string expanded, expander_.expand(written));
    DROVER_TRY(const std::string value, fill_machine_macros(std::move(expanded)));
    // An attribute that stands for a command has its text in quotes.
    const bool is_attribute = name.starts_with("my.") && name != command;
    if (!trim(value).empty()) {
      return std::string(is_attribute && std::ranges::count(value, '"') == 2 ? unquoted(trim(value))
                                                                             : trim(value));
    }
  }
  return "";
}

Result<std::string> JobCommands::text(std::string_view command) {
  DROVER_TRY(std::string value, pattern(command));
  DROVER_CHECK(check_known(value));
  read_[std::string(command)] = value;
  return value;
}

Result<bool> JobCommands::flag(std::string_view command, bool otherwise) {
  DROVER_TRY(const std::string value, text(command).map(lowercase));
  if (value.empty() || is_one_of(value, "yes no y n t f")) {
    return value.empty() ? otherwise : is_one_of(value, "yes y t");
  }
  const std::optional<bool> truth = evaluate_constant(value).value_or(Value{}).truth();
  if (!truth) {
    return fail(Fault::invalid, "{} is neither true nor false", quote(value));
  }
  return *truth;
}

Result<std::optional<Expression>> JobCommands::expression(std::string_view command) {
  return text(command).and_then(parse_if_any);
}

Result<std::optional<int64_t>> JobCommands::integer(std::string_view command) {
  DROVER_TRY(const auto written, expression(command));
  if (!written || (written->kind == Expression::Kind::literal && written->value.is<Undefined>())) {
    return std::nullopt;
  }
  return integer_of(*written).map([](int64_t number) { return std::optional(number); });
}

Result<std::optional<Expression>> JobCommands::size(std::string_view command, Bytes unit) {
  DROVER_TRY(const std::string value, text(command));
  const std::string joined = replace_all(value, " ", "");
  const bool is_bare = joined.find_first_not_of("0123456789.") == std::string::npos;
  const std::string suffix = is_bare && unit.count > 1 ? format_size(unit).substr(1) : "";
  if (const auto bytes = parse_size((joined.starts_with('.') ? "0" : "") + joined + suffix)) {
    return Expression{
        .value = {static_cast<int64_t>((bytes->count + unit.count - 1) / unit.count)}};
  }
  return parse_if_any(value);
}

Result<std::optional<Expression>> JobCommands::attribute(const std::string& name) {
  const auto* known = std::ranges::find(kCommandAttributes, name, &CommandAttribute::name);
  const bool is_known = known != kCommandAttributes.end();
  const std::string command = is_known ? std::string(known->command) : "my." + name;
  ++depth_;
  auto found = is_known && known->unit.count > 0 ? size(command, known->unit) : expression(command);
  --depth_;
  if (!found || *found) {
    return found;
  }
  if (name == "owner") {
    return Expression{.value = {submitter().account.name}};
  }
  // These are HTCondor's estimates for a job that has not run yet.
  const bool is_estimate = is_one_of(name, "imagesize diskusage executablesize");
  return parse_if_any(is_known ? known->otherwise : std::string_view(is_estimate ? "1" : ""));
}

Result<Value> JobCommands::value_of(const Expression& expression, const Attributes& others) {
  steps_ = depth_ == 0 ? 0 : steps_;
  return evaluate(expression, [&](const Expression& use) -> Result<Value> {
    if (depth_ > kDeepestAttributes || ++steps_ > kMostAttributeUses) {
      return fail(Fault::over_limit, "{} is defined by itself, or in too many steps",
                  quote(use.written));
    }
    DROVER_TRY(const auto own,
               use.owner == Expression::Owner::machine ? std::nullopt : attribute(use.name));
    if (!own) {
      return others(use);
    }
    ++depth_;
    Result<Value> value = value_of(*own, others);
    --depth_;
    return value;
  });
}

Result<int64_t> JobCommands::integer_of(const Expression& expression) {
  std::string unknown;
  DROVER_TRY(const Value value, value_of(expression, [&](const Expression& use) {
               unknown = use.written;
               if (is_one_of(use.name, "currenttime qdate")) {
                 return Value{whole_seconds(submitter().now.time_since_epoch())};
               }
               return use.name == "numjobstarts" ? Value{int64_t{0}} : Value{};
             }));
  if (!value.whole_number()) {
    return fail(Fault::invalid, "the value is not a number{}",
                unknown.empty()
                    ? ""
                    : fmt::format(", since {} is not known at submission", quote(unknown)));
  }
  return *value.whole_number();
}

/// HTCondor fills in "$$(Name)" and "$$([expression])" once the job has been given a machine.
Result<std::string> JobCommands::fill_machine_macros(std::string text) {
  size_t count = 0;
  for (size_t at = text.find("$$("); at != std::string::npos; at = text.find("$$(", at)) {
    const size_t begin = at + 3;
    const bool is_expression = text[begin] == '[';
    const size_t close = text.find(is_expression ? "])" : ")", begin);
    if (close == std::string::npos) {
      break;
    }
    if (depth_ > kDeepestAttributes || ++count > kMostAttributeUses ||
        text.size() > limits::kArguments.count) {
      return fail(Fault::over_limit, "$$(...) is defined by itself, or grows too long");
    }
    const size_t end = close + (is_expression ? 1 : 0);
    ++depth_;
    const Result<std::string> value = machine_macro(text.substr(begin, end - begin));
    --depth_;
    DROVER_CHECK(value.map([](const auto& /*text*/) {}));
    text.replace(at, end + 1 - at, *value);
    at += value->size();
  }
  return text;
}

Result<std::string> JobCommands::machine_macro(std::string_view body) {
  const std::string name = lowercase(cut(body, ':').first);
  for (const auto& [known, value] : {std::pair("condorscratchdir", marker("scratch")),
                                     {"machine", marker("node")},
                                     {"name", "slot1@" + marker("node")},
                                     {"dollardollar", "$$"}}) {
    if (name == known) {
      return value;
    }
  }
  if (is_one_of(name, "clusterid procid opsys arch")) {
    return pattern(name);
  }
  DROVER_CHECK(check_known(body));
  DROVER_TRY(const Expression expression,
             parse_expression(body.starts_with('[') ? body.substr(1, body.size() - 2) : name));
  const Attributes of_slot = [&](const Expression& use) -> Result<Value> {
    if (!is_one_of(use.name, "cpus memory disk gpus") || pattern("request_" + use.name) == "") {
      return use.name == "cpus" ? Result<Value>(Value{int64_t{1}})
                                : fail(Fault::unsupported,
                                       "{} in $$(...) is not known at submission; write its value",
                                       quote(use.written));
    }
    return value_of({.kind = Expression::Kind::attribute, .name = "request" + use.name},
                    [](const Expression& /*use*/) { return Value{}; });
  };
  return value_of(expression, of_slot).map([](const Value& value) { return to_string(value); });
}

}  // namespace drover::frontend::condor
