#include "client/options/alteration.hpp"

#include <algorithm>

namespace drover::frontend {

Result<Alteration> alteration_of(const JobView& job, const std::vector<ChosenOption>& choices,
                                 const Submitter& submitter) {
  const JobId& id = job.id;
  if (id.index) {
    return fail(Fault::invalid, "an array's members change together; name job {}",
                value_of(id.number));
  }
  Draft draft{job.definition.spec};
  DROVER_CHECK(apply(choices, draft, submitter));
  DROVER_CHECK(apply_late_options(draft));
  Alteration alteration = difference(id.number, job.definition.spec, draft.spec);
  // A member may have a request of its own, even where the array's is the one that was chosen.
  for (const ChosenOption& choice : choices) {
    if (const std::string_view resource = choice.option->traits.resource;
        !resource.empty() && (job.status.array || !job.status.request.empty())) {
      alteration.replaced.emplace_back(resource);
      resource == kTimeLimit ? void(alteration.time_limit = draft.spec.time_limit)
                             : void(alteration.resources = draft.spec.resources);
    }
  }
  // Naming only its present queue takes a job out of its others.
  if (!draft.spec.other_queues.empty() && std::ranges::any_of(choices, [](const ChosenOption& one) {
        return one.option->name == "queue";
      })) {
    alteration.queue = draft.spec.queue;
  }
  // The PBS dialect keeps the request's original text in labels, which are now out of date.
  for (const Label& label : alteration.resources ? draft.spec.labels : std::vector<Label>{}) {
    if (label.name.starts_with("Resource_List.")) {
      alteration.labels.push_back({label.name});
    }
  }
  return alteration;
}

}  // namespace drover::frontend
