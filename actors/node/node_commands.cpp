// The part of Node that carries out operators' commands.

#include <string>

#include "actors/node/node.hpp"
#include "core/base/assert.hpp"

namespace drover {

void Node::on(const NodeCommand& command, Outbox& out) {
  const Result<> applied = apply(command, out);
  const Response response = applied ? Response(Done{}) : Response(applied.error());
  out.to_all_queues(record_);
  publish(out, Receipt{command.caller, pack(response)});
}

Result<> Node::apply(const NodeCommand& command, Outbox& out) {
  const auto& [caller, request, time] = command;
  switch (request.action) {
    case NodeAction::reboot:
    case NodeAction::drain:
      DROVER_CHECK(plan_reboot(command));
      if (record_.reboot.stays_drained) {
        return {};
      }
      record_.drained_for = fmt::format("drained by {}{}{}{}", caller.user,
                                        request.action == NodeAction::reboot ? " for a reboot" : "",
                                        request.note.empty() ? "" : ": ", request.note);
      record_.drained_by = caller.user;
      record_.drained_at = time;
      return {};
    case NodeAction::annotate:
      record_.remark = request.note;
      return {};
    case NodeAction::resume:
      resume();
      return {};
    case NodeAction::abandon:
      DROVER_CHECK(check_is_unreachable());
      abandon(fmt::format("{} gave up on node {}", caller.user, record_.name), out);
      return {};
    case NodeAction::remove:
      DROVER_CHECK(check_is_unreachable());
      return remove();
    case NodeAction::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

Result<> Node::check_is_unreachable() const {
  if (session_ && !is_silent()) {
    return fail(Fault::wrong_state,
                "node {} is alive; drain it, and stop it once its jobs have ended", record_.name);
  }
  return {};
}

void Node::resume() {
  record_.drained_for.reset();
  record_.drained_by.clear();
  record_.drained_at.reset();
  record_.missing_accounts.clear();
  record_.reboot = {};
  record_.power.failures = 0;
}

void Node::abandon(const std::string& why, Outbox& out) {
  record_.unknown_attempts.clear();
  for (auto& [id, attempt] : attempts_) {
    write_off(attempt, why, out);
  }
}

Result<> Node::remove() {
  if (!attempts_.empty()) {
    return fail(Fault::wrong_state,
                "node {0} still has jobs; if it is dead, run 'drover abandon {0}'", record_.name);
  }
  if (!record_.power.pool.empty()) {
    return fail(Fault::wrong_state,
                "node {} is in the pool {}; take it out of that in drover.toml first", record_.name,
                record_.power.pool);
  }
  record_.is_removed = true;
  return {};
}

}  // namespace drover
