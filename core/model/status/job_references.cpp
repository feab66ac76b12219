#include "core/model/status/job_references.hpp"

namespace drover {

JobReferences references_of(const JobSpec& spec) {
  JobReferences references{.attachments = {spec.command.environment}};
  if (spec.command.script) {
    references.attachments.push_back(*spec.command.script);
  }
  if (spec.command.added_environment) {
    references.attachments.push_back(*spec.command.added_environment);
  }
  for (const Dependency& dependency : spec.dependencies) {
    references.parents.push_back(dependency.parent.number);
  }
  return references;
}

}  // namespace drover
