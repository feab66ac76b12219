#include "dialects/pbs/job_resources.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/pbs/chunks.hpp"
#include "os/host.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kTimeLimits = "walltime max_walltime cput pcput";
constexpr std::string_view kOtherJobResources =
    "gres software gpus file nice other qos advres signal deadline naccesspolicy nmatchpolicy "
    "flags jobflags";
/// These only advise the scheduler on when and where to start the job.
constexpr std::string_view kSchedulerHints =
    "nallocpolicy minwclimit minpreempttime min_walltime soft_walltime pref gattr jgroup loglevel "
    "nodesetdelay nodesetisoptional jobrejectpolicy nodect queuejob retrycc retrycount spriority "
    "taskdistpolicy wcrequeue";
/// With these, some sites mount file systems for a job, or hold it while they are down.
constexpr std::string_view kFileSystems = "storage filesystems";

/// Reads gres= or software=, as in "matlab", "matlab:2" or "matlab+2%gpus@1".
Result<> add_generic(ResourceRequest& request, std::string_view list) {
  for (const std::string_view item : split(list, '%')) {
    const size_t end = std::min(item.find_first_of(":+@"), item.size());
    DROVER_TRY(request.job_wide.emplace_back(),
               site_amount(item.substr(0, end), end == item.size() ? "1" : item.substr(end + 1)));
  }
  return {};
}

Result<Duration> parse_time_limit(std::string_view value) {
  // Torque reads an empty field as zero, as in "24::".
  std::vector<std::string> fields;
  for (const std::string_view field : split(value, ':')) {
    fields.emplace_back(field.empty() ? "0" : field);
  }
  // Some scripts write 9999999:00:00 for no limit, which is more than any limit can be.
  const auto hours = fields.size() == 3 ? parse_integer<uint32_t>(fields.front()) : std::nullopt;
  if (std::chrono::hours(hours.value_or(0)) >= limits::kDuration) {
    fields.front() = "0";
    return parse_duration(join(fields, ":")).map([](Duration /*rest*/) {
      return limits::kDuration;
    });
  }
  return parse_duration(join(fields, ":"));
}

Result<> set_time_limit(const std::string& name, const std::string& value, JobSpec& spec) {
  DROVER_TRY(const Duration limit, parse_time_limit(value));
  if (limit == Duration(0)) {
    return fail(Fault::invalid,
                "a limit of zero would stop the job at once; raise it or leave it out");
  }
  auto& cpu_limit = name == "cput" ? spec.cpu_limit : spec.command.max_process_cpu;
  (name.ends_with("walltime") ? spec.time_limit : cpu_limit) = limit;
  return {};
}

Result<> set_nice(const std::string& value, Command& command) {
  constexpr uint32_t kTooNice = 20;
  command.nice = parse_integer<uint32_t>(value).value_or(kTooNice);
  return command.nice < kTooNice ? Result<>{}
                                 : fail(Fault::invalid, "{} is not from 0 to 19", quote(value));
}

/// Whole nodes satisfy each of Maui's rules on who may share a node with the job.
Result<> set_node_access(const std::string& value, ResourceRequest& request) {
  const std::string policy = lowercase(value);
  request.is_exclusive = !is_one_of(policy, "shared sharedonly");
  return check_choice(
      policy,
      "shared sharedonly singlejob singletask singleuser singlegroup singleaccount uniqueuser");
}

/// Reads Maui's flags, as in "RESTARTABLE:ADVRES:course".
Result<> apply_flags(const std::string& value, JobSpec& spec, Warnings& warnings) {
  const std::string list = replace_all(value, ",", ":");
  const std::vector<std::string_view> flags = split(list, ':');
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string flag = lowercase(flags[i]);
    if (flag == "advres" && i + 1 < flags.size()) {
      spec.reservation = flags[++i];
    } else if (flag == "dedicated") {
      spec.resources.is_exclusive = true;
    } else if (flag == "restartable") {
      spec.rerunnable = true;
    } else if (flag == "advres") {
      return fail(Fault::unsupported, "name the reservation, as in ADVRES:course");
    } else {
      warnings.push_back(fmt::format(
          "{} has no effect; the job's queue and QOS say how it is scheduled", quote(flags[i])));
    }
  }
  return {};
}

/// Applies a resource that Torque only passes on to Maui or Moab.
Result<> apply_scheduler_resource(const std::string& name, const std::string& value, JobSpec& spec,
                                  Warnings& warnings) {
  if (name == "signal") {
    DROVER_TRY(spec.warning,
               parse_warning(value.find('@') == std::string::npos ? value + "@60" : value));
  } else if (name == "deadline") {
    DROVER_TRY(spec.deadline, parse_moment(value, os::now()));
  } else if (name == "naccesspolicy") {
    return set_node_access(value, spec.resources);
  } else if (name == "nmatchpolicy") {
    spec.resources.may_pack = spec.resources.may_pack && lowercase(value) != "exactnode";
    return check_choice(lowercase(value), "exactnode exactproc");
  } else if (name.ends_with("flags")) {
    return apply_flags(value, spec, warnings);
  } else {
    (name == "qos" ? spec.qos : spec.reservation) = value;
  }
  return {};
}

}  // namespace

bool is_job_resource(std::string_view name) {
  return is_one_of(name, kTimeLimits) || is_one_of(name, kOtherJobResources) ||
         is_one_of(name, kSchedulerHints) || is_one_of(name, kFileSystems);
}

Result<> apply_job_resource(const std::string& name, const std::string& value, JobSpec& spec,
                            Warnings& warnings) {
  if (is_one_of(name, kTimeLimits)) {
    return set_time_limit(name, value, spec);
  }
  if (name == "gres" || name == "software") {
    return add_generic(spec.resources, value);
  }
  if (name == "nice") {
    return set_nice(value, spec.command);
  }
  if (name == "file") {
    DROVER_TRY(spec.command.max_file_size, parse_size(value));
  } else if (name == kGpus) {
    // A GPU mode may follow the number.
    DROVER_TRY(const uint32_t count, parse_count(cut(value, ':').first, 0));
    spec.resources.job_wide.push_back({std::string(kGpus), count});
  } else if (is_one_of(name, kSchedulerHints)) {
    warnings.emplace_back("it has no effect on when or where Drover starts the job");
  } else if (is_one_of(name, kFileSystems)) {
    warnings.emplace_back("it has no effect; a job sees all of its node's file systems");
  } else if (name != "other") {
    return apply_scheduler_resource(name, value, spec, warnings);
  }
  return {};
}

}  // namespace drover::frontend::pbs
