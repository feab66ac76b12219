#include "core/model/common/credentials.hpp"

#include "core/base/ids.hpp"

namespace drover {

std::string_view to_string(Credential kind) {
  constexpr std::array<std::string_view, kCredentials.size()> kNames = {"user", "group", "account",
                                                                        "queue", "QOS"};
  return kNames.at(value_of(kind));
}

const std::string& Credentials::of(Credential kind) const {
  return *std::array{&user, &group, &account, &queue, &qos}.at(value_of(kind));
}

}  // namespace drover
