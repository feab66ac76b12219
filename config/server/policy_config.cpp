#include "config/server/policy_config.hpp"

#include <algorithm>
#include <set>

#include "config/server/job_policy_config.hpp"
#include "config/server/nodes_config.hpp"
#include "config/server/queue_config.hpp"
#include "core/base/choice.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"
#include "planner/timeline/reservation_windows.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

constexpr double kHeaviestWeight = 1e9;
constexpr std::array kSectionNames = {"users", "groups", "accounts", "queues", "qos"};

void read_sections(TomlReader& file, Credential kind, Policy& policy) {
  const std::string_view key = kSectionNames.at(value_of(kind));
  JobPolicy defaults;
  file.for_each_table(key, [&](const std::string& name, TomlReader& table) {
    JobPolicy job_policy = read_job_policy(kind, table, {});
    if (name == kEveryOther && (!job_policy.parent.empty() || !job_policy.preempts.empty())) {
      table.reject("", "parent and preempts belong in a section with a name");
    }
    defaults = name == kEveryOther ? std::move(job_policy) : defaults;
  });
  file.for_each_table(key, [&](const std::string& name, TomlReader& table) {
    if (name.empty() || name.starts_with('@') || printable(name) != name) {
      table.reject("", "that is not a name; write it like [users.ann] or [groups.physics]");
    }
    policy.sections.push_back({kind, name, read_job_policy(kind, table, defaults)});
  });
}

void read_planner(TomlReader& table, Policy& policy) {
  constexpr size_t kMostLabels = 8;
  read_choice(table, "policy", kDisciplineNames, policy.discipline);
  policy.depth = table.integer("depth", 0, limits::kPromises);
  if (policy.depth && policy.discipline == Discipline::fcfs) {
    table.reject("depth", "fcfs has no backfill, and so no depth; remove it");
  }
  read_choice(table, "placement", kPlacementNames, policy.placement);
  policy.has_single_user_nodes = table.flag("single_user_nodes").value_or(false);
  policy.nearest_by = table.texts("nearest_by").value_or(Names{});
  if (policy.nearest_by.empty() == (policy.placement == PlacementPolicy::nearest) ||
      policy.nearest_by.size() > kMostLabels || std::ranges::count(policy.nearest_by, "") > 0) {
    table.reject(
        policy.nearest_by.empty() ? "placement" : "nearest_by",
        R"(placement = "nearest" goes with up to 8 labels, as in nearest_by = ["switch", "rack"])");
  }
}

void read_weights(TomlReader& table, Weights& weights) {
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

void read_fairshare(TomlReader& table, FairshareRules& rules) {
  rules.half_life = table.duration("half_life", 1s).value_or(rules.half_life);
  rules.cores_per_gpu = table.number("cores_per_gpu", 0, limits::kCores).value_or(0);
  rules.memory_per_core = table.size("memory_per_core");
  table.with_table("target_points", [&](TomlReader& points) {
    for (const Credential kind : kCredentials) {
      rules.target_points.at(value_of(kind)) =
          points.number(lowercase(to_string(kind)), 0, kHeaviestWeight).value_or(0);
    }
  });
  if (rules.memory_per_core && *rules.memory_per_core < mebibytes(1)) {
    table.reject("memory_per_core", R"(must be at least "1M")");
  }
}

std::optional<Recurrence> read_recurrence(TomlReader& table, const std::string& zone) {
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

Reservation read_reservation(const std::string& name, TomlReader& table) {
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
                          .note = table.text("note").value_or(""),
                          .pattern = table.text("pattern").value_or("")};
  if (nodes && nodes->empty()) {
    table.reject("nodes", "names no node; leave it out to reserve them all");
  }
  table.check("", validate(reservation));
  return reservation;
}

void read_prices(TomlReader& table, Prices& prices) {
  constexpr double kHighestPrice = 1e6;
  prices = {table.number("core", 0, kHighestPrice).value_or(1),
            table.number("gpu", 0, kHighestPrice).value_or(0),
            table.number("gib", 0, kHighestPrice).value_or(0)};
}

/// Rejects names of queues, accounts and QOS that have no section, and cycles among parents or
/// among those that preempt each other.
class ReferenceChecker {
 public:
  ReferenceChecker(TomlReader& file, const Policy& policy) : file_(&file), policy_(&policy) {}

  void run() {
    for (const QueueConfig& queue : policy_->queues) {
      check({Credential::queue, queue.name, queue.job_policy});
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
    file_->with_table(place[0], [&](TomlReader& all) {
      all.with_table(place[1], [&](TomlReader& one) { one.reject(place[2], why); });
    });
  }

  void need(Credential kind, const std::string& name, const Place& place) {
    if (name == kEveryOther || policy_->section(kind, name) == nullptr) {
      reject(place, fmt::format("there is no {} {}; add a [{}.NAME] section for it",
                                to_string(kind), quote(name), kSectionNames.at(value_of(kind))));
    }
  }

  [[nodiscard]] bool is_in_cycle(const Section& section) const {
    std::set<std::string> seen;
    for (Names ahead = {section.name}; !ahead.empty();) {
      const JobPolicy& next = policy_->job_policy(section.kind, ahead.back());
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
    const auto& [kind, name, job_policy] = section;
    const auto at = [&](std::string_view key) {
      return Place{kSectionNames.at(value_of(section.kind)), section.name, key};
    };
    if (job_policy.share && (kind == Credential::queue || kind == Credential::qos) &&
        policy_->fairshare.target_points.at(value_of(kind)) == 0) {
      reject(at("target"), fmt::format("a target here needs {} under [fairshare.target_points]",
                                       lowercase(to_string(kind))));
    }
    if (!job_policy.default_qos.empty()) {
      need(Credential::qos, job_policy.default_qos, at("qos"));
    }
    if (!job_policy.parent.empty()) {
      need(kind, job_policy.parent, at("parent"));
    }
    for (const std::string& victim : job_policy.preempts) {
      need(kind, victim, at("preempts"));
      if (preemptor_.value_or(kind) != kind) {
        reject(at("preempts"),
               "queues preempt already, and jobs could then preempt each other for ever; use "
               "queues or QOS, not both");
      }
      preemptor_ = kind;
      if (policy_->has_single_user_nodes) {
        reject(at("preempts"),
               "a job that preempts would join another user's on its node; remove this, or "
               "single_user_nodes under [planner]");
      }
    }
    if (is_in_cycle(section)) {
      reject(at(kind == Credential::account ? "parent" : "preempts"),
             fmt::format("leads back to {}; break the circle", quote(name)));
    }
  }

  TomlReader* file_;
  const Policy* policy_;
  std::optional<Credential> preemptor_;
};

}  // namespace

void read_policy(TomlReader& file, Policy& policy) {
  file.with_table("planner", [&](TomlReader& table) { read_planner(table, policy); });
  file.with_table("priority", [&](TomlReader& table) { read_weights(table, policy.weights); });
  file.with_table("fairshare", [&](TomlReader& table) { read_fairshare(table, policy.fairshare); });
  read_queues(file, policy);
  read_nodes_and_pools(file, policy);
  file.with_table("rates", [&](TomlReader& table) { read_prices(table, policy.prices); });
  for (const Credential kind :
       {Credential::user, Credential::group, Credential::account, Credential::qos}) {
    read_sections(file, kind, policy);
  }
  std::ranges::sort(policy.sections, {},
                    [](const Section& one) { return std::tie(one.kind, one.name); });
  file.for_each_table("reservations", [&](const std::string& name, TomlReader& table) {
    policy.reservations.push_back(read_reservation(name, table));
    if (policy.reservations.size() > limits::kReservations) {
      table.reject("", fmt::format("there may be at most {} reservations", limits::kReservations));
    }
  });
  ReferenceChecker(file, policy).run();
}

}  // namespace drover
