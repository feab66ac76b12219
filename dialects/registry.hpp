#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dialects/common/drafting.hpp"

namespace drover::cli {

/// A script's directives for another scheduler.
struct Header {
  std::string_view prefix;
  std::vector<Option> options;
  Result<Draft> (*translate)(const Script&, const std::vector<Option>&, const Submitter&, Warnings&,
                             const AdjustDraft&);
};

/// Of a script that serves several schedulers, #PBS counts first, then #SBATCH, #BSUB and #$.
Result<std::optional<Header>> find_header(const Script& script, Warnings& warnings);

/// For a command that reads only its own directives, and has found none: refuses a script whose
/// requests would be lost.
Result<> refuse_other_headers(const Script& script);

}  // namespace drover::cli
