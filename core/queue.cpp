#include "core/queue.hpp"

#include <algorithm>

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

Result<> check_known(const std::vector<Amount>& amounts) {
  for (const auto& [resource, value] : amounts) {
    if (resource != kCores && resource != kMemory && value > 0) {
      return fail(Fault::unknown_resource,
                  "no node offers the resource {}; jobs can ask for cores, memory and time",
                  quote(resource));
    }
  }
  return {};
}

Result<> check_supported(const ResourceRequest& request) {
  if (request.nodes() > 1) {
    return fail(Fault::unsupported,
                "multi-node jobs are not supported, and this one asks for {} nodes; ask for its "
                "cores on one node",
                request.nodes().value_or(0));
  }
  for (const Chunk& chunk : request.chunks) {
    DROVER_CHECK(check_known(chunk.amounts));
    if (!chunk.properties.empty()) {
      return fail(Fault::unsupported,
                  "choosing nodes by name or property is not supported; remove {}",
                  quote(chunk.properties.front()));
    }
  }
  return check_known(request.job_wide);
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

void Queue::count(const std::string& user, int64_t jobs) {
  jobs_ += jobs;
  jobs_by_user_[user] += jobs;
  if (jobs_by_user_[user] == 0) {
    jobs_by_user_.erase(user);
  }
}

void Queue::know(const NodeRecord& node) {
  const auto [known, is_new] = capacity_by_node_.try_emplace(node.name, node.capacity);
  if (!is_new && --nodes_by_capacity_[known->second] == 0) {
    nodes_by_capacity_.erase(known->second);
  }
  known->second = node.capacity;
  ++nodes_by_capacity_[node.capacity];
}

void Queue::handle(QueueMessage message, Outbox& out) {
  std::visit(Overloaded{[&](Submission& submission) { on_submission(std::move(submission), out); },
                        [&](const Departure& left) { count(left.user, -left.jobs); },
                        [&](const NodeRecord& node) { know(node); }},
             message);
}

void Queue::on_submission(Submission submission, Outbox& out) {
  if (const Result<> admitted = admit(submission); !admitted) {
    for (uint32_t i = 0; i < submission.queues_passed; ++i) {
      const std::string& queue = submission.route[i];
      out.to_queue(queue, Departure{submission.caller.user, jobs_for(queue, submission.submit)});
    }
    out.answer(submission.caller.request, admitted.error());
  } else if (++submission.queues_passed < submission.route.size()) {
    const std::string next = submission.route[submission.queues_passed];
    out.to_queue(next, std::move(submission));
  } else {
    out.to_journal(std::move(submission), kAtOnce);
  }
}

Result<> Queue::admit(Submission& submission) {
  for (JobSpec& spec : submission.submit.jobs) {
    if (spec.queue == config_.name) {
      apply_defaults(spec);
      const Result<> checked = check_supported(spec.resources)
                                   .and_then([&] { return check_limits(spec); })
                                   .and_then([&] { return check_fits_a_node(spec.resources); });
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
  if (!spec.resources.total(kCores)) {
    spec.resources.set_total(kCores, config_.default_cores);
  }
  if (!spec.resources.total(kMemory) && config_.default_memory) {
    spec.resources.set_total(kMemory, config_.default_memory->count);
  }
  if (!spec.time_limit) {
    spec.time_limit = config_.default_time;
  }
  spec.grace = spec.grace.value_or(config_.grace);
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

Result<> Queue::check_fits_a_node(const ResourceRequest& request) const {
  const Resources asked = request.totals();
  const auto has_room = [&](const auto& size) { return asked.fits_in(size.first); };
  // Before any node has joined there is no telling, so jobs wait for one.
  if (nodes_by_capacity_.empty() || std::ranges::any_of(nodes_by_capacity_, has_room)) {
    return {};
  }
  return fail(Fault::over_limit,
              "the job can never run: it asks for {}, and the largest node has {}; ask for less",
              to_string(asked), to_string(nodes_by_capacity_.rbegin()->first));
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
