#include "config/server/overrides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/toml_reader.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/calendar.hpp"
#include "planner/timeline/reservation_windows.hpp"

namespace drover {
namespace {

/// These keys cannot be overridden. The server needs them to open its sockets and its store, before
/// it can read any override.
constexpr std::string_view kFixedKeys =
    "listen port lease history disk_reserve shared_paths submit_host_patience web web_certificate "
    "web_key web_url pilot_address";

Result<> check_may_override(const SettingKey& key) {
  if (key.empty()) {
    return fail(Fault::invalid, "the key is empty");
  }
  if (key[0] == kRestoredKey) {
    return fail(Fault::forbidden, "only 'drover restore' and 'drover review' change {}", key[0]);
  }
  // These keys make the server run a program or write a file. A manager's role does not give that
  // power.
  const bool is_a_path = is_one_of(key[0], "accounting pools") ||
                         (key[0] == "mail" && (key.size() == 1 || key[1] == "sendmail"));
  if (is_one_of(key[0], kFixedKeys) || is_a_path) {
    return fail(Fault::forbidden, "{} can be changed only in drover.toml",
                printable(format_setting_key(key)));
  }
  return {};
}

std::string source_of(const Override& change) {
  return fmt::format("{} by {}, {}", change.value ? "set" : "removed", change.user,
                     os::format_local(change.time, "%F %R"));
}

using SettingsByKey = std::map<SettingKey, Setting>;

SettingsByKey by_key(const std::vector<Setting>& settings) {
  SettingsByKey found;
  for (const Setting& setting : settings) {
    found[setting.key] = setting;
  }
  return found;
}

/// The values in the file itself, without overrides. The text has been parsed before, so this
/// cannot fail.
SettingsByKey written_in(const ServerConfig& config) {
  return by_key(TomlReader::parse(config.text, "drover.toml").value().list());
}

std::string value_in(const SettingsByKey& settings, const SettingKey& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second.value;
}

/// Adds the default of each key that is not set to a list of settings.
class Defaults {
 public:
  explicit Defaults(std::vector<Setting>& settings) : settings_(&settings) {
    for (const Setting& setting : settings) {
      if (!setting.value.empty()) {
        written_.insert(setting.key);
      }
    }
  }

  /// Adds the value unless the key is set. `source` says where the value comes from.
  template <class Value>
  void add(SettingKey key, const Value& value, const std::string& source = "default") {
    if (written_.contains(key)) {
      return;
    }
    std::string word;
    if constexpr (std::is_same_v<Value, Duration>) {
      word = format_duration(value);
    } else {
      word = fmt::to_string(value);
    }
    settings_->push_back({std::move(key),
                          std::is_arithmetic_v<Value> ? word : toml_text(word),
                          {word},
                          source,
                          true});
  }

  void add_queue(const QueueConfig& queue) {
    const auto add_key = [&](const std::string& key, const auto& value) {
      const bool is_inherited =
          written_.contains({"queues", std::string(kEveryOther), key}) && !queue.routes;
      add({"queues", queue.name, key}, value, is_inherited ? R"(from queues."*")" : "default");
    };
    add_key("enabled", queue.is_enabled);
    add_key("started", queue.is_started);
    if (queue.routes) {
      return;
    }
    add_key("default_cores", queue.default_cores);
    if (queue.default_memory) {
      add_key("default_memory", format_size(*queue.default_memory));
    }
    if (queue.default_time) {
      add_key("default_time", *queue.default_time);
    }
    add_key("grace", queue.grace);
    add_key("listed_for", queue.listed_for);
    add_key("overrun", kOverrunNames.at(value_of(queue.overrun)));
  }

  void add_planning(const Policy& policy) {
    add({"planner", "policy"}, kDisciplineNames.at(value_of(policy.discipline)));
    add({"planner", "placement"}, kPlacementNames.at(value_of(policy.placement)));
    if (policy.discipline != Discipline::fcfs) {
      add({"planner", "depth"}, policy.promises());
    }
    const Weights& weights = policy.weights;
    for (const auto& [key, weight] : {std::pair("wait", weights.wait),
                                      {"expansion", weights.expansion},
                                      {"size", weights.size},
                                      {"fairshare", weights.fairshare},
                                      {"boost", weights.boost},
                                      {"deadline", weights.deadline},
                                      {"prediction", weights.prediction}}) {
      add({"priority", key}, weight);
    }
    for (const Credential kind : kCredentials) {
      add({"priority", lowercase(to_string(kind))}, weights.credentials.at(value_of(kind)));
    }
    add({"fairshare", "half_life"}, policy.fairshare.half_life);
  }

 private:
  std::vector<Setting>* settings_;
  std::set<SettingKey> written_;
};

}  // namespace

Result<std::vector<Override>> overrides_after(const Configure& request,
                                              std::vector<Override> overrides,
                                              const std::string& user, Time now) {
  constexpr size_t kMostOverrides = 20'000;
  if (request.changes.size() + request.resets.size() + overrides.size() > kMostOverrides) {
    return fail(Fault::over_limit, "there may be {} overrides; move some into drover.toml",
                kMostOverrides);
  }
  const auto drop = [&](const SettingKey& key) {
    return std::erase_if(overrides, [&](const Override& old) {
      return key_is_under(old.key, key) && old.key[0] != kRestoredKey;
    });
  };
  if (request.ends_review && std::erase_if(overrides, [](const Override& old) {
                               return old.key[0] == kRestoredKey;
                             }) == 0) {
    return fail(Fault::wrong_state, "no restoration awaits a review");
  }
  for (const SettingKey& key : request.resets) {
    if (drop(key) == 0 && !key.empty()) {
      return fail(Fault::invalid, "no command has changed {}; 'drover config' shows each source",
                  printable(format_setting_key(key)));
    }
  }
  for (const Override& change : request.changes) {
    DROVER_CHECK(check_may_override(change.key));
    drop(change.key);
    overrides.push_back({change.key, change.value, user, now});
  }
  size_t bytes = 0;
  for (const Override& change : overrides) {
    bytes += join(change.key, ".").size() + change.value.value_or("").size();
  }
  if (bytes > limits::kConfigFile.count) {
    return fail(Fault::over_limit, "the overrides may take {} in all",
                format_size(limits::kConfigFile));
  }
  return overrides;
}

Configuration describe_configuration(const ServerConfig& config) {
  std::vector<Setting> settings = config.written;
  std::map<SettingKey, const Override*> overrides;
  for (const Override& change : config.overrides) {
    overrides[change.key] = &change;
    if (!change.value) {
      settings.push_back({.key = change.key});
    }
  }
  for (Setting& setting : settings) {
    for (SettingKey key = setting.key; setting.source.empty() && !key.empty(); key.pop_back()) {
      setting.source = overrides.contains(key) ? source_of(*overrides.at(key)) : "";
    }
    setting.source = setting.source.empty() ? "default" : setting.source;
    if (std::ranges::count(config.awaiting_restart, setting.key.front()) > 0) {
      setting.source += ", from the next start";
    }
  }
  Defaults defaults(settings);
  defaults.add({"default_queue"}, config.default_queue);
  defaults.add({"scheduling"}, true);
  defaults.add({"history"}, config.history);
  if (config.listen) {
    defaults.add({"min_copies"}, config.min_copies);
  }
  defaults.add({"allow_root"}, config.allows_root);
  defaults.add({"private_jobs"}, config.has_private_jobs);
  defaults.add({"lease"},
               config.node_settings.lease ? format_duration(*config.node_settings.lease) : "off");
  defaults.add({"launch_ahead"},
               config.policy.launch_ahead ? format_duration(*config.policy.launch_ahead) : "off");
  defaults.add({"submit_host_patience"}, config.node_settings.patience);
  defaults.add({"mail", "sendmail"}, config.mail.program.value_or("off"));
  defaults.add_planning(config.policy);
  for (const QueueConfig& queue : config.policy.queues) {
    defaults.add_queue(queue);
  }
  std::ranges::sort(settings, {}, [](const Setting& one) {
    return std::tuple(one.key.size() > 1, std::cref(one.key).get(), one.is_default);
  });
  return {std::move(settings)};
}

std::vector<std::string> edits_hidden_by_overrides(const ServerConfig& running,
                                                   const ServerConfig& fresh) {
  if (running.text == fresh.text || fresh.overrides.empty()) {
    return {};
  }
  const SettingsByKey before = written_in(running);
  const SettingsByKey after = written_in(fresh);
  const SettingsByKey in_force = by_key(fresh.written);
  SettingsByKey either = after;
  either.insert(before.begin(), before.end());

  std::vector<std::string> sentences;
  for (const auto& entry : either) {
    const SettingKey& key = entry.first;
    const std::string wanted = value_in(after, key);
    if (wanted == value_in(before, key) || wanted == value_in(in_force, key)) {
      continue;
    }
    const auto hider = std::ranges::find_if(
        fresh.overrides, [&](const Override& change) { return key_is_under(key, change.key); });
    if (hider != fresh.overrides.end()) {
      sentences.push_back(printable(fmt::format(
          "{}: the edit to {} has no effect, since an override hides it ({}); to put the file in "
          "force, run: drover config reset {}",
          after.contains(key) ? entry.second.source : "drover.toml", format_setting_key(key),
          source_of(*hider), shell_word(format_setting_key(hider->key)))));
    }
  }
  return sentences;
}

std::vector<std::string> policy_warnings(const Policy& policy,
                                         const std::vector<NodeRecord>& nodes) {
  std::vector<std::string> warnings = unknown_nodes(policy.reservations, nodes);
  for (const QueueConfig& queue : policy.queues) {
    for (const std::string& name : queue.routes.value_or(std::vector<std::string>{})) {
      if (policy.queue(name) == nullptr) {
        warnings.push_back(
            fmt::format("queue {} routes to {}, which does not exist yet", queue.name, name));
      }
    }
  }
  return warnings;
}

}  // namespace drover
