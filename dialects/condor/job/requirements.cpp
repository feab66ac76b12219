#include "dialects/condor/job/requirements.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/owner_presence.hpp"
#include "dialects/condor/classad/functions.hpp"
#include "dialects/condor/job/machine_attributes.hpp"
#include "dialects/condor/job/name_patterns.hpp"
#include "os/system.hpp"

namespace drover::frontend::condor {
namespace {

using Form = Expression::Kind;

constexpr size_t kMostExpansions = 200;
constexpr size_t kDeepestExpansion = 8;

bool is_constant(const Expression& expression) { return expression.kind == Form::literal; }

tl::unexpected<Error> cannot_judge(const Expression& term) {
  const Expression* named = &term;
  while (named->kind != Form::attribute && named->kind != Form::call && !named->operands.empty()) {
    const auto found = std::ranges::find_if_not(named->operands, is_constant);
    named = found == named->operands.end() ? &named->operands.front() : &*found;
  }
  return fail(Fault::unsupported,
              "Drover cannot judge the term with {}; compare one attribute with a constant",
              quote(named->written));
}

/// Puts in all that is known at submission, so that only the machine's attributes remain.
class Simplifier {
 public:
  Simplifier(JobCommands& commands, std::string system)
      : commands_(&commands), system_(std::move(system)) {}

  Result<Expression> simplify(Expression expression, size_t depth = 0) {
    if (expression.kind == Form::attribute) {
      return resolve(expression, depth);
    }
    for (Expression& operand : expression.operands) {
      DROVER_TRY(operand, simplify(std::move(operand), depth));
    }
    if (!std::ranges::all_of(expression.operands, is_constant) || expression.name == "regexp") {
      return expression;
    }
    return evaluate(expression, {}).map([](Value value) {
      return Expression{.value = std::move(value)};
    });
  }

 private:
  Result<Expression> resolve(const Expression& use, size_t depth) {
    DROVER_TRY(auto own, use.owner == Expression::Owner::machine ? std::nullopt
                                                                 : commands_->attribute(use.name));
    if (own && (depth > kDeepestExpansion || ++expansions_ > kMostExpansions)) {
      return fail(Fault::over_limit, "{} is defined by itself, or in too many steps",
                  quote(use.written));
    }
    if (own) {
      return simplify(std::move(*own), depth + 1);
    }
    // The job's history is as for its first start.
    if (is_one_of(use.name, "numjobstarts jobruncount numshadowstarts numrestarts")) {
      return Expression{.value = {int64_t{0}}};
    }
    if (use.owner == Expression::Owner::job || use.name.starts_with("machineattr") ||
        use.name.starts_with("lastmatchname") ||
        is_one_of(use.name, "lastremotehost memoryusage")) {
      return is_one_of(use.name, "filesystemdomain uiddomain") ? use : Expression{};
    }
    if (is_one_of(use.name, "opsys opsyslegacy")) {
      return Expression{.value = {system_}};
    }
    return is_one_of(use.name, "hasfiletransfer hasjobdeferral") ? Expression{.value = {true}}
                                                                 : use;
  }

  JobCommands* commands_;
  std::string system_;
  size_t expansions_ = 0;
};

Verdict verdict_of(const Value& value) {
  const auto where = [&](bool truth) { return value.truth() == truth ? Nodes("") : std::nullopt; };
  return {where(true), where(false)};
}

Verdict negated(const Verdict& verdict) { return {verdict.no, verdict.yes}; }

/// Works out on which nodes a simplified expression is true.
class Judge {
 public:
  explicit Judge(bool is_of_gpu) : is_of_gpu_(is_of_gpu) {}

  [[nodiscard]] Result<Verdict> judge(const Expression& term) const {
    DROVER_TRY(Verdict verdict, judge_by_form(term));
    if (std::max(verdict.yes.value_or("").size(), verdict.no.value_or("").size()) >
        limits::kConstraints.count) {
      return fail(Fault::over_limit, "the expression is too long; give those nodes a property");
    }
    return verdict;
  }

 private:
  [[nodiscard]] Result<Verdict> judge_by_form(const Expression& term) const {
    if (is_constant(term)) {
      return verdict_of(term.value);
    }
    if (term.kind == Form::attribute) {
      return compare(term, "==", {true});
    }
    if (term.kind == Form::call) {
      return call(term);
    }
    if (is_one_of(term.name, "&& ||")) {
      return chain(term);
    }
    if (is_one_of(term.name, "== != < <= > >= =?= =!=")) {
      return comparison(term);
    }
    if (term.name == "?" || term.name == "?:") {
      return choice(term);
    }
    return term.name == "!" ? judge(term.operands[0]).map(negated) : cannot_judge(term);
  }

  [[nodiscard]] Result<Verdict> chain(const Expression& term) const {
    const bool is_any = term.name == "||";
    Verdict all{"", std::nullopt};
    for (const Expression& operand : term.operands) {
      DROVER_TRY(const Verdict one, judge(operand));
      all = {both(all.yes, is_any ? one.no : one.yes), either(all.no, is_any ? one.yes : one.no)};
    }
    return is_any ? negated(all) : all;
  }

  [[nodiscard]] Result<Verdict> choice(const Expression& term) const {
    DROVER_TRY(const Verdict first, judge(term.operands[0]));
    DROVER_TRY(const Verdict last, judge(term.operands.back()));
    if (term.name == "?:") {
      const Nodes neither = all_but(either(first.yes, first.no));
      return Verdict{either(first.yes, both(neither, last.yes)),
                     either(first.no, both(neither, last.no))};
    }
    DROVER_TRY(const Verdict chosen, judge(term.operands[1]));
    return Verdict{either(both(first.yes, chosen.yes), both(first.no, last.yes)),
                   either(both(first.yes, chosen.no), both(first.no, last.no))};
  }

  [[nodiscard]] Result<Verdict> comparison(const Expression& term) const {
    const Expression& left = term.operands[0];
    const Expression& right = term.operands[1];
    if (is_constant(right)) {
      return compare(left, term.name, right.value);
    }
    if (is_constant(left)) {
      std::string sign = term.name;
      sign[0] = is_one_of(sign, "< <= > >=") ? "<>"[sign[0] == '<' ? 1 : 0] : sign[0];
      return compare(right, sign, left.value);
    }
    // All nodes are in the job's own domains.
    if (left.name == right.name && is_one_of(left.name, "filesystemdomain uiddomain")) {
      return verdict_of({is_one_of(term.name, "== =?=")});
    }
    return cannot_judge(term);
  }

  [[nodiscard]] Result<Verdict> compare(const Expression& term, std::string_view sign,
                                        const Value& value) const {
    if (sign == "=!=" || sign == "!=") {
      return compare(term, sign == "!=" ? "==" : "=?=", value).map(negated);
    }
    if (sign == "=?=") {
      DROVER_TRY(const Nodes same,
                 value.is<Undefined>()
                     ? undefined(term)
                     : compare(term, "==", value).map([](const Verdict& one) { return one.yes; }));
      return Verdict{same, all_but(same)};
    }
    if (const auto attribute = attribute_in(term)) {
      return attribute->and_then(
          [&](const MachineAttribute& one) { return one.compared(sign, value); });
    }
    if (term.name == "*" && is_constant(term.operands[1]) && term.operands[1].value.number() > 0 &&
        value.number()) {
      return compare(term.operands[0], sign, {*value.number() / *term.operands[1].value.number()});
    }
    if (sign != "==" || !value.is<bool>()) {
      return cannot_judge(term);
    }
    return *value.as<bool>() ? judge(term) : judge(term).map(negated);
  }

  [[nodiscard]] Result<Nodes> undefined(const Expression& term) const {
    if (is_one_of(term.name, "filesystemdomain uiddomain")) {
      return std::nullopt;
    }
    if (const auto attribute = attribute_in(term)) {
      return attribute->map(
          [](const MachineAttribute& one) { return all_but(one.where_defined()); });
    }
    return judge(term).map([](const Verdict& one) { return all_but(either(one.yes, one.no)); });
  }

  [[nodiscard]] Result<Verdict> call(const Expression& term) const {
    const std::vector<Expression>& arguments = term.operands;
    if (term.name == "isundefined" && arguments.size() == 1) {
      return compare(arguments[0], "=?=", {});
    }
    if (arguments.size() < 2) {
      return cannot_judge(term);
    }
    if (term.name == "regexp" && is_constant(arguments[0])) {
      return match(to_string(arguments[0].value), arguments[1]);
    }
    if (!is_one_of(term.name, "member stringlistmember stringlistimember") ||
        arguments.size() > 2) {
      return cannot_judge(term);
    }
    // A node has a list as several properties with the same name.
    if (is_constant(arguments[0])) {
      return compare(arguments[1], "==", arguments[0].value);
    }
    if (!is_constant(arguments[1])) {
      return cannot_judge(term);
    }
    Expression any{.kind = Form::operation, .name = "||"};
    for (Value& item : listed(arguments[1].value)) {
      any.operands.push_back({.kind = Form::operation,
                              .name = "==",
                              .operands = {arguments[0], {.value = std::move(item)}}});
    }
    return chain(any);
  }

  static std::vector<Value> listed(const Value& list) {
    if (const auto* values = list.as<std::vector<Value>>()) {
      return *values;
    }
    std::vector<Value> values;
    for (std::string& item : items_of(to_string(list))) {
      values.push_back({std::move(item)});
    }
    return values;
  }

  [[nodiscard]] Result<Verdict> match(const std::string& regex, const Expression& subject) const;

  /// Letter case never counts in a constraint, so a change of case is passed over.
  [[nodiscard]] std::optional<Result<MachineAttribute>> attribute_in(const Expression& term) const {
    if (term.kind == Form::call && is_one_of(term.name, "tolower toupper") &&
        term.operands.size() == 1) {
      return attribute_in(term.operands[0]);
    }
    return term.kind == Form::attribute ? std::optional(MachineAttribute::named(term, is_of_gpu_))
                                        : std::nullopt;
  }

  bool is_of_gpu_;
};

Result<Verdict> Judge::match(const std::string& regex, const Expression& subject) const {
  DROVER_TRY(const std::vector<std::string> patterns, patterns_of_regex(regex));
  if (is_constant(subject)) {
    const std::string text = property_value(to_string(subject.value));
    return verdict_of(
        {std::ranges::any_of(patterns, [&](const auto& one) { return fits_pattern(text, one); })});
  }
  const auto attribute = attribute_in(subject);
  return attribute ? attribute->and_then([&](const auto& one) { return one.matching(patterns); })
                   : cannot_judge(subject);
}

Result<Nodes> nodes_for(JobCommands& commands, const Expression& expression, std::string system,
                        bool is_of_gpu) {
  DROVER_TRY(const Expression simple, Simplifier(commands, std::move(system)).simplify(expression));
  return Judge(is_of_gpu).judge(simple).map([](const Verdict& verdict) { return verdict.yes; });
}

Result<> require(const Nodes& nodes, Draft& draft) {
  if (!nodes) {
    return fail(Fault::invalid,
                "no node can meet this, so the job would never start; check each term");
  }
  if (!nodes->empty()) {
    DROVER_CHECK(validate_constraint(*nodes));
    draft.spec.resources.add_property(*nodes);
  }
  return {};
}

Result<> read_gpu_requirements(JobCommands& commands, Draft& draft) {
  std::string terms = "true";
  for (const auto& [command, term] : {std::pair("gpus_minimum_capability", "Capability >="),
                                      {"gpus_maximum_capability", "Capability <="},
                                      {"gpus_minimum_runtime", "DriverVersion >="},
                                      {"require_gpus", ""}}) {
    DROVER_TRY(const std::string value, commands.text(command));
    terms += value.empty() ? "" : fmt::format(" && {} ({})", term, value);
  }
  DROVER_TRY(const auto memory, commands.size("gpus_minimum_memory", kMebibyte));
  if (memory) {
    DROVER_TRY(const int64_t megabytes, commands.integer_of(*memory));
    terms += fmt::format(" && GlobalMemoryMb >= {}", megabytes);
  }
  DROVER_TRY(const Expression expression, parse_expression(terms));
  DROVER_TRY(const Nodes nodes, nodes_for(commands, expression, "", true));
  return require(nodes, draft);
}

bool names_architecture(const Expression& expression) {
  return (expression.kind == Form::attribute && expression.name == "arch") ||
         std::ranges::any_of(expression.operands, names_architecture);
}

bool chooses_architecture(std::string constraint) {
  std::ranges::replace_if(
      constraint, [](char c) { return std::string_view("&|!()=").find(c) != std::string::npos; },
      ' ');
  return std::ranges::any_of(words_of(constraint), [](std::string_view word) {
    return is_one_of(lowercase(word),
                     "arch x86_64 i686 aarch64 armv7l ppc64 ppc64le riscv64 s390x");
  });
}

}  // namespace

Result<> read_requirements(JobCommands& commands, Draft& draft) {
  if (draft.spec.resources.total(kGpus) > 0) {
    DROVER_CHECK(read_gpu_requirements(commands, draft));
  }
  DROVER_TRY(const auto expression, commands.expression("requirements"));
  if (!expression) {
    return {};
  }
  // A job is prepared for one system, which is this host's unless the expression rules that out.
  DROVER_TRY(Nodes nodes,
             nodes_for(commands, *expression, os::kIsWindows ? "WINDOWS" : "LINUX", false));
  if (!nodes) {
    DROVER_TRY(nodes,
               nodes_for(commands, *expression, os::kIsWindows ? "LINUX" : "WINDOWS", false));
    draft.spec.resources.add_property(os::kIsWindows ? "linux" : kWindows);
  }
  return require(nodes, draft);
}

Result<> pin_architecture(JobCommands& commands, Draft& draft) {
  DROVER_TRY(const std::string universe, commands.text("universe").map(lowercase));
  DROVER_TRY(const auto expression, commands.expression("requirements"));
  ResourceRequest& request = draft.spec.resources;
  const bool is_chosen = (expression && names_architecture(*expression)) ||
                         std::ranges::any_of(request.chunks, [](const Chunk& chunk) {
                           return std::ranges::any_of(chunk.properties, chooses_architecture);
                         });
  if (!is_chosen && universe != "java") {
    request.add_property("arch=" + lowercase(kOwnArchitecture));
  }
  return {};
}

}  // namespace drover::frontend::condor
