#include "config/host_settings.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ranges>

#include "config/node_rules_config.hpp"
#include "config/toml_reader.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/node_record.hpp"
#include "os/host.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

Result<std::string> read_if_there(const os::Path& path) {
  return std::filesystem::exists(path) ? os::read_file(path, limits::kConfigFile)
                                       : Result<std::string>();
}

std::optional<std::string> full_path(TomlReader& file, std::string_view key) {
  auto path = file.text(key);
  if (path && (!os::is_full_path(*path) || path->size() > kibibytes(1).count)) {
    file.reject(key, "expected a full path, of at most 1,024 bytes");
  }
  return path;
}

/// Rejects any of the blank-separated `keys` that the file has.
void refuse(TomlReader& file, std::string_view keys, const std::string& why) {
  for (const Setting& setting : file.list()) {
    if (setting.key.size() == 1 && is_one_of(setting.key.front(), keys)) {
      file.reject(setting.key.front(), why);
    }
  }
}

/// A limit is "unlimited", or else a size, a duration or a count, as suits its name.
Result<ProcessLimit> parse_limit(std::string_view name, const std::string& text) {
  ProcessLimit limit{std::string(name)};
  if (text == "unlimited") {
    return limit;
  }
  if (name == "cpu") {
    DROVER_TRY(const Duration time, parse_duration(text));
    limit.value = whole_seconds(time);
  } else if (is_one_of(name, "nofile nproc")) {
    limit.value = parse_integer<uint32_t>(text);
  } else if (const auto plain = parse_integer<uint64_t>(text); plain.value_or(0) > 0) {
    // ulimit counts in kibibytes and the kernel in bytes, so a bare number could mean either.
    return fail(Fault::invalid, R"(give the size with its unit, as in "{}K")", text);
  } else if (const Result<Bytes> size = parse_size(text)) {
    limit.value = size->count;
  }
  if (!limit.value) {
    return fail(Fault::invalid, R"(expected "unlimited", or {})",
                is_one_of(name, "nofile nproc") ? "a whole number" : R"(a size such as "64M")");
  }
  return limit;
}

std::vector<ProcessLimit> read_limits(TomlReader& file) {
  std::vector<ProcessLimit> found;
  file.with_table("limits", [&](TomlReader& table) {
    for (const std::string_view name :
         words_of("as core cpu data fsize memlock nofile nproc rss stack")) {
      if (const auto words = table.words(name)) {
        table.check(name, parse_limit(name, join(*words, " ")).map([&](ProcessLimit limit) {
          found.push_back(std::move(limit));
        }));
      }
    }
  });
  return found;
}

void read_posix_keys(TomlReader& file, HostSettings& host) {
  host.door_user = file.text("door_user").value_or("nobody");
  host.listen = file.text("listen");
  file.check("listen", host.listen ? validate_address(*host.listen) : Result<>{});
  host.submit_filter = full_path(file, "submit_filter");
  host.speaks_pbs_pro = file.flag("pbs_pro").value_or(false);
  host.binds_cores = file.flag("bind_cores").value_or(true);
  // A personal cluster stays inside the limits of the session that started it.
  host.cgroup = file.text("cgroup").value_or(host.is_shared() ? "auto" : "off");
  if (host.cgroup != "auto" && host.cgroup != "off" && !host.cgroup.starts_with('/')) {
    file.reject("cgroup", R"(expected "auto", "off", or the full path of a cgroup)");
  }
  JobRules& rules = host.rules;
  rules.prologue = full_path(file, "prologue");
  rules.epilogue = full_path(file, "epilogue");
  rules.checkpoint = full_path(file, "checkpoint");
  rules.restart = full_path(file, "restart");
  if (rules.checkpoint.has_value() != rules.restart.has_value()) {
    file.reject(rules.restart ? "restart" : "checkpoint",
                "checkpoint and restart go together; give both");
  }
  rules.script_time = file.duration("script_time", 1s).value_or(rules.script_time);
  rules.limits = read_limits(file);
  host.health_check = full_path(file, "health_check");
  host.reboot = full_path(file, "reboot");
  host.gpu_devices = file.texts("gpu_devices");
  if (const auto seconds = file.integer("leaves_at", 0, UINT32_MAX)) {
    host.leaves_at = Time(std::chrono::seconds(*seconds));
  }
}

DesktopRules read_desktop(TomlReader& file) {
  DesktopRules rules;
  rules.idle_time = file.duration_or_off("idle_time", 1s, rules.idle_time);
  rules.idle_load = file.number("idle_load", 0, limits::kCores).value_or(rules.idle_load);
  for (const std::string& text : file.texts("open_hours").value_or(std::vector<std::string>{})) {
    file.check("open_hours", parse_hours(text).map([&](const Recurrence& hours) {
      rules.open_hours.push_back(hours);
    }));
  }
  if (!rules.idle_time && rules.open_hours.empty()) {
    file.reject("idle_time", "with this off and no open_hours, the node would never take a job");
  }
  rules.resume_after = file.duration("resume_after", 1s).value_or(rules.resume_after);
  rules.vacate_after = file.duration("vacate_after", 0s).value_or(rules.vacate_after);
  rules.checkpoint_time = file.duration("checkpoint_time", 1s).value_or(rules.checkpoint_time);
  if (!os::kIsWindows) {
    rules.inputs = file.texts("inputs").value_or(rules.inputs);
  }
  return rules;
}

void read_node(TomlReader& file, const ClusterFolder& folder, HostSettings& host) {
  host.slots = file.integer("slots", 1, limits::kCores);
  host.memory = file.size("memory");
  host.gpus = file.plain_names("gpus", limits::kGpusPerNode);
  host.properties =
      file.names("properties", limits::kNodeTraits, validate_property).value_or(host.properties);
  host.rules.allows_root = file.flag("allow_root").value_or(!host.serves_others());
  // On Windows a job must be able to list the folders above its own. The node's folder is private,
  // so scratch folders go beside it.
  host.rules.scratch = full_path(file, "tmpdir")
                           .value_or(os::kIsWindows ? folder.path().native() + "-jobs" : "/tmp");
  host.rules.node = read_node_rules(file);
  if (file.flag("desktop").value_or(false)) {
    host.desktop = read_desktop(file);
  } else {
    refuse(file, "idle_time idle_load open_hours resume_after vacate_after checkpoint_time inputs",
           "it needs desktop = true");
  }
  host.resources = file.named_amounts("resources");
}

}  // namespace

std::string ServerAddress::endpoint(Port which) const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("tcp://{}:{}", is_ipv6 ? "[" + host + "]" : host, port + value_of(which));
}

Result<> validate_address(std::string_view host) {
  const auto is_usual = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == ':';
  };
  if (host.empty() || host.size() > limits::kName.count || !std::ranges::all_of(host, is_usual) ||
      std::ranges::count(host, ':') == 1) {
    return fail(Fault::invalid, "{} is not an address; write it like 10.0.0.1, with no port",
                quote(host));
  }
  return {};
}

Result<HostSettings> load_host_settings(const ClusterFolder& folder) {
  DROVER_TRY(const std::string text, read_if_there(folder.host_config()));
  DROVER_TRY(TomlReader file, TomlReader::parse(text, folder.host_config()));
  HostSettings host{.name = file.text("name").value_or(os::host_name()),
                    .server_name = file.text("server_name").value_or(os::host_name()),
                    .user = file.text("user")};
  file.check("name", validate_plain_name(host.name));
  const auto port = file.integer("port", 1, UINT16_MAX - 1).value_or(kDefaultPort);
  if (const auto address = file.text("server")) {
    file.check("server", validate_address(*address));
    host.server = {*address, static_cast<uint16_t>(port)};
  }
  if (os::kIsWindows) {
    refuse(file,
           "door_user listen submit_filter pbs_pro bind_cores cgroup prologue epilogue checkpoint "
           "restart "
           "script_time health_check health_interval inputs reboot gpu_devices leaves_at "
           "container_runtime",
           "Windows does not have this; remove it");
    file.with_table("limits", [](TomlReader& table) {
      table.reject("", "Windows does not have this; remove it");
    });
  } else {
    read_posix_keys(file, host);
  }
  read_node(file, folder, host);
  DROVER_CHECK(file.finish());
  return host;
}

Result<> change_settings(const os::Path& path, const SettingList& changes, mode_t mode) {
  DROVER_TRY(std::string text, read_if_there(path));
  for (const auto& [key, value] : changes | std::views::reverse) {
    text = with_setting(text, key, value);
  }
  return os::replace_file(path, text, mode);
}

Result<> change_host_settings(const ClusterFolder& folder, const SettingList& changes,
                              bool is_shared) {
  return change_settings(folder.host_config(), changes,
                         S_IRUSR | S_IWUSR | (is_shared ? S_IRGRP | S_IROTH : 0));
}

}  // namespace drover
