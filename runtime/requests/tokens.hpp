#pragma once

#include "storage/reader.hpp"

/// Decides who gets a web token, and who may take one away.
namespace drover {

Result<TokenCommit> issue_token(const Caller& caller, IssueToken request, const Reader& reader,
                                Time now);
Result<TokenCommit> revoke_tokens(const Caller& caller, const RevokeTokens& request,
                                  const Reader& reader);

}  // namespace drover
