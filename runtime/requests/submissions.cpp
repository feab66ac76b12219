#include "runtime/requests/submissions.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "actors/queue/queue.hpp"
#include "config/server/credentials.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/protocol/job_variants.hpp"
#include "core/protocol/pipeline.hpp"
#include "core/protocol/sweep_rows.hpp"
#include "os/host.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/requests/parents.hpp"
#include "runtime/requests/queue_chooser.hpp"
#include "runtime/requests/submit_hosts.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

/// Checks each attachment once, however many jobs use it.
class Attachments {
 public:
  explicit Attachments(std::vector<Attachment> attachments) {
    all_.reserve(attachments.size());
    for (Attachment& attachment : attachments) {
      all_.push_back({std::move(attachment)});
    }
    std::ranges::sort(all_, {}, &Entry::digest);
  }

  Result<> use_for(const Command& command) {
    DROVER_CHECK(command.script ? use_script(*command.script) : Result<>{});
    DROVER_TRY(const size_t shared, use_environment(command.environment));
    if (!command.added_environment) {
      return {};
    }
    DROVER_TRY(const size_t added, use_environment(*command.added_environment));
    if (shared + added > limits::kEnvironment.count) {
      return fail(Fault::over_limit,
                  "the environment takes {} bytes and the limit is {}; shorten it", shared + added,
                  limits::kEnvironment.count);
    }
    return {};
  }

  std::vector<Attachment> take_used() {
    std::vector<Attachment> used;
    for (Entry& entry : all_) {
      if (entry.is_used) {
        used.push_back(std::move(entry.attachment));
      }
    }
    return used;
  }

 private:
  struct Entry {
    Attachment attachment;
    bool is_used = false;
    bool is_environment = false;

    [[nodiscard]] const Digest& digest() const { return attachment.digest; }
  };

  Result<> use_script(const Digest& digest) {
    DROVER_TRY(const Entry* script, use(digest));
    if (const size_t size = script->attachment.content.size(); size > limits::kScript.count) {
      return fail(Fault::over_limit,
                  "the script takes {} bytes and the limit is {}; move its data into a file", size,
                  format_size(limits::kScript));
    }
    return {};
  }

  /// Returns its encoded size.
  Result<size_t> use_environment(const Digest& digest) {
    DROVER_TRY(Entry * entry, use(digest));
    const std::string& bytes = entry->attachment.content;
    if (!std::exchange(entry->is_environment, true)) {
      DROVER_TRY(const Environment environment, decode<Environment>(bytes));
      DROVER_CHECK(validate(environment));
    }
    return bytes.size();
  }

  Result<Entry*> use(const Digest& digest) {
    const auto found = std::ranges::lower_bound(all_, digest, {}, &Entry::digest);
    if (found == all_.end() || found->digest() != digest ||
        (!std::exchange(found->is_used, true) && digest_of(found->attachment.content) != digest)) {
      return fail(Fault::malformed,
                  "malformed message: a script or environment is missing, or has the wrong digest");
    }
    return &*found;
  }

  std::vector<Entry> all_;
};

/// Checks each variant as the job that it stands for. Each model is left with the parts of its
/// first variant, so that the other checks see a real job.
Result<> check_variants(Submit& submit, Attachments& attachments) {
  std::vector<const JobVariant*> firsts(submit.variants.empty() ? 0 : submit.jobs.size());
  for (size_t position = 0; position < submit.variants.size(); ++position) {
    JobVariant& variant = submit.variants[position];
    JobSpec& spec = submit.jobs.at(variant.model);
    swap_parts(variant, spec);
    const Result<> checked =
        validate(spec).and_then([&] { return attachments.use_for(spec.command); });
    swap_parts(variant, spec);
    if (!checked) {
      return fail_for_job(submit, position, variant.name, checked.error());
    }
    if (firsts[variant.model] == nullptr) {
      firsts[variant.model] = &variant;
    }
  }
  for (size_t model = 0; model < firsts.size(); ++model) {
    if (firsts[model] == nullptr) {
      return fail(Fault::malformed, "malformed message: a model has no variant");
    }
    JobVariant first = *firsts[model];
    swap_parts(first, submit.jobs[model]);
  }
  return {};
}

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

/// For an imported job, returns its owner, in whose name the submission then goes on.
Result<Caller> owner_of(const Submit& submit, const Caller& caller) {
  const auto& [number, owner, submitted, submit_host] = submit.provenance.value();
  DROVER_CHECK(check_authority(caller, Authority::manager, "import jobs"));
  if (caller.user != owner && caller.user != "root") {
    return fail(Fault::forbidden, "only root, on an admin host, may import other users' jobs");
  }
  DROVER_CHECK(validate_plain_name(submit_host));
  if (submit.jobs.size() != 1 || !submit.variants.empty() ||
      !submit.jobs[0].step_dependencies.empty() || value_of(number) == 0 ||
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

Result<Bytes> expanded_size(const Submit& submit, Bytes sent) {
  std::vector<uint64_t> sizes(submit.variants.empty() ? 0 : submit.jobs.size());
  for (const JobVariant& variant : submit.variants) {
    if (variant.model >= sizes.size()) {
      return fail(Fault::malformed, "malformed message: a variant has no model");
    }
    // The first use of a model is part of what was sent.
    uint64_t& size = sizes[variant.model];
    sent.count += size;
    size = size == 0 ? encode(submit.jobs[variant.model]).size() : size;
  }
  if (sent > limits::kRequest) {
    return fail(Fault::over_limit, "the jobs take {} and the limit is {}; submit in parts",
                format_size(sent), format_size(limits::kRequest));
  }
  return sent;
}

Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& reader, Time now) {
  if (submit.jobs.empty() || count_jobs(submit) > limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "a submission must hold from 1 to {} jobs, not {}",
                limits::kJobsPerSubmission, count_jobs(submit));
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
  // An imported job was accepted by another scheduler.
  DROVER_CHECK(has_hook(config) && !submit.provenance ? hook_submission(submit, caller, config, now)
                                                      : Result<>{});
  Attachments attachments(std::move(submit.attachments));
  DROVER_CHECK(check_variants(submit, attachments));
  CredentialResolver credentials(caller, config.policy, reader, now);
  QueueChooser chooser(caller, config, reader, now);
  std::set<std::string> queues;
  std::map<JobId, JobId> parents;
  const auto check = [&](JobSpec& spec) -> Result<> {
    DROVER_CHECK(validate(spec));
    DROVER_CHECK(settle_rows(spec));
    // The rows may have raised its request.
    DROVER_CHECK(spec.varies_by_row() ? validate(spec) : Result<>{});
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
    DROVER_CHECK(attachments.use_for(spec.command));
    return settle_parents(spec, reader, parents);
  };
  for (JobSpec& spec : submit.jobs) {
    if (const Result<> checked = check(spec); !checked) {
      return fail_for_job(submit, spec, checked.error());
    }
  }
  DROVER_CHECK(Pipeline(submit).check(submit));
  submit.attachments = attachments.take_used();
  return Submission{std::move(caller), std::move(submit), {queues.begin(), queues.end()}};
}

}  // namespace drover
