#include "actors/queue/queue.hpp"

#include <algorithm>
#include <utility>

#include "actors/queue/admission.hpp"
#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"

namespace drover {
namespace {

int64_t jobs_for(const std::string& queue, const Submit& submit) {
  const std::vector<int64_t> sizes = sizes_of(submit);
  int64_t jobs = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    jobs += submit.jobs[i].queue == queue ? sizes[i] : 0;
  }
  return jobs;
}

}  // namespace

tl::unexpected<Error> fail_for_job(const Submit& submit, const JobSpec& job, const Error& error) {
  return fail_for_job(submit, position_of(submit, job), job.name, error);
}

tl::unexpected<Error> fail_for_job(const Submit& submit, size_t position, std::string_view name,
                                   const Error& error) {
  if (count_jobs(submit) == 1) {
    return tl::unexpected(error);
  }
  return fail_at(fmt::format("job {} of {} ({})", position + 1, count_jobs(submit), quote(name)),
                 error);
}

void refuse_submission(const Submission& submission, const Error& error, Outbox& out) {
  for (uint32_t i = 0; i < submission.queues_passed && !submission.is_trial; ++i) {
    const std::string& queue = submission.route[i];
    out.to_queue(queue, JobsLeft{submission.caller.user, jobs_for(queue, submission.submit)});
  }
  out.answer(submission.caller.request, error);
}

Queue::Queue(const std::string& name, Policy policy) : config_{.name = name} {
  adopt(std::move(policy));
}

void Queue::adopt(Policy policy) {
  policy_ = std::move(policy);
  const QueueConfig* own = policy_.queue(config_.name);
  config_ = own == nullptr ? QueueConfig{.name = config_.name, .max_jobs = 0} : *own;
  feasibility_.adopt(policy_);
}

void Queue::count(const std::string& user, int64_t jobs) {
  jobs_ += jobs;
  jobs_by_user_[user] += jobs;
  if (jobs_by_user_[user] == 0) {
    jobs_by_user_.erase(user);
  }
}

void Queue::add_node(const NodeRecord& node) { feasibility_.add_node(node); }

void Queue::handle(QueueMessage message, Outbox& out) {
  std::visit(
      Overloaded{[&](Submission& submission) { on_submission(std::move(submission), out); },
                 [&](JobAlteration& alteration) { on_alteration(std::move(alteration), out); },
                 [&](RetryOrder& order) { on_retry(std::move(order), out); },
                 [&](const JobsLeft& left) { count(left.user, -left.jobs); },
                 [&](const NodeRecord& node) { add_node(node); },
                 [&](Policy& policy) { adopt(std::move(policy)); }},
      message);
}

void Queue::on_submission(Submission submission, Outbox& out) {
  if (const Result<> admitted = admit(submission); !admitted) {
    refuse_submission(submission, admitted.error(), out);
  } else if (++submission.queues_passed < submission.route.size()) {
    const std::string next = submission.route[submission.queues_passed];
    out.to_queue(next, std::move(submission));
  } else {
    out.to_journal(std::move(submission), kAtOnce);
  }
}

void Queue::on_alteration(JobAlteration alteration, Outbox& out) {
  if (const Result<> admitted = admit(alteration); !admitted) {
    out.answer(alteration.caller.request, admitted.error());
  } else {
    const JobNumber job = alteration.job.number;
    out.to_job(job, std::move(alteration));
  }
}

/// The jobs are counted when they say that they are back, since some may turn out not to be.
void Queue::on_retry(RetryOrder order, Outbox& out) const {
  std::map<std::string, int64_t> jobs_by_user;
  for (const RetryOrder::Part& part : order.parts) {
    if (part.who.queue == config_.name) {
      jobs_by_user[part.who.user] += part.jobs;
    }
  }
  for (const auto& [user, jobs] : jobs_by_user) {
    if (const Result<> room = check_room(user, jobs); !room) {
      out.answer(order.caller.request, room.error());
      return;
    }
  }
  order.route.pop_back();
  if (order.route.empty()) {
    out.to_journal(std::move(order), kAtOnce);
  } else {
    const std::string next = order.route.back();
    out.to_queue(next, std::move(order));
  }
}

Result<> Queue::admit(JobAlteration& alteration) const {
  const Alteration& change = alteration.change;
  JobSpec& spec = alteration.job.spec;
  if (change.queue || change.resources) {
    apply_defaults(config_, policy_.licences, spec);
  }
  if (change.removes_time_limit()) {
    spec.time_limit.reset();
  }
  if (change.queue) {
    const bool is_operator = alteration.caller.authority != Authority::user;
    DROVER_CHECK(is_operator ? Result<>{} : check_access(config_, alteration.caller));
    DROVER_CHECK(check_room(alteration.job.owner, alteration.live_jobs));
  }
  // An operator may let a job have more than its queue allows.
  if (change.queue || alteration.caller.authority == Authority::user) {
    DROVER_CHECK(check_size(config_, spec));
    if (change.removes_time_limit() && config_.max_time) {
      return fail(Fault::over_limit,
                  "queue {} allows at most {} of time, so the job must keep a limit", config_.name,
                  format_duration(*config_.max_time));
    }
  }
  DROVER_CHECK(settle_overrun(config_, spec));
  DROVER_CHECK(check_has_cost(policy_, spec));
  return feasibility_.check(spec.credentials(alteration.job.owner), footprint_of(spec.resources),
                            policy_);
}

Result<> Queue::admit(Submission& submission) {
  // An imported job was accepted by another scheduler, so this queue's limits do not refuse it.
  if (submission.submit.provenance) {
    JobSpec& spec = submission.submit.jobs.front();
    apply_defaults(config_, policy_.licences, spec);
    DROVER_CHECK(check_has_cores(footprint_of(spec.resources)));
    DROVER_CHECK(settle_overrun(config_, spec));
    count(submission.caller.user, spec.size());
    return {};
  }
  DROVER_CHECK(check_access(config_, submission.caller));
  // The jobs of one submission are mostly alike, so the costly checks are skipped for a job that is
  // like the one before.
  std::optional<std::pair<Credentials, Footprint>> last_checked;
  for (JobSpec& spec : submission.submit.jobs) {
    if (spec.queue == config_.name) {
      apply_defaults(config_, policy_.licences, spec);
      Result<> checked = check_size(config_, spec)
                             .and_then([&] { return settle_overrun(config_, spec); })
                             .and_then([&] { return check_has_cost(policy_, spec); });
      if (std::pair job(spec.credentials(submission.caller.user), footprint_of(spec.resources));
          checked && job != last_checked) {
        checked = feasibility_.check(job.first, job.second, policy_);
        last_checked = std::move(job);
      }
      if (!checked) {
        return fail_for_job(submission.submit, spec, checked.error());
      }
    }
  }
  const int64_t jobs = jobs_for(config_.name, submission.submit);
  DROVER_CHECK(check_room(submission.caller.user, jobs));
  count(submission.caller.user, submission.is_trial ? 0 : jobs);
  return {};
}

Result<> Queue::check_room(const std::string& user, int64_t jobs) const {
  const auto advice = [jobs](uint32_t most) {
    return std::cmp_greater(jobs, most) ? "submit fewer, or use another queue"
                                        : "wait for some to end";
  };
  if (config_.max_jobs && jobs_ + jobs > *config_.max_jobs) {
    return fail(Fault::queue_full,
                "queue {} holds {} of at most {} jobs and cannot take {} more; {}", config_.name,
                jobs_, *config_.max_jobs, jobs, advice(*config_.max_jobs));
  }
  const auto found = jobs_by_user_.find(user);
  const int64_t users_jobs = found == jobs_by_user_.end() ? 0 : found->second;
  if (const auto most = config_.max_jobs_per_user; most && users_jobs + jobs > *most) {
    return fail(Fault::user_queue_full,
                "you have {} of at most {} jobs in queue {} and cannot add {}; {}", users_jobs,
                *most, config_.name, jobs, advice(*most));
  }
  return {};
}

}  // namespace drover
