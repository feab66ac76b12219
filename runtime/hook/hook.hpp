// Applies a site's hook to submissions and alterations. docs/admin/hook.md describes it.
#pragma once

#include <string>

#include "config/server/config.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Reads hook.lua from the cluster's folder, and checks that it loads. Without one it returns "".
Result<std::string> read_hook(const os::Path& folder);

inline bool has_hook(const ServerConfig& config) { return !config.hook || !config.hook->empty(); }

/// Lets the hook change or refuse each job. The jobs are not checked yet, and must be afterwards.
Result<> hook_submission(Submit& submit, const Caller& caller, const ServerConfig& config,
                         Time now);

struct HookedChange {
  const JobDefinition* before;
  const Caller* owner;
  const Caller* caller;
};

/// Shows the hook the job as a change would leave it. Returns the job as the hook leaves it.
Result<JobSpec> hook_change(JobSpec after, const HookedChange& change, const ServerConfig& config,
                            const Reader& reader, Time now);

Result<HookTrial> try_hook(TryHook request, const Caller& caller, const ServerConfig& config,
                           Time now);

}  // namespace drover
