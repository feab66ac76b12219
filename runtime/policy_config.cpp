#include "runtime/policy_config.hpp"

#include <algorithm>
#include <set>

#include "core/choice.hpp"
#include "core/cluster.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "planner/calendar.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using os::Settings;
using Names = std::vector<std::string>;

constexpr double kHeaviestWeight = 1e9;
constexpr double kPercent = 100;
constexpr int64_t kMostJobs = std::numeric_limits<uint32_t>::max();
constexpr std::array kSectionNames = {"users", "groups", "accounts", "queues", "qos"};

template <class Enum>
void read_choice(Settings& table, std::string_view key, std::span<const std::string_view> names,
                 Enum& value) {
  value = table.parsed(key, [&](std::string_view text) { return parse_choice<Enum>(text, names); })
              .value_or(value);
}

/// One value is a hard limit. Two are a soft and a hard one.
void read_limit(Settings& table, std::string_view key, Limit& limit) {
  const std::optional<Names> words = table.words(key);
  const bool is_size = key == "memory";
  std::vector<uint64_t> values;
  for (const std::string& word : words.value_or(Names{})) {
    const auto count = parse_integer<uint64_t>(word);
    if (const Result<Bytes> size = parse_size(word); lowercase(word) == "none") {
      values.push_back(Limit::kNone);
    } else if (is_size ? size && count.value_or(0) == 0 : count.has_value()) {
      values.push_back(is_size ? size->count : *count);
    }
  }
  if (!words) {
    return;
  }
  if (values.empty() || values.size() > 2 || values.size() != words->size()) {
    table.reject(
        key,
        is_size
            ? R"(expected a size such as "1T", or a soft and a hard one such as ["1T", "2T"])"
            : R"(expected a whole number, or a soft and a hard limit such as [10, 20] or [10, "none"])");
  } else if (values.front() > values.back()) {
    table.reject(key, "the soft limit is above the hard one; put the soft one first");
  } else if (key == "queued" && values.front() == 0 && values.back() > 0) {
    table.reject(key,
                 "a soft limit of 0 would let no job into the line; to pause jobs, use jobs = 0");
  } else {
    limit = {values.front(), values.back()};
  }
}

void read_limits(Settings& table, std::string_view key, Limits& limits) {
  table.with_table(key, [&](Settings& inner) {
    constexpr std::array kKeys = {"jobs", "cores", "memory", "gpus"};
    for (const Measure measure : kMeasures) {
      read_limit(inner, kKeys.at(value_of(measure)), limits[measure]);
    }
    read_limit(inner, "queued", limits.queued);
  });
}

void read_share(Settings& table, std::optional<Entitlement>& share) {
  const auto target = table.number("target", 0, kPercent);
  const auto floor = table.number("floor", 0, kPercent);
  const auto ceiling = table.number("ceiling", 0, kPercent);
  if (target && (floor || ceiling)) {
    table.reject("target", "a target is its own floor and ceiling; give it, or those");
  } else if (floor && ceiling && *floor > *ceiling) {
    table.reject("floor", "is above the ceiling; lower it");
  } else if (target || floor || ceiling) {
    share = {target.value_or(floor.value_or(0)) / kPercent,
             target.value_or(ceiling.value_or(kPercent)) / kPercent};
  }
}

/// `treatment` comes with what the section for every other one says.
Treatment read_treatment(Credential kind, Settings& table, Treatment treatment) {
  using enum Credential;
  constexpr int64_t kPriorityRange = 1'000'000;
  treatment.priority = static_cast<int32_t>(
      table.integer("priority", -kPriorityRange, kPriorityRange).value_or(treatment.priority));
  read_limits(table, "limits", treatment.limits);
  if (kind == user || kind == group || kind == account) {
    read_share(table, treatment.share);
  }
  if (kind == user || kind == group) {
    treatment.default_account = table.text("account").value_or(treatment.default_account);
  }
  if (kind != qos) {
    treatment.default_qos = table.text("qos").value_or(treatment.default_qos);
  }
  if (auto allowed = kind == account || kind == qos ? read_people(table, "allow") : std::nullopt) {
    treatment.allow = std::move(allowed);
  }
  if (kind == account) {
    treatment.parent = table.text("parent").value_or("");
  }
  if (kind == queue || kind == qos) {
    treatment.preempts = table.texts("preempts").value_or(Names{});
    read_choice(table, "when_preempted", kPreemptionNames, treatment.when_preempted);
    treatment.preempt_grace = table.duration("preempt_grace", 0s).value_or(treatment.preempt_grace);
  }
  return treatment;
}

void read_sections(Settings& file, Credential kind, Policy& policy) {
  const std::string_view key = kSectionNames.at(value_of(kind));
  Treatment usual;
  file.for_each_table(key, [&](const std::string& name, Settings& table) {
    Treatment treatment = read_treatment(kind, table, {});
    if (name == kEveryOther && (!treatment.parent.empty() || !treatment.preempts.empty())) {
      table.reject("", "parent and preempts belong in a section with a name");
    }
    usual = name == kEveryOther ? std::move(treatment) : usual;
  });
  file.for_each_table(key, [&](const std::string& name, Settings& table) {
    if (name.empty() || name.starts_with('@') || printable(name) != name) {
      table.reject("", "that is not a name; write it like [users.ann] or [groups.physics]");
    }
    policy.sections.push_back({kind, name, read_treatment(kind, table, usual)});
  });
}

QueueConfig read_queue(const std::string& name, Settings& table) {
  constexpr double kLargestCap = 1000;
  if (const Result<> named = validate_plain_name(name); !named) {
    table.reject("", named.error().message);
  }
  QueueConfig queue{.name = name,
                    .treatment = read_treatment(Credential::queue, table, {}),
                    .default_cores = static_cast<uint32_t>(
                        table.integer("default_cores", 1, limits::kCores).value_or(1)),
                    .default_memory = table.size("default_memory"),
                    .default_time = table.duration("default_time", 1s),
                    .grace = table.duration("grace", 0s).value_or(kDefaultGrace),
                    .max_cores = table.integer("max_cores", 1, limits::kCores),
                    .max_memory = table.size("max_memory"),
                    .max_time = table.duration("max_time", 1s),
                    .max_jobs = table.integer("max_jobs", 0, kMostJobs),
                    .max_jobs_per_user = table.integer("max_jobs_per_user", 0, kMostJobs),
                    .allow = read_people(table, "allow"),
                    .deny = read_people(table, "deny").value_or(People{}),
                    .warning = table.parsed("warn", parse_warning),
                    .checkpoint = table.parsed("checkpoint", parse_checkpointing)};
  read_limits(table, "user_limits", queue.user_limits);
  read_choice(table, "overrun", kOverrunNames, queue.overrun);
  queue.overrun_cap = table.number("overrun_cap", 1, kLargestCap).value_or(queue.overrun_cap);
  if (const auto most = table.integer("max_running", 0, kMostJobs)) {
    Limit& running = queue.treatment.limits[Measure::jobs];
    if (running != Limit{}) {
      table.reject("max_running", "says the same as limits.jobs; keep one of them");
    }
    running.soft = running.hard = static_cast<uint64_t>(*most);
  }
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

void read_planner(Settings& table, Policy& policy) {
  constexpr size_t kMostLabels = 8;
  read_choice(table, "policy", kDisciplineNames, policy.discipline);
  policy.depth = table.integer("depth", 0, limits::kPromises);
  if (policy.depth && policy.discipline == Discipline::fcfs) {
    table.reject("depth", "fcfs has no backfill, and so no depth; remove it");
  }
  read_choice(table, "placement", kPlacementNames, policy.placement);
  policy.nearest_by = table.texts("nearest_by").value_or(Names{});
  if (policy.nearest_by.empty() == (policy.placement == Placement::nearest) ||
      policy.nearest_by.size() > kMostLabels || std::ranges::count(policy.nearest_by, "") > 0) {
    table.reject(
        policy.nearest_by.empty() ? "placement" : "nearest_by",
        R"(placement = "nearest" goes with up to 8 labels, as in nearest_by = ["switch", "rack"])");
  }
}

void read_weights(Settings& table, Weights& weights) {
  const auto read = [&](std::string_view key, double& weight) {
    weight =
        table.number(key, key == "size" ? -kHeaviestWeight : 0, kHeaviestWeight).value_or(weight);
  };
  read("wait", weights.wait);
  read("expansion", weights.expansion);
  for (const Credential kind : kCredentials) {
    read(lowercase(to_string(kind)), weights.credentials.at(value_of(kind)));
  }
  read("size", weights.size);
  read("fairshare", weights.fairshare);
  read("boost", weights.boost);
  read("deadline", weights.deadline);
  read("prediction", weights.prediction);
}

void read_fairshare(Settings& table, FairshareRules& rules) {
  rules.half_life = table.duration("half_life", 1s).value_or(rules.half_life);
  rules.cores_per_gpu = table.number("cores_per_gpu", 0, limits::kCores).value_or(0);
  rules.memory_per_core = table.size("memory_per_core");
  if (rules.memory_per_core && *rules.memory_per_core < mebibytes(1)) {
    table.reject("memory_per_core", R"(must be at least "1M")");
  }
}

Result<Duration> parse_time_of_day(std::string_view text) {
  const auto [hours_text, minutes_text] = cut(trim(text), ':');
  const auto hours = parse_integer<uint8_t>(hours_text);
  const auto minutes = parse_integer<uint8_t>(minutes_text.value_or(""));
  if (hours && minutes && *minutes * 1min < 1h && *hours * 1h + *minutes * 1min <= 24h) {
    return *hours * 1h + *minutes * 1min;
  }
  return fail(Fault::invalid, R"({} is not a time of day; write it like "08:00" or "18:30")",
              quote(text));
}

std::optional<Recurrence> read_recurrence(Settings& table, const std::string& zone) {
  const std::optional<Names> days = table.texts("days");
  const auto from = table.parsed("from", parse_time_of_day);
  const auto to = table.parsed("to", parse_time_of_day);
  if (!days && !from && !to) {
    return std::nullopt;
  }
  Recurrence recurrence{days ? 0 : Recurrence::kEveryDay, from.value_or(0h), to.value_or(24h),
                        zone};
  for (const std::string& written : days.value_or(Names{})) {
    const Result<uint32_t> bits = parse_days(written);
    bits ? static_cast<void>(recurrence.days |= *bits) : table.reject("days", bits.error().message);
  }
  if (recurrence.days == 0) {
    table.reject("days", R"(names no day; write it like ["Mon-Fri"])");
  }
  return recurrence;
}

Reservation read_reservation(const std::string& name, Settings& table) {
  const std::string written_zone = table.text("time_zone").value_or("");
  const Result<std::string> known_zone = find_time_zone(written_zone);
  if (!known_zone) {
    table.reject("time_zone", known_zone.error().message);
  }
  const auto parse_time = [&](std::string_view text) {
    return known_zone.and_then(
        [&](const std::string& zone) { return parse_local_time(text, zone); });
  };
  const std::optional<Names> nodes = table.texts("nodes");
  Reservation reservation{.name = name,
                          .nodes = nodes.value_or(Names{}),
                          .start = table.parsed("start", parse_time).value_or(Time{}),
                          .end = table.parsed("end", parse_time).value_or(kNever),
                          .recurrence = read_recurrence(table, known_zone.value_or("")),
                          .people = read_people(table, "allow").value_or(People{}),
                          .accounts = table.texts("accounts").value_or(Names{}),
                          .queues = table.texts("queues").value_or(Names{}),
                          .qos = table.texts("qos").value_or(Names{}),
                          .max_time = table.duration("max_time", 1s),
                          .note = table.text("note").value_or("")};
  if (nodes && nodes->empty()) {
    table.reject("nodes", "names no node; leave it out to reserve them all");
  }
  if (const Result<> checked = validate(reservation); !checked) {
    table.reject("", checked.error().message);
  }
  return reservation;
}

/// Finds names that lead nowhere, or round in a circle.
class CrossCheck {
 public:
  CrossCheck(Settings& file, const Policy& policy) : file_(&file), policy_(&policy) {}

  void run() {
    for (const QueueConfig& queue : policy_->queues) {
      check({Credential::queue, queue.name, queue.treatment});
    }
    for (const Section& section : policy_->sections) {
      check(section);
    }
    for (const Reservation& reservation : policy_->reservations) {
      for (const auto& [kind, names] : {std::pair(Credential::queue, &reservation.queues),
                                        {Credential::qos, &reservation.qos}}) {
        for (const std::string& name : *names) {
          need(kind, name, {"reservations", reservation.name, kSectionNames.at(value_of(kind))});
        }
      }
    }
  }

 private:
  using Place = std::array<std::string_view, 3>;

  void reject(const Place& place, const std::string& why) {
    file_->with_table(place[0], [&](Settings& all) {
      all.with_table(place[1], [&](Settings& one) { one.reject(place[2], why); });
    });
  }

  void need(Credential kind, const std::string& name, const Place& place) {
    if (name == kEveryOther || policy_->section(kind, name) == nullptr) {
      reject(place, fmt::format("there is no {} {}; add a [{}.NAME] section for it",
                                to_string(kind), quote(name), kSectionNames.at(value_of(kind))));
    }
  }

  [[nodiscard]] bool leads_back(const Section& section) const {
    std::set<std::string> seen;
    for (Names ahead = {section.name}; !ahead.empty();) {
      const Treatment& next = policy_->treatment(section.kind, ahead.back());
      ahead.pop_back();
      for (const std::string& name : next.parent.empty() ? next.preempts : Names{next.parent}) {
        if (seen.insert(name).second) {
          ahead.push_back(name);
        }
      }
    }
    return seen.contains(section.name);
  }

  void check(const Section& section) {
    const auto& [kind, name, treatment] = section;
    const auto at = [&](std::string_view key) {
      return Place{kSectionNames.at(value_of(section.kind)), section.name, key};
    };
    if (!treatment.default_qos.empty()) {
      need(Credential::qos, treatment.default_qos, at("qos"));
    }
    if (!treatment.parent.empty()) {
      need(kind, treatment.parent, at("parent"));
    }
    for (const std::string& victim : treatment.preempts) {
      need(kind, victim, at("preempts"));
      if (preemptor_.value_or(kind) != kind) {
        reject(at("preempts"),
               "queues preempt already, and jobs could then preempt each other for ever; use "
               "queues or QOS, not both");
      }
      preemptor_ = kind;
    }
    if (leads_back(section)) {
      reject(at(kind == Credential::account ? "parent" : "preempts"),
             fmt::format("leads back to {}; break the circle", quote(name)));
    }
  }

  Settings* file_;
  const Policy* policy_;
  std::optional<Credential> preemptor_;
};

}  // namespace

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

void read_policy(os::Settings& file, Policy& policy) {
  file.with_table("planner", [&](Settings& table) { read_planner(table, policy); });
  file.with_table("priority", [&](Settings& table) { read_weights(table, policy.weights); });
  file.with_table("fairshare", [&](Settings& table) { read_fairshare(table, policy.fairshare); });
  std::vector<QueueConfig> queues;
  file.for_each_table("queues", [&](const std::string& name, Settings& table) {
    queues.push_back(read_queue(name, table));
    if (queues.size() > limits::kQueues) {
      table.reject("", fmt::format("there may be at most {} queues", limits::kQueues));
    }
  });
  if (!queues.empty()) {
    policy.queues = std::move(queues);
  }
  for (const Credential kind :
       {Credential::user, Credential::group, Credential::account, Credential::qos}) {
    read_sections(file, kind, policy);
  }
  std::ranges::sort(policy.sections, {},
                    [](const Section& one) { return std::tie(one.kind, one.name); });
  file.for_each_table("reservations", [&](const std::string& name, Settings& table) {
    policy.reservations.push_back(read_reservation(name, table));
    if (policy.reservations.size() > limits::kReservations) {
      table.reject("", fmt::format("there may be at most {} reservations", limits::kReservations));
    }
  });
  CrossCheck(file, policy).run();
}

}  // namespace drover
