#include "dialects/condor/job/job_translation.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "client/text/check_choice.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/condor/classad/functions.hpp"
#include "dialects/condor/job/command_names.hpp"
#include "dialects/condor/job/job_environment.hpp"
#include "dialects/condor/job/program.hpp"
#include "dialects/condor/job/requirements.hpp"
#include "dialects/condor/language/macro_functions.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend::condor {
namespace {

/// The time limit in minutes for each value of +JobFlavour, which is a convention of CERN's.
constexpr auto kFlavours = std::to_array<std::pair<std::string_view, int>>({{"espresso", 20},
                                                                            {"microcentury", 60},
                                                                            {"longlunch", 120},
                                                                            {"workday", 480},
                                                                            {"tomorrow", 1440},
                                                                            {"testmatch", 4320},
                                                                            {"nextweek", 10'080}});

/// Reads a number of seconds.
Result<std::optional<Duration>> duration_in(JobCommands& commands, std::string_view command) {
  DROVER_TRY(const auto count, commands.integer(command));
  if (count && (*count < 0 || *count > whole_seconds(limits::kDuration))) {
    return fail(Fault::invalid, "{} seconds is out of range", *count);
  }
  return count ? std::optional<Duration>(std::chrono::seconds(*count)) : std::nullopt;
}

Result<> read_amount(JobCommands& commands, std::string_view command, std::string_view resource,
                     Draft& draft) {
  DROVER_TRY(const auto count, commands.integer(command));
  if (count.value_or(0) < 0) {
    return fail(Fault::invalid, "the amount is below 0");
  }
  if (count > 0) {
    draft.spec.resources.set_per_node(resource, *count);
  }
  return {};
}

Result<> read_resources(JobCommands& commands, Draft& draft) {
  DROVER_CHECK(read_amount(commands, "request_cpus", kCores, draft));
  DROVER_CHECK(read_amount(commands, "request_gpus", kGpus, draft));
  const Macros& macros = commands.macros();
  for (auto one = macros.lower_bound("request_");
       one != macros.end() && one->first.starts_with("request_"); ++one) {
    if (const std::string_view resource = site_resource_of(one->first); !resource.empty()) {
      DROVER_TRY(const auto amount, commands.size(one->first, Bytes{1}));
      DROVER_TRY(const int64_t count, amount ? commands.integer_of(*amount) : 0);
      count > 0 ? draft.spec.resources.set_per_node(resource, count) : void();
    }
  }
  DROVER_TRY(const auto disk, commands.size("request_disk", kKibibyte));
  DROVER_TRY(const int64_t kilobytes, disk ? commands.integer_of(*disk) : 0);
  if (kilobytes > 0) {
    draft.spec.resources.add_property(
        disk_constraint(kibibytes(std::min<uint64_t>(kilobytes, limits::kAmount))));
  }
  DROVER_TRY(const std::string licences, commands.text("concurrency_limits").map(lowercase));
  for (const std::string& licence : items_of(licences)) {
    const auto [name, count] = cut(licence, ':');
    const auto number = parse_integer<uint32_t>(count.value_or("1"));
    if (!number) {
      return fail(Fault::invalid, "{} is not like name or name:2", quote(licence));
    }
    draft.spec.resources.licences.push_back({std::string(name), *number});
  }
  return {};
}

Result<> read_times(JobCommands& commands, Draft& draft) {
  JobSpec& spec = draft.spec;
  DROVER_TRY(spec.time_limit, duration_in(commands, "run_time"));
  DROVER_TRY(const std::string flavour, commands.text("site_time_class").map(lowercase));
  for (const auto& [name, minutes] : kFlavours) {
    spec.time_limit =
        !spec.time_limit && flavour == name ? std::chrono::minutes(minutes) : spec.time_limit;
  }
  DROVER_TRY(const auto start, duration_in(commands, "deferral_time"));
  DROVER_TRY(const auto window, duration_in(commands, "deferral_window"));
  if (start) {
    spec.start_after = Time(*start);
    spec.start_before = window ? std::optional(Time(*start + *window)) : std::nullopt;
  }
  DROVER_TRY(spec.grace, duration_in(commands, "job_max_vacate_time"));
  DROVER_TRY(const std::string signal, commands.text("kill_sig"));
  if (!signal.empty()) {
    DROVER_TRY(spec.command.end_signal, parse_signal(signal));
  }
  return {};
}

Result<> read_scheduling(JobCommands& commands, Draft& draft) {
  JobSpec& spec = draft.spec;
  DROVER_TRY(spec.account, commands.text("site_group"));
  // This attribute has the user's name after the group's.
  spec.account = spec.account.substr(0, spec.account.rfind('.'));
  DROVER_TRY(const std::string group, commands.text("accounting_group"));
  spec.account = group.empty() ? spec.account : std::string(unquoted(group));
  DROVER_TRY(spec.command.group, commands.text("primary_unix_group"));
  spec.group = spec.command.group;
  DROVER_TRY(spec.hold, commands.flag("hold", false));
  DROVER_TRY(const auto priority, commands.integer("priority"));
  spec.priority = static_cast<int32_t>(
      std::clamp<int64_t>(priority.value_or(0), limits::kLowestPriority, limits::kHighestPriority));
  DROVER_TRY(const std::string name, commands.pattern("batch_name"));
  // A name is only shown, so one that has the job's number can do without it.
  const std::string shown =
      printable(unquoted(without_markers(name))).substr(0, limits::kName.count);
  spec.name = shown.empty() ? spec.name : shown;
  DROVER_TRY(const std::string when, commands.text("notification").map(lowercase));
  DROVER_CHECK(when.empty() ? Result<>{} : check_choice(when, "never complete error always start"));
  spec.mail = {.on_start = when == "start",
               .on_end = is_one_of(when, "complete always"),
               .on_failure = when == "error"};
  DROVER_TRY(const std::string recipients, commands.text("notify_user"));
  if (!recipients.empty() && !when.empty() && when != "never") {
    DROVER_TRY(spec.mail.to, parse_recipients(join(items_of(unquoted(recipients)), ",")));
  }
  return {};
}

void apply_policy(const JobPolicy& policy, Time now, JobSpec& spec) {
  spec.exit_rules = policy.exit_rules;
  spec.retries = policy.retries;
  spec.rerunnable = policy.is_rerunnable;
  spec.cpu_limit = policy.cpu_limit;
  if (policy.time_limit) {
    spec.time_limit = std::min(*policy.time_limit, spec.time_limit.value_or(Duration::max()));
  }
  if (policy.memory) {
    spec.resources.set_per_node(kMemory, policy.memory->count);
  }
  if (policy.release_after && std::exchange(spec.hold, false)) {
    spec.start_after = std::max(now + *policy.release_after, spec.start_after.value_or(now));
  }
  if (policy.longest_wait) {
    spec.start_before = std::min(now + *policy.longest_wait, spec.start_before.value_or(kNever));
  }
}

Error at_command(const JobCommands& commands, const Error& error) {
  return commands.place().empty() ? error : fail_at(commands.place(), error).value();
}

}  // namespace

JobTranslator::JobTranslator(const Submitter& submitter, const AdjustDraft& adjust)
    : submitter_(&submitter), adjust_(&adjust), policy_seed_(random_bits()) {}

Result<Draft> JobTranslator::translate(const Macros& macros, const JobMacros& own, bool is_array) {
  Draft draft{.spec = {.command = {.notice_prefix = "drover: "}}};
  JobCommands commands(macros, own, *submitter_,
                       is_array ? std::nullopt : std::optional(random_bits()));
  const auto placed = [&](const Error& error) { return at_command(commands, error); };
  DROVER_CHECK(read_resources(commands, draft).map_error(placed));
  DROVER_CHECK(read_requirements(commands, draft).map_error(placed));
  DROVER_CHECK(read_program(commands, draft, files_may_come_).map_error(placed));
  for (const auto step : {read_times, read_scheduling}) {
    DROVER_CHECK(step(commands, draft).map_error(placed));
  }
  JobCommands of_policy(macros, own, *submitter_, policy_seed_);
  DROVER_TRY(const JobPolicy policy, policies_.read(of_policy).map_error([&](const Error& error) {
    return at_command(of_policy, error);
  }));
  apply_policy(policy, submitter_->now, draft.spec);
  DROVER_CHECK(read_environment(commands, draft).map_error(placed));
  DROVER_CHECK((*adjust_)(draft));
  DROVER_CHECK(pin_architecture(commands, draft).map_error(placed));
  return draft;
}

}  // namespace drover::frontend::condor
