#pragma once

#include <string>
#include <vector>

#include "core/protocol/notice.hpp"

namespace drover::frontend {

struct MailMessage {
  std::vector<std::string> to;
  std::string text;  ///< The whole message, including its headers.
};

Result<MailMessage> compose_mail(const Notice& notice, const JobDefinition& job,
                                 const NoticeBatch& batch);

}  // namespace drover::frontend
