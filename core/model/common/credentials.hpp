#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/fields.hpp"

namespace drover {

/// The kinds of name under which a job is prioritised, limited and charged.
enum class Credential : uint8_t { user, group, account, queue, qos, kCount };
inline constexpr std::array kCredentials = {
    Credential::user, Credential::group, Credential::account, Credential::queue, Credential::qos};
std::string_view to_string(Credential kind);

/// The names under which a job runs. One that does not apply is empty.
struct Credentials {
  std::string user;
  std::string group;
  std::string account;
  std::string queue;
  std::string qos;
  DROVER_FIELDS(user, group, account, queue, qos)
  auto operator<=>(const Credentials&) const = default;

  [[nodiscard]] const std::string& of(Credential kind) const;
};

}  // namespace drover
