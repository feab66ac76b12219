#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::frontend::lsf {

/// What the select[] section of -R asks of a node.
struct Selection {
  std::vector<std::string> constraints;  ///< All must hold.
  std::optional<Bytes> free_memory;  ///< From "mem>N", which only setting memory aside can ensure.
  std::vector<std::string> ignored;  ///< Terms about a node's load.
};

/// Reads an expression such as "mem>4000 && (fast || hname!=n3)".
Result<Selection> parse_selection(std::string_view text, const Submitter& submitter);

}  // namespace drover::frontend::lsf
