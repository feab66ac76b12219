// The part of Simulation that submits sweeps, and retries what has failed.

#include "tests/simulation/simulation.hpp"

namespace drover::test {

void Simulation::join_campaign(JobSpec& spec) {
  spec.campaign = random_.one_in(2) ? "odd" : "even";
  // A retry can undo a parent's end after its child has been let go. It cannot undo a success.
  for (Dependency& one : spec.dependencies) {
    one.condition = Condition::succeeded;
  }
  spec.rerunnable = true;
  if (!spec.array || random_.one_in(4)) {
    return;
  }
  spec.array->max_failures = random_.one_in(3) ? std::optional(1U) : std::nullopt;
  spec.resources = {.chunks = {{.amounts = {{"cores", 1}}}}, .licences = {}};
  RowPage page;
  spec.array->indexes.for_each([&](MemberIndex /*index*/) {
    const uint32_t cores = random_.between(1, 3);
    page.rows.push_back({{std::to_string(cores)}, {{{"cores", cores}}}});
  });
  spec.sweep = Sweep{.columns = {"cores"}, .pages = {encode(page)}};
}

void Simulation::mend_campaign() {
  if (random_.one_in(4)) {
    call(Control{Action::release, any_job().first});
    return;
  }
  Retry retry;
  if (random_.one_in(3)) {
    retry.selection.filter.campaign = "odd";
  } else {
    retry.selection.named = {{any_job().first}};
  }
  if (random_.one_in(4)) {
    retry.selection.filter.states = {State::failed, State::cancelled};
  }
  if (random_.one_in(3)) {
    retry.changes = {{std::string(kTimeLimit), random_.between(1, 5000)}};
  }
  oracle_.note_successes();
  call(retry);
}

}  // namespace drover::test
