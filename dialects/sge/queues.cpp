#include "dialects/sge/queues.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/sge/values.hpp"

namespace drover::frontend::sge {
namespace {

/// A queue or a pattern of queues, and the hosts on which the job may use it.
struct QueueHosts {
  std::string queue;
  std::set<std::string> hosts;  ///< "*" stands for all.
};

std::vector<QueueHosts> hosts_by_queue(const std::vector<std::string>& items) {
  std::vector<QueueHosts> all;
  for (const std::string& item : items) {
    const auto [written, host] = cut(item, '@');
    const std::string queue(written.empty() ? "*" : written);
    auto found = std::ranges::find(all, queue, &QueueHosts::queue);
    found = found == all.end() ? all.insert(all.end(), {queue}) : found;
    found->hosts.insert(host_constraint(host.value_or("").empty() ? "*" : *host));
    if (found->hosts.contains("*")) {
      found->hosts = {"*"};
    }
  }
  return all;
}

/// Returns the queues that a name, a pattern or "a|b" stands for.
Result<std::vector<std::string>> queues_named(const std::string& text, ClusterFacts& cluster,
                                              Warnings& warnings) {
  if (text.find_first_of("!&") != std::string::npos) {
    return fail(Fault::unsupported, "! and & are not supported in the queue {}; list the queues",
                quote(text));
  }
  std::vector<std::string> names;
  const std::string plain = replace_all(replace_all(text, "(", ""), ")", "");
  for (const std::string_view one : split(plain, '|')) {
    if (one.find_first_of("*?[") == std::string_view::npos) {
      names.emplace_back(one);
      continue;
    }
    DROVER_TRY(const auto matches, cluster.queues_matching(std::string(one)));
    DROVER_TRY(const auto all, cluster.queues_matching("*"));
    if (all.empty()) {
      warnings.push_back(fmt::format("only a server knows which queues match {}", quote(one)));
    } else if (matches.empty()) {
      return fail(Fault::unknown_queue, "no queue matches {}; 'drover status' lists them",
                  quote(one));
    }
    names.insert(names.end(), matches.begin(), matches.end());
  }
  return names;
}

}  // namespace

Result<Destination> destination_of(const std::vector<std::string>& items, ClusterFacts& cluster,
                                   Warnings& warnings) {
  if (items.size() > limits::kChunks) {
    return fail(Fault::over_limit, "-q may list {} queues and hosts; use a pattern",
                limits::kChunks);
  }
  const std::vector<QueueHosts> all = hosts_by_queue(items);
  if (all.empty()) {
    return Destination{};
  }
  const auto anywhere =
      std::ranges::find_if(all, [](const QueueHosts& one) { return one.hosts.contains("*"); });
  const std::set<std::string>& hosts = (anywhere == all.end() ? all.front() : *anywhere).hosts;
  std::vector<std::string> queues;
  for (const auto& [queue, own_hosts] : all) {
    if (own_hosts != hosts) {
      warnings.push_back(fmt::format(
          "-q: {} is left out, since it is given with other hosts than the rest", quote(queue)));
      continue;
    }
    DROVER_TRY(const auto names,
               queue == "*" ? std::vector<std::string>() : queues_named(queue, cluster, warnings));
    std::ranges::copy_if(names, std::back_inserter(queues), [&](const std::string& name) {
      return std::ranges::count(queues, name) == 0;
    });
  }
  return Destination{join(queues, ","),
                     hosts.contains("*") ? "" : join({hosts.begin(), hosts.end()}, "|")};
}

}  // namespace drover::frontend::sge
