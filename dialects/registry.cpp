#include "dialects/registry.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/text.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/condor/language/submit_file.hpp"
#include "dialects/lsf/translation.hpp"
#include "dialects/pbs/extensions.hpp"
#include "dialects/pbs/translation.hpp"
#include "dialects/sge/translation.hpp"
#include "dialects/slurm/translation.hpp"

namespace drover::frontend {
namespace {

struct DirectiveDialect {
  std::string_view prefix;
  Result<ParsedArguments> (*read)(const Arguments&, const std::string&);
  decltype(ForeignDirectives::translate) translate;
};

/// In order of preference.
constexpr auto kDialects =
    std::to_array<DirectiveDialect>({{pbs::kPrefix, pbs::parse_options, pbs::translate},
                                     {slurm::kPrefix, slurm::parse_options, slurm::translate},
                                     {lsf::kPrefix, lsf::parse_options, lsf::translate},
                                     {sge::kPrefix, sge::parse_options, sge::translate}});

/// Whether any of the lines really is a directive. "#$ make all" is only a comment that shows a
/// shell prompt, and a line in a here-document belongs to another job's script.
bool has_an_option(const std::vector<Directive>& directives) {
  return std::ranges::any_of(directives, [](const Directive& line) {
    return !line.words.empty() && !line.is_in_here_document &&
           (line.words.front().starts_with('-') || !check_dash(line.words.front()));
  });
}

Result<Draft> translate_with_arguments(const ForeignDirectives& directives, const Script& script,
                                       const Arguments& arguments, const Submitter& submitter,
                                       Warnings& warnings, const AdjustDraft& adjust) {
  if (directives.prefix == pbs::kPrefix && last_value(directives.options, 'I')) {
    return fail(Fault::unsupported, "{} asks for an interactive job; use qsub, or 'drover shell'",
                quote(script.path));
  }
  if (directives.prefix == pbs::kPrefix &&
      !pbs::successors_in(directives.options).value_or(std::vector<Dependency>{}).empty()) {
    return fail(Fault::unsupported,
                "{} has a before* dependency, which changes another job; use qsub",
                quote(script.path));
  }
  return directives.translate(script, directives.options, submitter, warnings, [&](Draft& draft) {
    add_arguments(draft, arguments);
    return adjust(draft);
  });
}

}  // namespace

Result<std::optional<ForeignDirectives>> find_foreign_directives(const Script& script,
                                                                 Warnings& warnings) {
  Warnings of_all;
  for (const auto& [prefix, read, translate] : kDialects) {
    Warnings own;
    const Result<std::vector<Directive>> directives = scan_directives(script, prefix, own);
    // "#$" also starts ordinary comments. So a line that cannot be parsed is an error only if the
    // script is evidently meant for Grid Engine.
    if (prefix == sge::kPrefix &&
        (directives ? !has_an_option(*directives)
                    : ("\n" + *script.text).find("\n#$ -") == std::string::npos)) {
      continue;
    }
    DROVER_CHECK(directives.map([](const auto& /*lines*/) {}));
    if (!directives->empty()) {
      std::ranges::move(own, std::back_inserter(warnings));
      DROVER_TRY(std::vector<Option> options,
                 prefix == slurm::kPrefix ? slurm::options_of_lines(*directives, warnings)
                                          : options_of_directives(*directives, read, warnings));
      return ForeignDirectives{prefix, std::move(options), translate};
    }
    std::ranges::move(own, std::back_inserter(of_all));
  }
  std::ranges::move(of_all, std::back_inserter(warnings));
  return std::nullopt;
}

Result<DirectiveTranslator> pick_dialect(const Script& script, Warnings& warnings) {
  if (condor::is_submit_file(script)) {
    return fail(Fault::unsupported,
                "{} is an HTCondor submit file; give it to 'drover submit' by itself",
                quote(script.path));
  }
  DROVER_TRY(std::optional<ForeignDirectives> found, find_foreign_directives(script, warnings));
  if (!found) {
    return DirectiveTranslator();
  }
  return DirectiveTranslator(std::bind_front(translate_with_arguments, std::move(*found)));
}

Result<> refuse_other_directives(const Script& script) {
  for (const std::string_view prefix :
       {kNativePrefix, pbs::kPrefix, slurm::kPrefix, lsf::kPrefix, sge::kPrefix}) {
    Warnings ignored;
    if (const auto lines = scan_directives(script, prefix, ignored);
        lines && has_an_option(*lines)) {
      return fail(Fault::unsupported,
                  "{}: this command does not read {} lines; use 'drover submit'",
                  lines->front().place, prefix);
    }
  }
  return {};
}

}  // namespace drover::frontend
