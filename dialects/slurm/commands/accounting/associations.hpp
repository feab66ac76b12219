#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/client.hpp"

// Slurm ties each user to accounts with associations. Drover has none, so they are worked out from
// the configuration.

namespace drover::frontend::slurm {

struct Association {
  std::string account;
  std::string user;  ///< Empty for the account itself.
};

class Associations {
 public:
  /// Returns the names of a user's groups.
  using GroupsOf = std::function<std::vector<std::string>(const std::string& user)>;

  Associations(const Configuration& configuration, GroupsOf groups_of);

  /// The names of the sections in "users", "accounts" or "qos".
  [[nodiscard]] std::set<std::string> names_in(std::string_view table) const;
  /// The words of a key, such as {"limits", "jobs"}, in a section or else in the one called "*".
  [[nodiscard]] std::optional<std::vector<std::string>> setting(const std::string& table,
                                                                const std::string& name,
                                                                const SettingKey& key) const;

  /// The users that the configuration names anywhere as having an account or a section.
  [[nodiscard]] std::set<std::string> users() const;
  [[nodiscard]] std::string default_account(const std::string& user) const;
  [[nodiscard]] std::string default_qos(const Association& association) const;
  /// Of the accounts that the configuration names, those that the user may choose.
  [[nodiscard]] std::set<std::string> accounts_of(const std::string& user) const;
  [[nodiscard]] std::set<std::string> qos_of(const Association& association) const;
  /// "Administrator", "Operator" or "None".
  [[nodiscard]] std::string_view level_of(const std::string& user) const;

 private:
  [[nodiscard]] std::optional<std::vector<std::string>> words_at(const SettingKey& key) const;
  [[nodiscard]] std::string first_word(const std::string& table, const std::string& name,
                                       const std::string& key) const;
  [[nodiscard]] std::string from_groups(const std::string& user, const std::string& key) const;
  [[nodiscard]] bool lists(const People& people, const std::string& user) const;
  [[nodiscard]] std::set<std::string> open_to(const std::string& table, const std::string& user,
                                              const std::string& by_default) const;

  std::map<SettingKey, std::vector<std::string>> settings_;
  GroupsOf groups_of_;
};

/// Fetches the configuration, and takes users' groups from this host.
Result<Associations> fetch_associations(Client& client);

}  // namespace drover::frontend::slurm
