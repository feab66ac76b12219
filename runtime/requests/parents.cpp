#include "runtime/requests/parents.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_set>

#include "core/base/limits.hpp"

namespace drover {
namespace {

Result<> check_memberwise(const ArraySpec& own, const JobId& parent, const JobReader& reader) {
  const auto definition = reader.definition(parent.number);
  if (parent.index || !definition || !definition->spec.array) {
    return fail(Fault::bad_dependency,
                "job {} is not an array, so it cannot be waited for member by member",
                to_string(parent));
  }
  std::optional<MemberIndex> unmatched;
  own.indexes.for_each([&](MemberIndex index) {
    if (!unmatched && !definition->spec.array->indexes.contains(index)) {
      unmatched = index;
    }
  });
  if (unmatched) {
    return fail(Fault::bad_dependency,
                "array {} has no member {} to wait for; use the same indexes", to_string(parent),
                *unmatched);
  }
  return {};
}

}  // namespace

Result<> settle_parents(JobSpec& spec, const Reader& reader, std::map<JobId, JobId>& known) {
  std::set<JobId> gone;
  std::set<uint32_t> met_groups;
  for (Dependency& dependency : spec.dependencies) {
    const auto [found, is_new] = known.try_emplace(dependency.parent);
    if (is_new) {
      found->second = reader.resolve(dependency.parent);
    }
    if (is_new && !reader.status(found->second)) {
      known.erase(found);
      if (!dependency.is_met_if_unknown) {
        return fail_at("bad dependency",
                       {Fault::bad_dependency, unknown_job(dependency.parent).value().message});
      }
      gone.insert(dependency.parent);
      met_groups.insert(dependency.group);
      continue;
    }
    dependency.parent = found->second;
    if (dependency.memberwise) {
      DROVER_CHECK(check_memberwise(spec.array.value(), dependency.parent, reader));
    }
  }
  std::erase_if(spec.dependencies, [&](const Dependency& one) {
    return gone.contains(one.parent) || (one.group != 0 && met_groups.contains(one.group));
  });
  return {};
}

Result<> check_no_cycle(JobNumber job, const std::vector<Dependency>& dependencies,
                        const Reader& reader) {
  std::unordered_set<JobNumber> seen;
  std::vector<JobNumber> unread;
  const auto add = [&](const std::vector<Dependency>& more) {
    for (const Dependency& one : more) {
      if (seen.insert(one.parent.number).second) {
        unread.push_back(one.parent.number);
      }
    }
  };
  for (add(dependencies); !unread.empty() && !seen.contains(job);) {
    if (seen.size() > limits::kDependencies) {
      return fail(Fault::over_limit,
                  "a job's dependencies can change only if it then waits, in all, for at most {} "
                  "jobs; submit it again",
                  limits::kDependencies);
    }
    const JobNumber ancestor = unread.back();
    unread.pop_back();
    const auto status = reader.record({ancestor});
    if (const auto found =
            status && !has_ended(status->state) ? reader.definition(ancestor) : std::nullopt) {
      add(found->spec.dependencies);
    }
  }
  if (seen.contains(job)) {
    return fail(Fault::bad_dependency,
                "job {} would wait for itself; leave out the dependency that leads back to it",
                value_of(job));
  }
  return {};
}

}  // namespace drover
