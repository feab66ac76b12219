#include "config/server/job_policy_config.hpp"

#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

constexpr double kPercent = 100;

/// One value is a hard limit. Two are a soft and a hard one.
void read_limit(TomlReader& table, std::string_view key, Limit& limit) {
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

void read_share(TomlReader& table, double most, std::optional<ShareTarget>& share) {
  const auto target = table.number("target", 0, most);
  const auto floor = table.number("floor", 0, most);
  const auto ceiling = table.number("ceiling", 0, most);
  if (target && (floor || ceiling)) {
    table.reject("target", "a target is its own floor and ceiling; give it, or those");
  } else if (floor && ceiling && *floor > *ceiling) {
    table.reject("floor", "is above the ceiling; lower it");
  } else if (target || floor || ceiling) {
    share = {target.value_or(floor.value_or(0)) / kPercent,
             target.value_or(ceiling.value_or(std::max(kPercent, floor.value_or(0)))) / kPercent};
  }
}

}  // namespace

std::optional<People> read_people(TomlReader& table, std::string_view key) {
  std::optional<People> people = table.texts(key);
  for (const std::string& entry : people.value_or(People{})) {
    if (entry.empty() || entry == "@" || entry.find_first_of(" \t,*") != std::string::npos) {
      table.reject(
          key, fmt::format(R"({} names nobody; write it like ["ann", "@physics"])", quote(entry)));
    }
  }
  return people;
}

void read_limits(TomlReader& table, std::string_view key, Limits& limits) {
  table.with_table(key, [&](TomlReader& inner) {
    constexpr std::array kKeys = {"jobs", "cores", "memory", "gpus", "nodes"};
    for (const LimitedResource measure : kLimitedResources) {
      read_limit(inner, kKeys.at(value_of(measure)), limits[measure]);
    }
    read_limit(inner, "queued", limits.queued);
  });
}

JobPolicy read_job_policy(Credential kind, TomlReader& table, JobPolicy job_policy) {
  using enum Credential;
  constexpr int64_t kPriorityRange = 1'000'000;
  job_policy.priority = static_cast<int32_t>(
      table.integer("priority", -kPriorityRange, kPriorityRange).value_or(job_policy.priority));
  read_limits(table, "limits", job_policy.limits);
  // Queues and QOS are outside the fairshare tree. Their targets may be above 100%, which can never
  // be met and so gives a permanent bonus.
  read_share(table, kind == queue || kind == qos ? 10 * kPercent : kPercent, job_policy.share);
  if (kind == user || kind == group) {
    job_policy.default_account = table.text("account").value_or(job_policy.default_account);
  }
  if (kind != qos) {
    job_policy.default_qos = table.text("qos").value_or(job_policy.default_qos);
  }
  if (auto allowed = kind == account || kind == qos ? read_people(table, "allow") : std::nullopt) {
    job_policy.allow = std::move(allowed);
  }
  if (kind == account) {
    job_policy.parent = table.text("parent").value_or("");
    job_policy.has_budget = table.flag("budget").value_or(job_policy.has_budget);
    if (job_policy.has_budget && !job_policy.allow) {
      table.reject("budget", R"(say who may spend it, as in allow = ["@physics"])");
    }
  }
  if (kind == queue || kind == qos) {
    job_policy.preempts = table.texts("preempts").value_or(Names{});
    read_choice(table, "when_preempted", kPreemptionNames, job_policy.when_preempted);
    job_policy.preempt_grace =
        table.duration("preempt_grace", 0s).value_or(job_policy.preempt_grace);
  }
  return job_policy;
}

void skip_notes(TomlReader& table) {
  table.with_table("notes", [](TomlReader& notes) { notes.ignore_other_keys(); });
}

}  // namespace drover
