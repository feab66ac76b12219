#include "runtime/config.hpp"

#include <algorithm>
#include <limits>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/files.hpp"
#include "os/settings.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

std::optional<People> read_people(os::Settings& table, std::string_view key) {
  std::optional<People> people = table.texts(key);
  for (const std::string& entry : people.value_or(People{})) {
    if (entry.empty() || entry == "@" || entry.find_first_of(" \t,*") != std::string::npos) {
      table.reject(
          key, fmt::format(R"({} names nobody; write it like ["ann", "@physics"])", quote(entry)));
    }
  }
  return people;
}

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

QueueConfig read_queue(const std::string& name, os::Settings& table) {
  constexpr int64_t kMostJobs = std::numeric_limits<uint32_t>::max();
  constexpr int64_t kPriorityRange = 1'000'000;
  if (const Result<> named = validate_plain_name(name); !named) {
    table.reject("", named.error().message);
  }
  const auto default_cores = table.integer("default_cores", 1, limits::kCores).value_or(1);
  QueueConfig queue{.name = name,
                    .priority = static_cast<int32_t>(
                        table.integer("priority", -kPriorityRange, kPriorityRange).value_or(0)),
                    .default_cores = static_cast<uint32_t>(default_cores),
                    .default_memory = table.size("default_memory"),
                    .default_time = table.duration("default_time", 1s),
                    .grace = table.duration("grace", 0s).value_or(kDefaultGrace),
                    .max_cores = table.integer("max_cores", 1, limits::kCores),
                    .max_memory = table.size("max_memory"),
                    .max_time = table.duration("max_time", 1s),
                    .max_running = table.integer("max_running", 0, kMostJobs),
                    .max_jobs = table.integer("max_jobs", 0, kMostJobs),
                    .max_jobs_per_user = table.integer("max_jobs_per_user", 0, kMostJobs),
                    .allow = read_people(table, "allow"),
                    .deny = read_people(table, "deny").value_or(People{})};

  const auto check_default = [&](std::string_view what, const auto& value, const auto& most) {
    if (most && value > most) {
      table.reject(fmt::format("default_{}", what),
                   fmt::format("is above max_{}; lower it, or raise the limit", what));
    }
  };
  check_default("cores", queue.default_cores, queue.max_cores);
  check_default("memory", queue.default_memory, queue.max_memory);
  check_default("time", queue.default_time, queue.max_time);
  // Or a job could pass a limit by not asking.
  queue.default_memory = queue.default_memory ? queue.default_memory : queue.max_memory;
  queue.default_time = queue.default_time ? queue.default_time : queue.max_time;
  return queue;
}

}  // namespace

Result<ServerConfig> parse_config(std::string_view text, const std::string& file_name) {
  DROVER_TRY(os::Settings file, os::Settings::parse(text, file_name));
  ServerConfig config;
  read_site(file, config);
  config.history = file.duration("history", 1s).value_or(config.history);
  config.disk_reserve = file.size("disk_reserve");

  std::vector<QueueConfig> queues;
  file.for_each_table("queues", [&](const std::string& name, os::Settings& table) {
    queues.push_back(read_queue(name, table));
    if (queues.size() > limits::kQueues) {
      table.reject("", fmt::format("there may be at most {} queues", limits::kQueues));
    }
  });
  if (!queues.empty()) {
    config.policy.queues = std::move(queues);
  }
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

}  // namespace drover
