#pragma once

#include <string>

#include "client/submission/draft.hpp"

// The job options that say which nodes and resources a job needs. They may be applied on top of a
// request that another scheduler's directives have made, so they must cope with any shape of it.
namespace drover::frontend {

Result<> set_nodes(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_cores(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_memory(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_gpus(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_site_resource(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_licence(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> add_properties(Draft& draft, const std::string& list, const Submitter& submitter);
Result<> add_constraint(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_disk(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_system(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_scavenging(Draft& draft, const std::string& flag, const Submitter& submitter);

}  // namespace drover::frontend
