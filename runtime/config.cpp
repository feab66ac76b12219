#include "runtime/config.hpp"

#include <algorithm>
#include <limits>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/files.hpp"
#include "os/settings.hpp"
#include "runtime/policy_config.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

void read_site(os::Settings& file, ServerConfig& config) {
  const auto port = file.integer("port", 1, UINT16_MAX - 1).value_or(kDefaultPort);
  if (const auto address = file.text("listen")) {
    config.listen = {*address, static_cast<uint16_t>(port)};
    if (const Result<> checked = validate_address(*address); !checked) {
      file.reject("listen", checked.error().message);
    }
  }
  config.staff = {read_people(file, "operators").value_or(People{}),
                  read_people(file, "managers").value_or(People{})};
  config.allows_root = file.flag("allow_root").value_or(!config.listen);
  // On one machine there is nowhere else to run a job, so a lease could only get in its way.
  config.policy.lease = config.terms.lease = file.duration_or_off(
      "lease", 2s, config.listen ? std::optional<Duration>(30min) : std::nullopt);
  Terms& terms = config.terms;
  terms.patience = file.duration("submit_host_patience", 1s).value_or(terms.patience);
  terms.shared_paths = file.texts("shared_paths").value_or(terms.shared_paths);
  if (!std::ranges::all_of(terms.shared_paths,
                           [](const auto& path) { return path.starts_with('/'); })) {
    file.reject("shared_paths", R"(expected full paths, as in ["/home"])");
  }
}

}  // namespace

Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name) {
  DROVER_TRY(os::Settings file, os::Settings::parse(text, file_name));
  ServerConfig config;
  read_site(file, config);
  config.history = file.duration("history", 1s).value_or(config.history);
  config.disk_reserve = file.size("disk_reserve");

  read_policy(file, config.policy);
  config.default_queue = file.text("default_queue").value_or(config.policy.queues.front().name);
  if (std::ranges::count(config.policy.queues, config.default_queue, &QueueConfig::name) == 0) {
    file.reject("default_queue",
                fmt::format("there is no queue {}; add a [queues.NAME] section for it",
                            quote(config.default_queue)));
  }
  config.policy.licences = file.stock("licences");
  DROVER_CHECK(file.finish());
  return config;
}

Result<ServerConfig> load_config(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) {
    return ServerConfig{};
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
  keep("listen or port", running.listen, read.listen);
  keep("lease", running.terms.lease, read.terms.lease);
  keep("history", running.history, read.history);
  keep("disk_reserve", running.disk_reserve, read.disk_reserve);
  keep("shared_paths", running.terms.shared_paths, read.terms.shared_paths);
  keep("submit_host_patience", running.terms.patience, read.terms.patience);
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
