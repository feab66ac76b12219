#include "runtime/intake.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/limits.hpp"
#include "core/queue.hpp"
#include "core/text.hpp"
#include "runtime/credentials.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

/// Checks each attachment once, however many jobs use it.
class Attachments {
 public:
  explicit Attachments(const std::vector<Attachment>& attachments) {
    for (const auto& [digest, content] : attachments) {
      contents_.emplace(digest, content);
    }
  }

  Result<> use_script(const Digest& digest) {
    DROVER_TRY(const std::string_view script, use(digest));
    if (script.size() > limits::kScript.count) {
      return fail(Fault::over_limit,
                  "the script takes {} bytes and the limit is {}; move its data into a file",
                  script.size(), format_size(limits::kScript));
    }
    return {};
  }

  Result<> use_environment(const Digest& digest) {
    DROVER_TRY(const std::string_view bytes, use(digest));
    if (!environments_.insert(digest).second) {
      return {};
    }
    DROVER_TRY(const Environment environment, decode<Environment>(bytes));
    return validate(environment);
  }

  [[nodiscard]] std::vector<Attachment> used() const {
    std::vector<Attachment> used;
    used.reserve(used_.size());
    for (const Digest& digest : used_) {
      used.push_back({digest, std::string(contents_.at(digest))});
    }
    return used;
  }

 private:
  Result<std::string_view> use(const Digest& digest) {
    const auto found = contents_.find(digest);
    if (found == contents_.end() ||
        (used_.insert(digest).second && digest_of(found->second) != digest)) {
      return fail(Fault::malformed,
                  "malformed message: a script or environment is missing, or has the wrong digest");
    }
    return found->second;
  }

  std::map<Digest, std::string_view> contents_;
  std::set<Digest> used_;
  std::set<Digest> environments_;
};

Result<> check_memberwise(const ArraySpec& own, const JobId& parent, const Archive& archive) {
  const auto definition = archive.definition(parent.number);
  if (parent.index || !definition || !definition->spec.array) {
    return fail(Fault::bad_dependency,
                "job {} is not an array, so it cannot be waited for member by member",
                to_string(parent));
  }
  std::optional<MemberIndex> unmatched;
  own.indexes.for_each([&](MemberIndex index) {
    if (!unmatched && !definition->spec.array->indexes.contains(index)) {
      unmatched = index;
    }
  });
  if (unmatched) {
    return fail(Fault::bad_dependency,
                "array {} has no member {} to wait for; use the same indexes", to_string(parent),
                *unmatched);
  }
  return {};
}

Result<> check_parents(const JobSpec& spec, const Archive& archive, std::set<JobId>& known) {
  for (const auto& [condition, parent, memberwise] : spec.dependencies) {
    if (known.insert(parent).second && !archive.status(parent)) {
      return fail_at("bad dependency",
                     {Fault::bad_dependency, unknown_job(parent).value().message});
    }
    if (memberwise) {
      DROVER_CHECK(check_memberwise(spec.array.value(), parent, archive));
    }
  }
  return {};
}

/// Settles in whose name jobs run, and what they ask of the policy. Jobs that come together are
/// mostly alike, so it remembers the last.
class Registrar {
 public:
  Registrar(const Caller& caller, const Policy& policy, const Reader& reader, Time now)
      : caller_(&caller), policy_(&policy), reader_(&reader), now_(now) {}

  Result<> enrol(JobSpec& spec) {
    if (spec.deadline && policy_->weights.deadline == 0) {
      return fail(Fault::unsupported,
                  "this cluster gives deadlines no weight; leave the deadline out, or have "
                  "deadline set under [priority] in drover.toml");
    }
    if (spec.deadline && *spec.deadline <= now_) {
      return fail(Fault::invalid, "the deadline has passed; give one that is still to come");
    }
    if (std::tuple asked(spec.credentials(caller_->user), spec.reservation, spec.time_limit);
        asked != last_asked_) {
      settled_ = std::get<Credentials>(asked);
      DROVER_CHECK(settle(settled_, *caller_, *policy_));
      if (!spec.reservation.empty()) {
        DROVER_CHECK(check_reservation(spec, settled_, *policy_, reader_->bookings(), now_));
      }
      last_asked_ = std::move(asked);
    }
    spec.group = settled_.group;
    spec.account = settled_.account;
    spec.qos = settled_.qos;
    return {};
  }

 private:
  const Caller* caller_;
  const Policy* policy_;
  const Reader* reader_;
  Time now_;
  std::tuple<Credentials, std::string, std::optional<Duration>> last_asked_;
  Credentials settled_;
};

}  // namespace

Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& archive, Time now) {
  if (submit.jobs.empty() || submit.jobs.size() > limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "a submission must hold from 1 to {} jobs, not {}",
                limits::kJobsPerSubmission, submit.jobs.size());
  }
  if (caller.user == "root" && !config.allows_root) {
    return fail(
        Fault::forbidden,
        "this cluster runs no jobs as root; submit as an ordinary user, or set allow_root = "
        "true in drover.toml and in each node's host.toml");
  }
  Attachments attachments(submit.attachments);
  Registrar registrar(caller, config.policy, archive, now);
  std::set<std::string> route;
  std::set<JobId> parents;
  const auto check = [&](JobSpec& spec) -> Result<> {
    DROVER_CHECK(validate(spec));
    if (spec.queue.empty()) {
      spec.queue = config.default_queue;
    }
    if (route.insert(spec.queue).second) {
      DROVER_CHECK(check_queue(spec.queue, config));
    }
    DROVER_CHECK(registrar.enrol(spec));
    if (spec.command.script) {
      DROVER_CHECK(attachments.use_script(*spec.command.script));
    }
    DROVER_CHECK(attachments.use_environment(spec.command.environment));
    return check_parents(spec, archive, parents);
  };
  for (JobSpec& spec : submit.jobs) {
    if (const Result<> checked = check(spec); !checked) {
      return fail_for_job(submit, spec, checked.error());
    }
  }
  submit.attachments = attachments.used();
  return Submission{std::move(caller), std::move(submit), {route.begin(), route.end()}};
}

Result<> validate(const Control& control) {
  if (control.grace && (*control.grace < Duration(0) || *control.grace > limits::kDuration)) {
    return fail(Fault::invalid, "the grace period must be between 0s and {}",
                format_duration(limits::kDuration));
  }
  if (control.boost < -limits::kBoost || control.boost > limits::kBoost) {
    return fail(Fault::invalid, "a boost must be between -{0} and {0}", limits::kBoost);
  }
  return control.members ? validate(*control.members) : Result<>{};
}

Result<> check_queue(const std::string& name, const ServerConfig& config) {
  if (std::ranges::find(config.policy.queues, name, &QueueConfig::name) !=
      config.policy.queues.end()) {
    return {};
  }
  std::vector<std::string> names;
  std::ranges::transform(config.policy.queues, std::back_inserter(names), &QueueConfig::name);
  return fail(Fault::unknown_queue,
              "there is no queue {}; use one of {}, or define it in drover.toml", quote(name),
              join(names, ", "));
}

}  // namespace drover
