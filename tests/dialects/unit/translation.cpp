#include "tests/dialects/unit/translation.hpp"

#include <array>
#include <vector>

#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "dialects/registry.hpp"

namespace drover::test {
namespace {

Result<frontend::Draft> translate_script(const std::string& directives,
                                         frontend::Warnings& warnings,
                                         const frontend::AdjustDraft& adjust) {
  DROVER_TRY(const frontend::Script script, frontend::make_script("job", directives + "\ntrue\n"));
  DROVER_TRY(const frontend::DirectiveTranslator translate,
             frontend::pick_dialect(script, warnings));
  if (!translate) {
    return fail(Fault::invalid, "no dialect");
  }
  return translate(script, {}, ann(), warnings,
                   [&](frontend::Draft& draft) { return adjust ? adjust(draft) : Result<>{}; });
}

}  // namespace

frontend::Submitter ann() {
  return {.account = {.name = "ann", .home = "/ann", .shell = "/bin/sh"},
          .host = "login",
          .directory = "/ann/work",
          .environment = {{{"PATH", "/bin"}, {"GIVEN", "by ann"}}},
          .now = frontend::parse_moment("2027-01-02 13:00", {}).value()};
}

frontend::Draft draft_of(const std::string& directives, const frontend::AdjustDraft& adjust) {
  frontend::Warnings warnings;
  Result<frontend::Draft> draft = translate_script(directives, warnings, adjust);
  INFO(directives << ": " << (draft ? "" : draft.error().message));
  REQUIRE(draft);
  return std::move(*draft);
}

std::string refusal_of(const std::string& directives) {
  frontend::Warnings warnings;
  const Result<frontend::Draft> draft = translate_script(directives, warnings, {});
  return draft ? "accepted" : draft.error().message;
}

std::string warnings_about(const std::string& directives) {
  frontend::Warnings warnings;
  REQUIRE(translate_script(directives, warnings, {}));
  return join(warnings, "\n");
}

std::string variable_of(const frontend::Draft& draft, std::string_view name) {
  std::string value = "unset";
  for (const Variable& variable : draft.added.variables) {
    value = variable.name == name ? variable.value : value;
  }
  return value;
}

std::string dependencies_of(const frontend::Draft& draft) {
  constexpr std::array kConditions = {"started", "succeeded", "not_succeeded", "ended"};
  std::vector<std::string> all;
  all.reserve(draft.spec.dependencies.size());
  for (const Dependency& one : draft.spec.dependencies) {
    all.push_back(
        fmt::format("{}:{}", kConditions.at(value_of(one.condition)), to_string(one.parent)));
  }
  return join(all, " ");
}

}  // namespace drover::test
