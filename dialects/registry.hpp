#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

// The list of dialects that are written as directives in a script. It decides which of them a
// script is in, so that no front end needs to know them.
namespace drover::frontend {

/// The directives in a script that are meant for another scheduler.
struct ForeignDirectives {
  std::string_view prefix;  ///< Such as "#SBATCH".
  std::vector<Option> options;
  Result<Draft> (*translate)(const Script&, const std::vector<Option>&, const Submitter&, Warnings&,
                             const AdjustDraft&);
};

/// Reads the directives of one scheduler. If a script has lines for several, #PBS is preferred, and
/// then #SBATCH, #BSUB and #$ in that order.
Result<std::optional<ForeignDirectives>> find_foreign_directives(const Script& script,
                                                                 Warnings& warnings);

/// The `DialectPicker` for Drover's own front ends. It refuses an HTCondor submit file, which
/// describes many jobs and so cannot stand in for one job's script.
Result<DirectiveTranslator> pick_dialect(const Script& script, Warnings& warnings);

/// Refuses a script that has directives of any kind. A command that reads only its own directives
/// calls this when it has found none, since it would silently drop what the others ask for.
Result<> refuse_other_directives(const Script& script);

}  // namespace drover::frontend
