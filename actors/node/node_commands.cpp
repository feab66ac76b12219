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
    case NodeAction::drain:
      record_.drained_for = fmt::format("drained by {}{}{}", caller.user,
                                        request.note.empty() ? "" : ": ", request.note);
      record_.drained_by = caller.user;
      record_.drained_at = time;
      return {};
    case NodeAction::annotate:
      record_.remark = request.note;
      return {};
    case NodeAction::resume:
      record_.drained_for.reset();
      record_.drained_by.clear();
      record_.drained_at.reset();
      record_.missing_accounts.clear();
      return {};
    case NodeAction::abandon:
      DROVER_CHECK(check_is_unreachable());
      abandon(caller.user, out);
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

void Node::abandon(const std::string& user, Outbox& out) {
  record_.unknown_attempts.clear();
  for (auto& [id, attempt] : attempts_) {
    write_off(attempt, fmt::format("{} gave up on node {}", user, record_.name), out);
  }
}

Result<> Node::remove() {
  if (!attempts_.empty()) {
    return fail(Fault::wrong_state,
                "node {0} still has jobs; if it is dead, run 'drover abandon {0}'", record_.name);
  }
  record_.is_removed = true;
  return {};
}

}  // namespace drover
