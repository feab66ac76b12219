#include "dialects/slurm/commands/accounting/associations.hpp"

#include <algorithm>
#include <utility>

#include "os/accounts.hpp"

namespace drover::frontend::slurm {

Associations::Associations(const Configuration& configuration, GroupsOf groups_of)
    : groups_of_(std::move(groups_of)) {
  for (const Setting& one : configuration.settings) {
    if (!one.value.empty()) {
      settings_[one.key] = one.words;
    }
  }
}

std::optional<std::vector<std::string>> Associations::words_at(const SettingKey& key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? std::nullopt : std::optional(found->second);
}

std::set<std::string> Associations::names_in(std::string_view table) const {
  std::set<std::string> names;
  for (const auto& [key, words] : settings_) {
    if (key.size() > 1 && key[0] == table && key[1] != kEveryOther) {
      names.insert(key[1]);
    }
    if (table == "accounts" && key.size() == 3 && key[2] == "account") {
      names.insert(words.begin(), words.end());
    }
  }
  return names;
}

std::optional<std::vector<std::string>> Associations::setting(const std::string& table,
                                                              const std::string& name,
                                                              const SettingKey& key) const {
  for (const std::string& section : {name, std::string(kEveryOther)}) {
    SettingKey whole = {table, section};
    whole.insert(whole.end(), key.begin(), key.end());
    if (auto words = words_at(whole)) {
      return words;
    }
  }
  return std::nullopt;
}

std::string Associations::first_word(const std::string& table, const std::string& name,
                                     const std::string& key) const {
  const auto words = setting(table, name, {key});
  return words && !words->empty() ? words->front() : "";
}

std::string Associations::from_groups(const std::string& user, const std::string& key) const {
  for (const std::string& group : groups_of_(user)) {
    if (const auto words = words_at({"groups", group, key}); words && !words->empty()) {
      return words->front();
    }
  }
  return first_word("groups", std::string(kEveryOther), key);
}

bool Associations::lists(const People& people, const std::string& user) const {
  return is_among(Caller{.user = user, .groups = groups_of_(user)}, people);
}

std::set<std::string> Associations::users() const {
  std::set<std::string> users = names_in("users");
  for (const std::string& account : names_in("accounts")) {
    for (const std::string& name : setting("accounts", account, {"allow"}).value_or(People{})) {
      if (!name.starts_with('@')) {
        users.insert(name);
      }
    }
  }
  return users;
}

std::string Associations::default_account(const std::string& user) const {
  const std::string own = first_word("users", user, "account");
  return own.empty() ? from_groups(user, "account") : own;
}

std::string Associations::default_qos(const Association& association) const {
  std::string qos = first_word("users", association.user, "qos");
  qos = qos.empty() ? first_word("accounts", association.account, "qos") : qos;
  return qos.empty() ? from_groups(association.user, "qos") : qos;
}

std::set<std::string> Associations::open_to(const std::string& table, const std::string& user,
                                            const std::string& by_default) const {
  std::set<std::string> names = names_in(table);
  std::erase_if(names, [&](const std::string& name) {
    const auto allowed = setting(table, name, {"allow"});
    return name != by_default && allowed && !lists(*allowed, user);
  });
  return names;
}

std::set<std::string> Associations::accounts_of(const std::string& user) const {
  return open_to("accounts", user, default_account(user));
}

std::set<std::string> Associations::qos_of(const Association& association) const {
  return open_to("qos", association.user, default_qos(association));
}

std::string_view Associations::level_of(const std::string& user) const {
  if (user == "root" || lists(words_at({"managers"}).value_or(People{}), user)) {
    return "Administrator";
  }
  return lists(words_at({"operators"}).value_or(People{}), user) ? "Operator" : "None";
}

Result<Associations> fetch_associations(Client& client) {
  DROVER_TRY(const Configuration configuration, client.call<Configuration>(ListSettings{}));
  return Associations(configuration, [known = std::map<std::string, std::vector<std::string>>()](
                                         const std::string& user) mutable {
    const auto [entry, is_new] = known.try_emplace(user);
    if (const auto identity = is_new ? os::find_identity(user) : std::nullopt) {
      std::ranges::transform(identity->groups, std::back_inserter(entry->second), os::group_name);
    }
    return entry->second;
  });
}

}  // namespace drover::frontend::slurm
