#pragma once

#include <string>

#include "core/client_protocol.hpp"
#include "transport/curve_keys.hpp"
#include "transport/host_settings.hpp"

namespace drover {

/// All that a host needs to join: where the server is, the key by which to know it, and a key that
/// the server admits for a while.
struct JoinToken {
  ServerAddress server;
  Passport passport;
};

std::string to_string(const JoinToken& token);
Result<JoinToken> parse_join_token(std::string_view text);

/// Sends one Enrol under these passport. The fault `forbidden` means that they were refused.
Result<Enrolled> request_enrolment(const std::string& endpoint, const Passport& passport,
                                   const Enrol& request);

/// Gives this host new keys, on the authority of a token or of its present key. If it is cut short,
/// calling it again completes it.
Result<Enrolled> enrol_host(const ClusterFolder& folder, const std::string& endpoint,
                            const Passport& authority, const std::string& name);

}  // namespace drover
