#pragma once

#include <string>
#include <vector>

#include "core/protocol/notice.hpp"

namespace drover::cli {

struct Letter {
  std::vector<std::string> to;
  std::string text;  ///< With its headers.
};

Result<Letter> letter_for(const Notice& notice, const JobDefinition& job,
                          const NoticeBatch& dispatch);

}  // namespace drover::cli
