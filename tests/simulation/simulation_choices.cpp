// The part of Simulation that gives jobs several queues, and alternatives among dependencies.

#include <algorithm>
#include <array>
#include <vector>

#include "tests/simulation/simulation.hpp"

namespace drover::test {
namespace {

constexpr std::array kQueueLists = {"left,right", "left,right,batch", "left,batch", "batch"};

}  // namespace

void Simulation::add_choices(JobSpec& spec) {
  spec.queue = *random_.pick(kQueueLists);
  while (random_.one_in(2) && !oracle_.acknowledged().empty()) {
    spec.dependencies.push_back({static_cast<Condition>(random_.between(0, 3)), any_job().first});
  }
  for (Dependency& one : spec.dependencies) {
    one.group = one.memberwise ? 0 : random_.between(0, 1);
    if (one.condition == Condition::started && !one.memberwise) {
      one.delay = Duration(random_.between(0, 1000));
    }
  }
  if (random_.one_in(4)) {
    spec.exit_rules = {
        {.endings = {0, 1}, .retries = 1, .delay = Duration(random_.between(0, 1000))}};
  }
  if (random_.one_in(10)) {
    spec.start_before = clocks_.wall() + Duration(random_.between(0, 4000));
  }
}

void Simulation::change_choices() {
  const JobNumber job = any_job().first.number;
  if (random_.one_in(2)) {
    call(random_.one_in(2) ? Alteration{.job = job, .queue = *random_.pick(kQueueLists)}
                           : Alteration{.job = job, .resources = random_job().resources});
    return;
  }
  // Two changes that are under way at once could close a cycle, so parents are always older.
  std::vector<Dependency> dependencies = random_job().dependencies;
  std::erase_if(dependencies, [&](const Dependency& one) { return one.parent.number >= job; });
  note("changes of dependencies", to_string(JobId{job}));
  call(Alteration{.job = job, .dependencies = dependencies});
}

}  // namespace drover::test
