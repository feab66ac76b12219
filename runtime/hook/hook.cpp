#include "runtime/hook/hook.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <utility>

#include "actors/queue/queue.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"
#include "core/protocol/sweep_rows.hpp"
#include "runtime/hook/lua_hook.hpp"

namespace drover {
namespace {

using Verdict = LuaHook::Verdict;

Error broken(const Error& cause) {
  spdlog::error("the hook has failed: {}", cause.message);
  return {Fault::wrong_state,
          fmt::format("the site's hook has failed ({}); tell an administrator", cause.message)};
}

Result<> load_own(LuaHook& hook, const ServerConfig& config) {
  return config.hook.and_then([&](const std::string& source) { return hook.load(source); })
      .map_error(broken);
}

/// Turns the hook's refusal into an error.
Result<Verdict*> judge(LuaHook& hook, const JobSpec& job, const JobSpec* before = nullptr) {
  DROVER_TRY(Verdict * verdict, hook.check(job, before).map_error(broken));
  if (verdict->refusal) {
    return fail(Fault::invalid, "the site refuses the job: {}", *verdict->refusal);
  }
  // The rows would override what the hook has set.
  if (verdict->changed && job.varies_by_row() && before == nullptr) {
    for (const auto& [field, value] : verdict->changes) {
      const auto is_field = [&](const std::string& name) { return cut(name, ':').first == field; };
      if (std::ranges::any_of(job.sweep->varying, is_field)) {
        return fail(
            Fault::conflict,
            "the site sets the {} of this job to {}, so it cannot differ by row; give one value",
            field, value);
      }
    }
  }
  return verdict;
}

HookContext context_of(const Submit& submit, const Caller& caller, const ServerConfig& config,
                       Time now) {
  const auto script =
      [&submit, by_digest = std::map<Digest, std::string_view>()](const Digest& digest) mutable {
        for (size_t next = by_digest.size();
             next < submit.attachments.size() && !by_digest.contains(digest); ++next) {
          by_digest.emplace(submit.attachments[next].digest, submit.attachments[next].content);
        }
        return by_digest.contains(digest) ? by_digest.at(digest) : "";
      };
  return {&caller, &caller, &config, script, now};
}

/// Gives the hook the queue that the job would get, and a sweep's largest row.
Result<> prepare_for_hook(Submit& submit, const ServerConfig& config) {
  for (JobSpec& spec : submit.jobs) {
    spec.queue = spec.queue.empty() ? config.default_queue : spec.queue;
    if (spec.sweep) {
      DROVER_CHECK(validate(spec));
      DROVER_CHECK(settle_rows(spec));
    }
  }
  return {};
}

/// The variants that the hook changes alike share a new model, so the submission stays small.
Result<> hook_variants(LuaHook& hook, Submit& submit) {
  std::vector<JobSpec> models;
  std::map<std::pair<uint32_t, std::string>, uint32_t> model_by_changes;
  for (size_t position = 0; position < submit.variants.size(); ++position) {
    JobVariant& variant = submit.variants[position];
    JobSpec& model = submit.jobs.at(variant.model);
    swap_parts(variant, model);
    const Result<Verdict*> verdict = judge(hook, model);
    swap_parts(variant, model);
    if (!verdict) {
      return fail_for_job(submit, position, variant.name, verdict.error());
    }
    std::optional<JobSpec>& changed = (*verdict)->changed;
    std::string changes;
    for (const auto& [field, value] : (*verdict)->changes) {
      if (field == "name") {
        variant.name = changed.value().name;
      } else {
        changes.append(field).append(1, '\0').append(value).append(1, '\0');
      }
    }
    const auto [found, is_new] =
        model_by_changes.try_emplace({variant.model, std::move(changes)}, models.size());
    if (is_new) {
      models.push_back(changed.value_or(model));
    }
    variant.model = found->second;
  }
  submit.jobs = std::move(models);
  return {};
}

}  // namespace

Result<std::string> read_hook(const os::Path& folder) {
  const os::Path path = folder / "hook.lua";
  DROVER_TRY(std::string source, os::facts_of(path, false) ? os::read_file(path, limits::kHookFile)
                                                           : Result<std::string>());
  if (trim(without_bom(source)).empty()) {
    return "";
  }
  DROVER_CHECK(LuaHook({}, 0).load(source));
  return source;
}

Result<> hook_submission(Submit& submit, const Caller& caller, const ServerConfig& config,
                         Time now) {
  DROVER_CHECK(prepare_for_hook(submit, config));
  LuaHook hook(context_of(submit, caller, config, now), count_jobs(submit));
  DROVER_CHECK(load_own(hook, config));
  if (!submit.variants.empty()) {
    return hook_variants(hook, submit);
  }
  for (JobSpec& spec : submit.jobs) {
    const Result<Verdict*> verdict = judge(hook, spec);
    if (!verdict) {
      return fail_for_job(submit, spec, verdict.error());
    }
    if (std::optional<JobSpec>& changed = (*verdict)->changed) {
      spec = std::move(*changed);
    }
  }
  return {};
}

Result<JobSpec> hook_change(JobSpec after, const HookedChange& change, const ServerConfig& config,
                            const Reader& reader, Time now) {
  std::string text;
  const auto script = [&](const Digest& digest) {
    return std::string_view(text = reader.attachment(change.before->owner, digest).value_or(""));
  };
  LuaHook hook({change.owner, change.caller, &config, script, now}, 1);
  DROVER_CHECK(load_own(hook, config));
  DROVER_TRY(Verdict * verdict, judge(hook, after, &change.before->spec));
  return std::move(verdict->changed).value_or(std::move(after));
}

Result<HookTrial> try_hook(TryHook request, const Caller& caller, const ServerConfig& config,
                           Time now) {
  constexpr size_t kMostSamples = 1000;
  DROVER_CHECK(check_authority(caller, Authority::manager, "try a hook"));
  Submit& submit = request.submit;
  const auto has_model = [&](const JobVariant& one) { return one.model < submit.jobs.size(); };
  if (count_jobs(submit) > kMostSamples || request.source.size() > limits::kHookFile.count ||
      !std::ranges::all_of(submit.variants, has_model)) {
    return fail(Fault::over_limit, "a hook of up to {} can be tried on up to {} jobs",
                format_size(limits::kHookFile), kMostSamples);
  }
  expand_variants(submit);
  DROVER_CHECK(prepare_for_hook(submit, config));
  const KeyHolder& other = request.submitter;
  const Caller submitter =
      other.user.empty() ? caller
                         : Caller{.user = other.user, .host = caller.host, .groups = other.groups};
  LuaHook hook(context_of(submit, submitter, config, now), submit.jobs.size());
  DROVER_CHECK(hook.load(request.source));
  HookTrial trial;
  for (const JobSpec& spec : submit.jobs) {
    DROVER_TRY(const Verdict* verdict, hook.check(spec, nullptr));
    DROVER_CHECK(verdict->changed && !verdict->refusal ? validate(*verdict->changed) : Result<>{});
    trial.jobs.push_back({spec.name, verdict->changes, verdict->refusal});
  }
  return trial;
}

}  // namespace drover
