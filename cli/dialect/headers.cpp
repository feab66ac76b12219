#include "cli/dialect/headers.hpp"

#include <algorithm>

#include "cli/lsf/translation.hpp"
#include "cli/pbs/translation.hpp"
#include "cli/sge/translation.hpp"
#include "cli/slurm/translation.hpp"

namespace drover::cli {
namespace {

struct Known {
  std::string_view prefix;
  Result<Words> (*read)(const Arguments&, const std::string&);
  decltype(Header::translate) translate;
};

constexpr auto kKnown =
    std::to_array<Known>({{pbs::kPrefix, pbs::read_directive, pbs::translate},
                          {slurm::kPrefix, slurm::read_directive, slurm::translate},
                          {lsf::kPrefix, lsf::read_directive, lsf::translate},
                          {sge::kPrefix, sge::read_directive, sge::translate}});

/// "#$ make all" is a comment that shows a prompt.
bool has_an_option(const std::vector<Directive>& directives) {
  return std::ranges::any_of(directives, [](const Directive& line) {
    return !line.words.empty() &&
           (line.words.front().starts_with('-') || !check_dash(line.words.front()));
  });
}

}  // namespace

Result<std::optional<Header>> find_header(const Script& script, Warnings& warnings) {
  Warnings of_all;
  for (const auto& [prefix, read, translate] : kKnown) {
    Warnings own;
    const Result<std::vector<Directive>> directives = scan_directives(script, prefix, own);
    if (prefix == sge::kPrefix && !has_an_option(directives.value_or(std::vector<Directive>{}))) {
      own.resize(script.text->find("\n#$ -") == std::string::npos ? 0 : own.size());
      std::ranges::move(own, std::back_inserter(of_all));
      continue;
    }
    DROVER_CHECK(directives.map([](const auto& /*lines*/) {}));
    if (!directives->empty()) {
      std::ranges::move(own, std::back_inserter(warnings));
      DROVER_TRY(std::vector<Option> options, read_options(*directives, read, warnings));
      return Header{prefix, std::move(options), translate};
    }
    std::ranges::move(own, std::back_inserter(of_all));
  }
  std::ranges::move(of_all, std::back_inserter(warnings));
  return std::nullopt;
}

Result<> refuse_other_headers(const Script& script) {
  for (const std::string_view prefix :
       {kOwnPrefix, pbs::kPrefix, slurm::kPrefix, lsf::kPrefix, sge::kPrefix}) {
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

}  // namespace drover::cli
