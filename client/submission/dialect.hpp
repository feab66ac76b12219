#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/submission/draft.hpp"
#include "client/submission/script.hpp"

// What the client library knows of other schedulers' dialects. It includes none of them: a front
// end passes in `pick_dialect` from dialects/registry.hpp.
namespace drover::frontend {

using Warnings = std::vector<std::string>;

/// Lets the caller change a draft in the middle of its translation: after the dialect's options
/// have been applied, and before its output paths and variables are derived from them.
using AdjustDraft = std::function<Result<>(Draft&)>;

/// Makes a job of a script, by directives for another scheduler that have been read already.
using DirectiveTranslator =
    std::function<Result<Draft>(const Script&, const std::vector<std::string>& arguments,
                                const Submitter&, Warnings&, const AdjustDraft&)>;

/// Reads a script's directives for another scheduler. The translator is empty if it has none.
using DialectPicker = Result<DirectiveTranslator> (*)(const Script&, Warnings&);

}  // namespace drover::frontend
