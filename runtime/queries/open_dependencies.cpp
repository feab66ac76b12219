#include "runtime/queries/open_dependencies.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "actors/dependencies/dependency_tracker.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr size_t kDependenciesNamed = 5;

/// What a dependency still waits for, in words. Returns nothing if it is already met or
/// impossible.
std::optional<std::string> awaited_of(const Dependency& dependency, const JobStatus& parent) {
  const DependencyStatus dependency_status = dependency_status_of(parent);
  const bool is_open = dependency.memberwise
                           ? !dependency_status.ended || dependency_status.awaits_delivery
                           : dependency_status.verdict(dependency) == DependencyVerdict::open;
  if (!is_open) {
    return std::nullopt;
  }
  if (dependency_status.ended) {
    return fmt::format(
        "the output of job {0} to be delivered (that is tried again by itself; 'drover why {0}' "
        "has the cause, 'drover fetch {0}' tries now, and 'drover fetch --delivered {0}' says "
        "that "
        "you have put it in place)",
        to_string(dependency.parent));
  }
  return fmt::format("{} (now {})", to_string(dependency), to_string(parent.state));
}

/// Whether the dependency will be impossible once the parent has ended, if it is not already.
bool is_hopeless(const Dependency& dependency, const JobStatus& parent) {
  const DependencyStatus dependency_status = dependency_status_of(parent);
  return !dependency.memberwise &&
         (dependency_status.verdict(dependency) == DependencyVerdict::impossible ||
          (dependency.condition == Condition::succeeded &&
           dependency_status.succeeded == DependencyVerdict::impossible));
}

/// Dependencies of which any one is enough. One with no group makes such a set by itself.
struct Alternatives {
  std::vector<std::string> awaited;
  bool is_met = false;
  bool has_hope = false;
  Dependency last;

  void add(const Dependency& dependency, const Reader& reader, Time now) {
    last = dependency;
    const auto parent = reader.status(dependency.parent);
    const bool may_be_met = parent && !is_hopeless(dependency, *parent);
    std::optional<std::string> what = parent ? awaited_of(dependency, *parent) : std::nullopt;
    if (const Time end = may_be_met && !what && dependency.delay > Duration(0)
                             ? end_of_delay(dependency, reader, now)
                             : now;
        end > now) {
      what = fmt::format("the last {} of the delay after job {}", format_duration(end - now),
                         to_string(dependency.parent));
    }
    has_hope = has_hope || may_be_met;
    is_met = is_met || (may_be_met && !what);
    if (what) {
      awaited.push_back(std::move(*what));
    }
  }
};

std::vector<std::string> first_few(std::vector<std::string> all) {
  if (const size_t count = all.size(); count > kDependenciesNamed) {
    all.resize(kDependenciesNamed);
    all.push_back(fmt::format("{} more", count - kDependenciesNamed));
  }
  return all;
}

}  // namespace

OpenDependencies find_open_dependencies(const JobView& job, const Reader& reader, Time now) {
  OpenDependencies open;
  const auto note = [&](Alternatives set) {
    if (!set.has_hope) {
      open.hopeless = set.last;
    }
    if (!set.is_met && !set.awaited.empty()) {
      open.awaited.push_back(join(first_few(std::move(set.awaited)), " or "));
    }
  };
  std::map<uint32_t, Alternatives> groups;
  for (Dependency dependency : job.definition.spec.dependencies) {
    if (dependency.memberwise && job.id.index) {
      dependency.parent.index = job.id.index;
      dependency.memberwise = false;
    }
    groups[dependency.group].add(dependency, reader, now);
    if (dependency.group == 0) {
      note(std::move(groups.extract(0).mapped()));
    }
  }
  for (auto& [group, set] : groups) {
    note(std::move(set));
  }
  open.awaited = first_few(std::move(open.awaited));
  if (const uint32_t expected = job.definition.spec.expected_dependencies; expected > 0) {
    open.awaited.push_back(counted(expected, "more job") + " to be named as going before it");
  }
  return open;
}

}  // namespace drover
