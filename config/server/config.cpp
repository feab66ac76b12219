#include "config/server/config.hpp"

#include <algorithm>
#include <limits>

#include "config/server/job_policy_config.hpp"
#include "config/server/policy_config.hpp"
#include "config/toml_reader.hpp"
#include "config/web_settings.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

void read_site(TomlReader& file, ServerConfig& config) {
  const auto port = file.integer("port", 1, kHighestPort).value_or(kDefaultPort);
  if (const auto address = file.text("listen")) {
    config.listen = {*address, static_cast<uint16_t>(port)};
    file.check("listen", validate_address(*address));
  }
  if (const auto address = file.text("pilot_address")) {
    config.pilot_address = {*address, static_cast<uint16_t>(port)};
    file.check("pilot_address",
               config.listen ? fail(Fault::conflict, "only a personal cluster has this; remove it")
                             : validate_address(*address));
  }
  config.staff = {read_people(file, "operators").value_or(People{}),
                  read_people(file, "managers").value_or(People{})};
  file.with_table("hosts", [&](TomlReader& table) {
    config.hosts = {
        table.texts("submit").value_or(People{}), table.texts("allow").value_or(People{}),
        table.flag("restricted").value_or(false), table.flag("nodes_submit").value_or(true)};
  });
  if (const std::optional<WebSettings> web = read_web_settings(file)) {
    config.web_url = web->url;
  }
  config.allows_root = file.flag("allow_root").value_or(!config.listen);
  // A personal cluster has no lease by default. There is no other node on which a job could run
  // again, so a lease could only freeze it for nothing.
  config.policy.lease = config.node_settings.lease = file.duration_or_off(
      "lease", 2s, config.listen ? std::optional<Duration>(30min) : std::nullopt);
  config.policy.launch_ahead =
      file.duration_or_off("launch_ahead", 10ms, config.policy.launch_ahead);
  NodeSettings& node_settings = config.node_settings;
  node_settings.patience =
      file.duration("submit_host_patience", 1s).value_or(node_settings.patience);
  node_settings.shared_paths = file.texts("shared_paths").value_or(node_settings.shared_paths);
  if (!std::ranges::all_of(node_settings.shared_paths,
                           [](const auto& path) { return path.starts_with('/'); })) {
    file.reject("shared_paths", R"(expected full paths, as in ["/home"])");
  }
}

void read_mail(TomlReader& table, MailSettings& mail) {
  const auto address = [&](std::string_view key) {
    return table
        .parsed(key,
                [](const std::string& text) {
                  return validate_mail_address(text).map([&] { return text; });
                })
        .value_or("");
  };
  mail.from = address("from");
  mail.domain = address("domain");
  if (const auto program = table.text("sendmail")) {
    mail.program = program->starts_with('/') ? program : std::nullopt;
    if (!mail.program && lowercase(*program) != "off") {
      table.reject("sendmail", R"(expected a full path, or "off")");
    }
  }
}

void read_records(TomlReader& file, ServerConfig& config) {
  config.history = file.duration("history", 1s).value_or(config.history);
  config.disk_reserve = file.size("disk_reserve");
  config.min_copies =
      static_cast<uint32_t>(file.integer("min_copies", 1, kMostServers).value_or(1));
  config.has_private_jobs = file.flag("private_jobs").value_or(false);
  config.accounting_folder = file.text("accounting");
  config.mail.program =
      os::find_program("sendmail", os::variable("PATH").value_or("") + ":/usr/sbin");
  file.with_table("mail", [&](TomlReader& table) { read_mail(table, config.mail); });
  Policy& policy = config.policy;
  file.with_table(kRestoredKey, [&](TomlReader& table) {
    policy.restoration = {
        Time(std::chrono::seconds(table.integer("backup", 0, UINT32_MAX).value_or(0))),
        static_cast<JobNumber>(table.integer("last_job", 0, INT64_MAX).value_or(0))};
  });
  policy.keeps_accounts = config.accounting_folder.has_value();
  policy.sends_mail = config.mail.program.has_value();
  policy.next_job = static_cast<JobNumber>(
      file.integer("next_job_number", 0, limits::kFirstJobNumber).value_or(0));
}

/// Applies the overrides to the file, and drops from the list those that change nothing.
Result<> apply_overrides(TomlReader& file, std::vector<Override>& overrides) {
  const auto is_of_a_queue = [](const auto& one) {
    return one.key.size() > 1 && one.key[0] == "queues" && one.key[1] != kEveryOther;
  };
  // A file without queues has one default queue. It is made explicit here, or it would vanish when
  // an override adds a second.
  if (const std::vector<Setting> written = file.list();
      std::ranges::any_of(overrides, is_of_a_queue) &&
      std::ranges::none_of(written, is_of_a_queue)) {
    const std::string name = ServerConfig{}.default_queue;
    DROVER_CHECK(file.apply({{"queues", name}, "{}"}));
    DROVER_CHECK(file.apply({{"default_queue"}, toml_text(name)}));
  }
  for (Override& change : std::exchange(overrides, {})) {
    DROVER_TRY(const bool has_effect, file.apply(change));
    if (has_effect) {
      overrides.push_back(std::move(change));
    }
  }
  return {};
}

}  // namespace

Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name,
                                  std::vector<Override> overrides) {
  DROVER_TRY(TomlReader file, TomlReader::parse(text, file_name));
  DROVER_CHECK(apply_overrides(file, overrides));
  ServerConfig config{
      .text = std::string(text), .overrides = std::move(overrides), .written = file.list()};
  read_site(file, config);
  read_records(file, config);
  skip_notes(file);
  read_policy(file, config.policy);
  config.default_queue = file.text("default_queue").value_or(config.policy.queues.front().name);
  if (std::ranges::count(config.policy.queues, config.default_queue, &QueueConfig::name) == 0) {
    file.reject("default_queue",
                fmt::format("there is no queue {}; add a [queues.NAME] section for it",
                            quote(config.default_queue)));
  }
  config.policy.licences = file.named_amounts("licences");
  DROVER_CHECK(file.finish());
  return config;
}

Result<ServerConfig> load_config(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) {
    return parse_config("", path);
  }
  DROVER_TRY(const std::string text, os::read_file(path, limits::kConfigFile));
  return parse_config(text, path);
}

std::vector<std::string> keep_fixed_settings(const ServerConfig& running, ServerConfig& read) {
  std::vector<std::string> changed;
  const auto keep = [&](const char* key, const auto& old, auto& fresh) {
    if (std::exchange(fresh, old) != old) {
      changed.emplace_back(key);
    }
  };
  keep(running.listen && read.listen && running.listen->host == read.listen->host ? "port"
                                                                                  : "listen",
       running.listen, read.listen);
  keep("pilot_address", running.pilot_address, read.pilot_address);
  keep("lease", running.node_settings.lease, read.node_settings.lease);
  keep("history", running.history, read.history);
  keep("disk_reserve", running.disk_reserve, read.disk_reserve);
  keep("shared_paths", running.node_settings.shared_paths, read.node_settings.shared_paths);
  keep("submit_host_patience", running.node_settings.patience, read.node_settings.patience);
  read.policy.lease = running.policy.lease;
  return changed;
}

std::shared_ptr<const ServerConfig> LiveConfig::get() const {
  const std::scoped_lock lock(mutex_);
  return config_;
}

void LiveConfig::set(ServerConfig config) {
  const std::scoped_lock lock(mutex_);
  config_ = std::make_shared<const ServerConfig>(std::move(config));
}

}  // namespace drover
