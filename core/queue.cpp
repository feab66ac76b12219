#include "core/queue.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover {
namespace {

int64_t jobs_for(const std::string& queue, const Submit& submit) {
  int64_t jobs = 0;
  for (const JobSpec& spec : submit.jobs) {
    jobs += spec.queue == queue ? spec.size() : 0;
  }
  return jobs;
}

}  // namespace

tl::unexpected<Error> fail_for_job(const Submit& submit, const JobSpec& job, const Error& error) {
  if (submit.jobs.size() == 1) {
    return tl::unexpected(error);
  }
  const auto position = &job - submit.jobs.data() + 1;
  return fail_at(fmt::format("job {} of {} ({})", position, submit.jobs.size(), quote(job.name)),
                 error);
}

void turn_away(const Submission& submission, const Error& error, Outbox& out) {
  for (uint32_t i = 0; i < submission.queues_passed; ++i) {
    const std::string& queue = submission.route[i];
    out.to_queue(queue, Departure{submission.caller.user, jobs_for(queue, submission.submit)});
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
  const Floor old = std::exchange(floor_, Floor(policy_.licences));
  for (const NodeRecord& node : old.nodes()) {
    know(node);
  }
}

void Queue::count(const std::string& user, int64_t jobs) {
  jobs_ += jobs;
  jobs_by_user_[user] += jobs;
  if (jobs_by_user_[user] == 0) {
    jobs_by_user_.erase(user);
  }
}

void Queue::know(const NodeRecord& node) {
  floor_.set(node, node.is_removed ? Resources{} : node.capacity);
}

void Queue::handle(QueueMessage message, Outbox& out) {
  std::visit(Overloaded{[&](Submission& submission) { on_submission(std::move(submission), out); },
                        [&](const Departure& left) { count(left.user, -left.jobs); },
                        [&](const NodeRecord& node) { know(node); },
                        [&](Policy& policy) { adopt(std::move(policy)); }},
             message);
}

void Queue::on_submission(Submission submission, Outbox& out) {
  if (const Result<> admitted = admit(submission); !admitted) {
    turn_away(submission, admitted.error(), out);
  } else if (++submission.queues_passed < submission.route.size()) {
    const std::string next = submission.route[submission.queues_passed];
    out.to_queue(next, std::move(submission));
  } else {
    out.to_journal(std::move(submission), kAtOnce);
  }
}

Result<> Queue::admit(Submission& submission) {
  DROVER_CHECK(check_access(submission.caller));
  // Jobs that come together are mostly alike.
  std::optional<std::pair<Credentials, Footprint>> last_checked;
  for (JobSpec& spec : submission.submit.jobs) {
    if (spec.queue == config_.name) {
      apply_defaults(spec);
      Result<> checked = check_limits(spec).and_then([&] { return settle_overrun(spec); });
      if (std::pair job(spec.credentials(submission.caller.user), footprint_of(spec.resources));
          checked && job != last_checked) {
        checked = check_could_run(job.second).and_then([&] {
          return check_rules(job.first, job.second);
        });
        last_checked = std::move(job);
      }
      if (!checked) {
        return fail_for_job(submission.submit, spec, checked.error());
      }
    }
  }
  const int64_t jobs = jobs_for(config_.name, submission.submit);
  DROVER_CHECK(check_room(submission.caller.user, jobs));
  count(submission.caller.user, jobs);
  return {};
}

void Queue::apply_defaults(JobSpec& spec) const {
  // Dialects write a licence like any other resource.
  const auto move_licences = [&](std::vector<Amount>& amounts, uint64_t times) {
    std::erase_if(amounts, [&](const Amount& amount) {
      const bool is_licence = floor_.room().licences.of(amount.resource) > 0;
      if (is_licence) {
        spec.resources.licences.push_back(
            {amount.resource, std::min(amount.value, limits::kAmount / times) * times});
      }
      return is_licence;
    });
  };
  move_licences(spec.resources.job_wide, 1);
  for (Chunk& chunk : spec.resources.chunks) {
    move_licences(chunk.amounts, chunk.count);
  }
  if (!spec.resources.total(kCores)) {
    spec.resources.set_per_node(kCores, config_.default_cores);
  }
  if (!spec.resources.total(kMemory) && config_.default_memory) {
    spec.resources.set_per_node(kMemory, config_.default_memory->count);
    if (config_.max_memory && spec.resources.totals().memory > *config_.max_memory) {
      spec.resources.set_total(kMemory, config_.max_memory->count);
    }
  }
  if (!spec.time_limit) {
    spec.time_limit = config_.default_time;
  }
  spec.grace = spec.grace.value_or(config_.grace);
  if (!spec.checkpoint && spec.rerunnable) {
    spec.checkpoint = config_.checkpoint;
  }
  if (!spec.warning && config_.warning && spec.time_limit) {
    spec.warning = {config_.warning->signal, std::min(config_.warning->lead, *spec.time_limit / 2)};
  }
}

Result<> Queue::settle_overrun(JobSpec& spec) const {
  const bool has_asked = spec.overrun.value_or(Overrun::kill) != Overrun::kill;
  if (!spec.time_limit && (has_asked || spec.warning)) {
    return fail(Fault::conflict, "a warning or an overrun needs a time limit; give the job one");
  }
  if (spec.warning && spec.warning->lead >= spec.time_limit) {
    return fail(Fault::conflict,
                "a warning {} before the limit would come before the job starts; shorten it",
                format_duration(spec.warning->lead));
  }
  spec.overrun = spec.overrun.value_or(config_.overrun);
  if (!spec.time_limit || spec.overrun == Overrun::kill ||
      (spec.overrun == Overrun::requeue && !spec.rerunnable)) {
    spec.overrun.reset();
    spec.longest_time.reset();
    return {};
  }
  spec.longest_time = config_.longest_time(*spec.time_limit);
  if (has_asked && spec.longest_time <= spec.time_limit) {
    return fail(
        Fault::over_limit,
        "queue {} lets this job run no longer than {}, so it cannot overrun; use another queue",
        config_.name, format_duration(*spec.time_limit));
  }
  return {};
}

Result<> Queue::check_rules(const Credentials& who, const Footprint& job) const {
  const Load asked = load_of(job);
  for (const Rule& rule : policy_.rules_for(who)) {
    // A limit of no jobs is a pause, and they wait for its end.
    for (const Measure measure : {Measure::cores, Measure::memory, Measure::gpus}) {
      if (const uint64_t most = (*rule.limits)[measure].hard; asked[measure] > most) {
        return fail(
            Fault::over_limit,
            "the job can never run: it asks for {}, but {} may use only {} at a time; ask for less",
            describe(measure, asked[measure]), rule.subject(), describe(measure, most));
      }
    }
  }
  return {};
}

Result<> Queue::check_limits(const JobSpec& spec) const {
  const auto over = [&](const std::string& asked, const std::string& allowed) {
    return fail(Fault::over_limit,
                "the job asks for {} but queue {} allows {}; ask for less or use another queue",
                asked, config_.name, allowed);
  };
  const Resources asked = spec.resources.totals();
  if (config_.max_cores && asked.cores > *config_.max_cores) {
    return over(counted(asked.cores, "core"), std::to_string(*config_.max_cores));
  }
  if (config_.max_memory && asked.memory > *config_.max_memory) {
    return over(format_size(asked.memory) + " of memory", format_size(*config_.max_memory));
  }
  if (config_.max_time && spec.time_limit && *spec.time_limit > *config_.max_time) {
    return over(format_duration(*spec.time_limit) + " of time", format_duration(*config_.max_time));
  }
  return {};
}

Result<> Queue::check_access(const Caller& caller) const {
  if (is_among(caller, config_.deny) || (config_.allow && !is_among(caller, *config_.allow))) {
    return fail(Fault::forbidden, "queue {} is not open to {}; 'drover queues' shows which are",
                config_.name, caller.user);
  }
  return {};
}

Result<> Queue::check_known(const Footprint& job) const {
  for (const auto& [licence, value] : job.licences.amounts) {
    if (floor_.room().licences.of(licence) == 0) {
      return fail(Fault::unknown_resource, "there is no licence {}; 'drover status' lists them",
                  quote(licence));
    }
  }
  for (const Part& part : job.parts) {
    if (part.each.cores == 0) {
      return fail(Fault::invalid, "every part of a job needs a core");
    }
    for (const auto& [resource, value] : part.each.others.amounts) {
      if (!floor_.nodes().empty() &&
          !floor_.room().nodes.first_fit({.others = {{{resource, 1}}}})) {
        return fail(Fault::unknown_resource,
                    "no node offers the resource {}; 'drover nodes' shows what they have",
                    quote(resource));
      }
    }
  }
  return {};
}

Result<> Queue::check_could_run(const Footprint& job) const {
  DROVER_CHECK(check_known(job));
  // Before any node has joined there is no telling, so jobs wait for one.
  if (floor_.room().nodes.cores() == 0 || floor_.has_room_for(job)) {
    return {};
  }
  return fail(Fault::over_limit,
              "the job can never run: it asks for {}, but {}; 'drover nodes' shows what there is",
              to_string(job), floor_.shortfall(job));
}

Result<> Queue::check_room(const std::string& user, int64_t jobs) const {
  const auto advice = [jobs](uint32_t most) {
    return jobs > most ? "submit fewer, or use another queue" : "wait for some to end";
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
