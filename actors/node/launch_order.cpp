#include "actors/node/launch_order.hpp"

#include <utility>

#include "core/base/limits.hpp"
#include "core/protocol/launch_templates.hpp"

namespace drover {

LaunchOrder make_launch_order(const JobReader& reader, const Launch& launch) {
  // The job cannot end until the node reports on it, so its records are still there.
  JobDefinition job =
      reader.as_of(reader.definition(launch.attempt.job.number).value(), launch.revision);
  JobSpec& spec = job.spec;
  spec.resources = launch.request.applied_to(std::move(spec.resources));
  const JobNumber number = number_of(job, launch.attempt.job);
  LaunchOrder order{.attempt = launch.attempt,
                    .owner = job.owner,
                    .name = std::move(spec.name),
                    .queue = std::move(spec.queue),
                    .account = spec.account,
                    .submit_host = std::move(job.submit_host),
                    .node_role = launch.node_role,
                    .extended_limit = spec.extended_limit(),
                    .warning = spec.warning,
                    .checkpoint = spec.checkpoint,
                    .cpu_limit = spec.cpu_limit,
                    .grace = spec.grace.value_or(kDefaultGrace),
                    .is_rerunnable = spec.rerunnable,
                    .command = std::move(spec.command),
                    .first_of_submission = job.first_of_submission,
                    .last_retired_job = reader.last_retired_job(job.owner),
                    .may_exceed_memory = spec.resources.memory_rule == MemoryRule::reservation,
                    .retry_rules = spec.retry_rules};
  order.environment.bytes = reader.attachment(job.owner, order.command.environment).value();
  if (const auto added = std::exchange(order.command.added_environment, std::nullopt)) {
    Environment whole = order.environment.unpack().value();
    whole.append(decode<Environment>(reader.attachment(job.owner, *added).value()).value());
    order.environment = pack(whole);
  }
  if (order.command.script && launch.node_role.position == 0) {
    order.script = reader.attachment(job.owner, *order.command.script).value();
  }
  if (spec.sweep) {
    fill_row(order, *spec.sweep,
             RowReader(reader, job.number).at(launch.attempt.job.index.value()));
  }
  if (job.revision > 0 || !launch.request.empty()) {
    update_bound_variables(order.environment, spec);
  }
  if (spec.numbers_members) {
    fill_member_number(order, number);
  }
  return order;
}

}  // namespace drover
