#include "runtime/requests/submissions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "actors/queue/queue.hpp"
#include "config/server/credentials.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "os/host.hpp"
#include "runtime/requests/parents.hpp"
#include "runtime/requests/queue_chooser.hpp"
#include "runtime/requests/submit_hosts.hpp"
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

/// Fills in each job's group, account and QOS, and checks its deadline and reservation against the
/// policy. Jobs that are submitted together are mostly alike, so it reuses the last result.
class CredentialResolver {
 public:
  CredentialResolver(const Caller& caller, const Policy& policy, const Reader& reader, Time now)
      : caller_(&caller), policy_(&policy), reader_(&reader), now_(now) {}

  Result<> resolve(JobSpec& spec) {
    DROVER_CHECK(check_deadline(spec.deadline, *policy_, now_));
    if (std::tuple asked(spec.credentials(caller_->user), spec.reservation, spec.time_limit);
        asked != last_asked_) {
      settled_ = std::get<Credentials>(asked);
      DROVER_CHECK(resolve_credentials(settled_, *caller_, *policy_));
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

Result<> check_host(const std::string& host, const ServerConfig& config, const Reader& reader) {
  const SubmitHosts& rules = config.hosts;
  const auto is_it = [&](std::string_view pattern) { return fits_host_pattern(host, pattern); };
  if (!config.listen || (rules.nodes_submit && !rules.is_restricted) || is_it(os::host_name()) ||
      std::ranges::any_of(rules.submit, is_it) ||
      (reader.node(host) ? rules.nodes_submit
                         : !rules.is_restricted || std::ranges::any_of(rules.allow, is_it))) {
    return {};
  }
  return fail(Fault::forbidden,
              "jobs may not be submitted from {}; use a host that [hosts] in drover.toml lets in",
              host);
}

/// For an imported job, returns its owner, in whose name the submission then goes on.
Result<Caller> owner_of(const Submit& submit, const Caller& caller) {
  const auto& [number, owner, submitted, submit_host] = submit.provenance.value();
  DROVER_CHECK(check_authority(caller, Authority::manager, "import jobs"));
  if (caller.user != owner && caller.user != "root") {
    return fail(Fault::forbidden, "only root, on an admin host, may import other users' jobs");
  }
  DROVER_CHECK(validate_plain_name(submit_host));
  if (submit.jobs.size() != 1 || value_of(number) == 0 ||
      value_of(number) > limits::kFirstJobNumber || submitted < Time{} || owner.empty() ||
      owner.size() > limits::kName.count || printable(owner) != owner) {
    return fail(Fault::invalid, "an imported job needs an owner, a time, and a number from 1 to {}",
                limits::kFirstJobNumber);
  }
  const std::string& group = submit.jobs.front().group;
  return Caller{caller.request,
                owner,
                caller.key,
                submit_host,
                group.empty() ? People{} : People{group},
                Authority::user,
                std::nullopt,
                caller.audit_entry};
}

}  // namespace

Result<> check_deadline(std::optional<Time> deadline, const Policy& policy, Time now) {
  if (deadline && policy.weights.deadline == 0) {
    return fail(Fault::unsupported,
                "this cluster gives deadlines no weight; leave the deadline out, or have "
                "deadline set under [priority] in drover.toml");
  }
  if (deadline && *deadline <= now) {
    return fail(Fault::invalid, "the deadline has passed; give one that is still to come");
  }
  return {};
}

Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& reader, Time now) {
  if (submit.jobs.empty() || submit.jobs.size() > limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "a submission must hold from 1 to {} jobs, not {}",
                limits::kJobsPerSubmission, submit.jobs.size());
  }
  if (submit.provenance) {
    DROVER_TRY(caller, owner_of(submit, caller));
  } else {
    DROVER_CHECK(check_host(caller.host, config, reader));
  }
  if (caller.user == "root" && !config.allows_root) {
    return fail(
        Fault::forbidden,
        "this cluster runs no jobs as root; submit as an ordinary user, or set allow_root = "
        "true in drover.toml and in each node's host.toml");
  }
  Attachments attachments(submit.attachments);
  CredentialResolver credentials(caller, config.policy, reader, now);
  QueueChooser chooser(caller, config, reader, now);
  std::set<std::string> queues;
  std::map<JobId, JobId> parents;
  const auto check = [&](JobSpec& spec) -> Result<> {
    DROVER_CHECK(validate(spec));
    DROVER_CHECK(submit.provenance
                     ? Result<>{}
                     : check_deliverable(spec.command, config.node_settings.shared_paths));
    if (spec.queue.empty()) {
      spec.queue = config.default_queue;
    }
    // An imported job stays in its queue, even if that takes jobs only from a routing queue.
    if (const QueueConfig* queue = submit.provenance ? config.policy.queue(spec.queue) : nullptr;
        queue == nullptr || queue->routes) {
      DROVER_CHECK(chooser.choose(spec));
    } else {
      spec.other_queues.clear();
    }
    queues.insert(spec.queue);
    DROVER_CHECK(credentials.resolve(spec));
    if (spec.command.script) {
      DROVER_CHECK(attachments.use_script(*spec.command.script));
    }
    DROVER_CHECK(attachments.use_environment(spec.command.environment));
    return settle_parents(spec, reader, parents);
  };
  for (JobSpec& spec : submit.jobs) {
    if (const Result<> checked = check(spec); !checked) {
      return fail_for_job(submit, spec, checked.error());
    }
  }
  submit.attachments = attachments.used();
  return Submission{std::move(caller), std::move(submit), {queues.begin(), queues.end()}};
}

}  // namespace drover
