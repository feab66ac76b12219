#include "runtime/requests/queue_chooser.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "actors/queue/admission.hpp"
#include "config/server/credentials.hpp"
#include "core/base/text.hpp"
#include "runtime/queries/check_queue.hpp"

namespace drover {

Result<> QueueChooser::choose(JobSpec& spec) {
  spec.other_queues.clear();
  spec.queue_position = 0;
  if (spec.queue.find(',') == std::string::npos) {
    DROVER_CHECK(check_queue(spec.queue, *config_));
    return route(config_->policy, *owner_, spec);
  }
  std::optional<JobSpec> chosen;
  std::optional<Fault> first_fault;
  std::vector<std::string> refusals;
  uint32_t position = 0;
  for (const std::string_view name : split(spec.queue, ',')) {
    JobSpec there = spec;
    there.queue = name;
    there.queue_position = position++;
    DROVER_CHECK(check_queue(there.queue, *config_));
    Result<QueueChoice> choice =
        route(config_->policy, *owner_, there)
            .and_then([&] { return check_room(*config_->policy.queue(there.queue), there); })
            .and_then([&] { return admit(there); });
    if (!choice) {
      first_fault = first_fault.value_or(choice.error().fault);
      refusals.push_back(fmt::format("in {}, {}", name, cut(choice.error().message, ';').first));
    } else if (!chosen) {
      chosen = std::move(there);
    } else if (std::ranges::count(chosen->queue_names(), choice->queue) == 0) {
      chosen->other_queues.push_back(std::move(*choice));
    }
  }
  if (!chosen) {
    return fail(first_fault.value(), "none of its queues takes the job: {}", join(refusals, "; "));
  }
  spec = std::move(*chosen);
  return {};
}

std::vector<QueueChoice> QueueChooser::alter_others(const JobSpec& before,
                                                    const Alteration& change) {
  std::vector<QueueChoice> others;
  for (const QueueChoice& other : before.other_queues) {
    JobSpec there = before;
    there.move_to(other.queue);
    Result<QueueChoice> choice =
        check_queue(other.queue, *config_)
            .and_then([&] { return altered(std::move(there), change); })
            .and_then([&](JobSpec spec) { return admit(std::move(spec)); });
    if (choice) {
      others.push_back(std::move(*choice));
    }
  }
  return others;
}

Result<> QueueChooser::check_room(const QueueConfig& queue, const JobSpec& spec) const {
  for (const auto& [name, jobs] :
       queue.max_jobs ? reader_->queue_counts() : std::vector<QueueCounts>{}) {
    if (name == queue.name && jobs.live() + spec.size() > *queue.max_jobs) {
      return fail(Fault::queue_full, "the queue is full");
    }
  }
  return {};
}

Result<QueueChoice> QueueChooser::admit(JobSpec spec) {
  const Policy& policy = config_->policy;
  const QueueConfig& queue = *policy.queue(spec.queue);
  DROVER_CHECK(check_access(queue, *owner_));
  Credentials who = spec.credentials(owner_->user);
  DROVER_CHECK(resolve_credentials(who, *owner_, policy));
  spec.account = who.account;
  spec.qos = who.qos;
  if (!spec.reservation.empty()) {
    DROVER_CHECK(check_reservation(spec, who, policy, reader_->bookings(), now_));
  }
  apply_defaults(queue, policy.licences, spec);
  DROVER_CHECK(check_size(queue, spec));
  DROVER_CHECK(settle_overrun(queue, spec));
  if (!feasibility_) {
    feasibility_.emplace(policy);
    for (const NodeRecord& node : reader_->nodes()) {
      feasibility_->add_node(node);
    }
  }
  DROVER_CHECK(feasibility_->check(who, footprint_of(spec.resources), policy));
  return spec.queue_choice();
}

}  // namespace drover
