#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/cluster/node_fields.hpp"
#include "dialects/slurm/commands/control/show.hpp"
#include "dialects/slurm/commands/listing/formats.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

using Lines = std::vector<std::string>;

/// Prints the records that the request names, or else all. `kind` is for messages.
Result<> print_named(const std::vector<std::pair<std::string, Lines>>& records,
                     const ShowRequest& request, std::string_view kind) {
  DROVER_TRY(const Lines names, expand_hosts(request.which));
  std::set<std::string> missing(names.begin(), names.end());
  for (const auto& [name, lines] : records) {
    if (missing.erase(name) > 0 || names.empty()) {
      print_record(lines, request.is_one_line);
    }
  }
  if (!missing.empty()) {
    return fail(Fault::unknown_name, "{} {} not found", kind, printable(*missing.begin()));
  }
  print(records.empty() ? fmt::format("No {}s in the system\n", lowercase(kind)) : "");
  return {};
}

Lines node_record(const ClusterView& cluster, const NodeView& node) {
  const NodeGroup alone{&cluster, nullptr, {&node}};
  const auto get = [&](std::string_view name) { return field(alone, name); };
  const NodeRecord& record = node.record;
  Lines queues;
  for (const QueueView& queue : cluster.queues) {
    if (is_in_queue(node, queue)) {
      queues.push_back(queue.config.name);
    }
  }
  Lines lines = {
      fmt::format("NodeName={} Arch={} CoresPerSocket={} ", record.name,
                  text_or(record.facts.architecture), get("cores")),
      fmt::format("CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad=N/A", node.used.cores, get("cpus")),
      "AvailableFeatures=" + get("features"),
      "ActiveFeatures=" + get("features"),
      "Gres=" + get("gres"),
      fmt::format("NodeAddr={0} NodeHostName={0} Version={1}", record.name, get("version")),
      "OS=" + text_or(record.facts.system),
      fmt::format("RealMemory={} AllocMem={} FreeMem=N/A Sockets={} Boards=1", get("memory"),
                  get("allocmem"), get("sockets")),
      fmt::format("State={} ThreadsPerCore=1 TmpDisk={} Weight=1 Owner=N/A MCS_label=N/A",
                  join(state_flags(node), "+"), get("disk")),
      fmt::format("Partitions={} ", join(queues, ",")),
      "CfgTRES=" + Tres{record.capacity}.text(),
      "AllocTRES=" + Tres{.resources = node.used, .has_billing = false}.text()};
  if (get("reason") != "none") {
    lines.push_back(fmt::format(
        "Reason={}{}", get("reason"),
        record.drained_at ? fmt::format(" [{}@{}]", get("user"), get("timestamp")) : ""));
  }
  if (!record.remark.empty()) {
    lines.push_back("Comment=" + get("comment"));
  }
  return lines;
}

std::string megabytes_or_unlimited(const std::optional<Bytes>& size) {
  return size && size->count > 0 ? std::to_string(size->count / mebibytes(1).count) : "UNLIMITED";
}

Lines partition_record(const ClusterView& cluster, const QueueView& queue) {
  NodeGroup group{&cluster, &queue};
  Tres tres;
  for (const NodeView& node : cluster.nodes) {
    if (is_in_queue(node, queue)) {
      group.nodes.push_back(&node);
      tres.resources += node.record.capacity;
      ++tres.nodes;
    }
  }
  const auto get = [&](std::string_view name) { return field(group, name); };
  const QueueConfig& config = queue.config;
  return {"PartitionName=" + config.name,
          fmt::format("AllowGroups={} AllowAccounts=ALL AllowQos=ALL",
                      config.allow ? get("groups") : "ALL"),
          fmt::format("AllocNodes=ALL Default={} QoS=N/A", queue.is_default ? "YES" : "NO"),
          fmt::format("DefaultTime={} DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO",
                      span_or(config.default_time, "NONE", true)),
          fmt::format("MaxNodes={} MaxTime={} MinNodes={} LLN=NO MaxCPUsPerNode=UNLIMITED",
                      config.max_nodes ? std::to_string(*config.max_nodes) : "UNLIMITED",
                      span_or(config.max_time, "UNLIMITED", true), config.min_nodes.value_or(0)),
          "Nodes=" + text_or(get("nodelist")),
          fmt::format("PriorityJobFactor={} PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe={}",
                      get("priorityjobfactor"), get("oversubscribe")),
          "OverTimeLimit=NONE PreemptMode=" + get("preemptmode"),
          fmt::format("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
                      uppercase(get("available")), tres.resources.cores, tres.nodes),
          "JobDefaults=(null)",
          fmt::format("DefMemPerNode={} MaxMemPerNode={}",
                      megabytes_or_unlimited(config.default_memory),
                      megabytes_or_unlimited(config.max_memory)),
          "TRES=" + text_or(tres.text())};
}

Lines reservation_record(const ClusterView& cluster, const ReservationView& view) {
  const Reservation& reservation = view.reservation;
  const Window window = view.window.value_or(Window{reservation.start, reservation.end});
  const std::set<std::string> nodes(view.nodes.begin(), view.nodes.end());
  uint64_t cores = 0;
  for (const NodeView& node : cluster.nodes) {
    cores += nodes.contains(node.record.name) ? node.record.capacity.cores : 0;
  }
  Lines users;
  Lines groups;
  for (const std::string& name : reservation.people) {
    name.starts_with('@') ? groups.push_back(name.substr(1)) : users.push_back(name);
  }
  const bool ends = window.end != kNever;
  return {fmt::format("ReservationName={} StartTime={} EndTime={} Duration={}", reservation.name,
                      format_time(window.start), ends ? format_time(window.end) : "Unknown",
                      ends ? format_span(window.end - window.start, true) : "UNLIMITED"),
          fmt::format("Nodes={} NodeCnt={} CoreCnt={} Features=(null) PartitionName={} Flags=",
                      text_or(compress_hosts(view.nodes)), nodes.size(), cores,
                      text_or(join(reservation.queues, ","))),
          fmt::format("TRES=cpu={}", cores),
          fmt::format(
              "Users={} Groups={} Accounts={} Licenses=(null) State={}", text_or(join(users, ",")),
              text_or(join(groups, ",")), text_or(join(reservation.accounts, ",")),
              window.start <= cluster.now && cluster.now < window.end ? "ACTIVE" : "INACTIVE")};
}

std::string licence_list(const NamedAmounts& licences) {
  Lines items;
  for (const auto& [name, count] : licences.amounts) {
    items.push_back(fmt::format("{}:{}", name, count));
  }
  return text_or(join(items, ","));
}

}  // namespace

Result<> show_nodes(Client& client, const ShowRequest& request) {
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));
  std::vector<std::pair<std::string, Lines>> records;
  records.reserve(cluster.nodes.size());
  for (const NodeView& node : cluster.nodes) {
    records.emplace_back(node.record.name, node_record(cluster, node));
  }
  return print_named(records, request, "Node");
}

Result<> show_partitions(Client& client, const ShowRequest& request) {
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));
  std::vector<std::pair<std::string, Lines>> records;
  records.reserve(cluster.queues.size());
  for (const QueueView& queue : cluster.queues) {
    records.emplace_back(queue.config.name, partition_record(cluster, queue));
  }
  return print_named(records, request, "Partition");
}

Result<> show_reservations(Client& client, const ShowRequest& request) {
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));
  DROVER_TRY(const Reservations all, client.call<Reservations>(ListReservations{}));
  std::vector<std::pair<std::string, Lines>> records;
  records.reserve(all.reservations.size());
  for (const ReservationView& view : all.reservations) {
    records.emplace_back(view.reservation.name, reservation_record(cluster, view));
  }
  return print_named(records, request, "Reservation");
}

Result<> show_licences(Client& client, const ShowRequest& request) {
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));
  if (cluster.licences.amounts.empty()) {
    print("No licenses configured in Slurm.\n");
    return {};
  }
  std::vector<std::pair<std::string, Lines>> records;
  for (const auto& [name, total] : cluster.licences.amounts) {
    const uint64_t used = std::min(cluster.licences_used.of(name), total);
    records.emplace_back(
        name,
        Lines{fmt::format("LicenseName={}{}Total={} Used={} Free={} Reserved=0 Remote=no", name,
                          request.is_one_line ? " " : "\n    ", total, used, total - used)});
  }
  // Slurm leaves no empty line between licences.
  return print_named(records, {.which = request.which, .is_one_line = true}, "License");
}

Result<> show_configuration(Client& client, const ShowRequest& request) {
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));
  const auto usual = std::ranges::find(cluster.queues, true, &QueueView::is_default);
  const QueueConfig queue = usual == cluster.queues.end() ? QueueConfig{} : usual->config;
  const bool has_gpus = std::ranges::any_of(cluster.nodes, [](const NodeView& node) {
    return node.record.capacity.others.of(kGpus) > 0;
  });
  // Where Drover has a setting for each queue, the default queue's is shown. The names of plugins
  // are those that behave as Drover does.
  const std::vector<std::pair<std::string_view, std::string>> settings = {
      {"AccountingStorageType", "accounting_storage/slurmdbd"},
      {"BOOT_TIME", format_time(cluster.server_started)},
      {"ClusterName", client.server_name()},
      {"DefMemPerNode", megabytes_or_unlimited(queue.default_memory)},
      {"DependencyParameters", "kill_invalid_depend"},
      {"GresTypes", has_gpus ? "gpu" : "(null)"},
      {"JobAcctGatherType", "jobacct_gather/linux"},
      {"JobRequeue", "1"},
      {"KillWait", fmt::format("{} sec", whole_seconds(queue.grace))},
      {"Licenses", licence_list(cluster.licences)},
      {"MaxArraySize", std::to_string(queue.max_array_size.value_or(limits::kArrayMembers) + 1)},
      {"MaxJobCount", std::to_string(queue.max_jobs.value_or(UINT32_MAX))},
      {"MaxMemPerNode", megabytes_or_unlimited(queue.max_memory)},

      {"MaxStepCount", std::to_string(limits::kStepsPerJob)},
      {"MinJobAge", fmt::format("{} sec", whole_seconds(queue.listed_for))},
      {"PropagateResourceLimits", "ALL"},
      {"SchedulerType", "sched/backfill"},
      {"SelectType", "select/cons_tres"},
      {"SelectTypeParameters", "CR_CPU_MEMORY"},
      {"SlurmctldHost[0]", client.server_name()},
      {"SLURM_VERSION", "22.05.8"}};
  print(fmt::format("Configuration data as of {}\n", format_time(cluster.now)));
  for (const auto& [key, value] : settings) {
    if (lowercase(key).starts_with(lowercase(request.which))) {
      print(fmt::format("{:<23} = {}\n", key, value));
    }
  }
  print("\n");
  return show_server(client);
}

Result<> show_server(Client& client) {
  DROVER_CHECK(client.call<JobPage>(ListJobs{.most = 1}));
  print(fmt::format("Slurmctld(primary) at {} is UP\n", client.server_name()));
  return {};
}

}  // namespace drover::frontend::slurm
