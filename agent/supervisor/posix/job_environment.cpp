#include "agent/supervisor/posix/job_environment.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory_resource>

#include "agent/slot/posix/site_script.hpp"
#include "core/base/text.hpp"
#include "os/network.hpp"
#include "os/posix/container_command.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

/// A job has a hundred variables or so, which share one buffer to keep its start quick.
using Variables = std::pmr::map<std::string_view, std::pmr::string>;
using Pattern = std::pair<std::string_view, std::string_view>;

/// Torque gives these to its prologues and epilogues.
constexpr auto kScriptVariables = std::to_array<Pattern>({
    {"USER", "{user}"},
    {"PBS_NODEFILE", "{node_file}"},
    {"PBS_NP", "{slots}"},
    {"PBS_NUM_NODES", "{nodes}"},
    {"PBS_NUM_PPN", "{node_slots}"},
    {"PBS_NODENUM", "{node_index}"},
});

constexpr auto kMpiVariables = std::to_array<Pattern>({
    {"OMPI_MCA_plm", "rsh"},
    {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
    {"OMPI_MCA_orte_leave_session_attached", "1"},
    {"OMPI_MCA_orte_keep_fqdn_hostnames", "1"},
    {"OMPI_MCA_if_base_do_not_resolve", "1"},
    // Open MPI 5 leaves the launch to PRRTE.
    {"PRTE_MCA_plm", "ssh"},
    {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
    {"PRTE_MCA_prte_leave_session_attached", "1"},
    {"PRTE_MCA_prte_keep_fqdn_hostnames", "1"},
    {"PRTE_MCA_ras", "^slurm,pbs,lsf,gridengine"},
    // Intel MPI would otherwise look for Slurm's or LSF's launcher, and have nodes start other
    // nodes.
    {"I_MPI_HYDRA_BOOTSTRAP", "rsh"},
    {"I_MPI_HYDRA_BRANCH_COUNT", "0"},
    // Intel MPI ignores the slot counts in its own kind of host file, but obeys those in a
    // scheduler's. Cobalt's file has the same form as Drover's, and unlike Torque's variable, its
    // name misleads no other tool.
    {"I_MPI_HYDRA_RMK", "cobalt"},
    {"HYDRA_LAUNCHER", "rsh"},
    // MPICH must not copy variables. drover-rsh passes them on, and keeps each node's TMPDIR and
    // GPUs.
    {"HYDRA_ENV", "none"},
});

void set_or_drop(Variables& variables, std::string_view name, std::string_view value) {
  if (value.empty()) {
    variables.erase(name);
  } else {
    variables[name] = value;
  }
}

void add_own(Variables& variables, const Assignment& assignment, const Placeholders& values,
             bool is_in_job) {
  for (const auto& [name, value] : own_variables(assignment, values)) {
    set_or_drop(variables, name, value);
  }
  for (const auto& [name, value] : gpu_variables(assignment, is_in_job)) {
    variables[name] = value;
  }
}

void add_container(Variables& variables, const Assignment& assignment, const Placeholders& values) {
  const std::optional<Container>& container = assignment.order.command.container;
  const auto& runtime = assignment.context.rules.node.container_runtime;
  set_or_drop(variables, kContainerRuntime, runtime ? join(*runtime, "\n") : "");
  set_or_drop(variables, kContainerCommand,
              container ? join(container_command(filled(*container, values)), "\n") : "");
}

/// Intel MPI overwrites each rank's variables with those of the first node, and no variable turns
/// that off. It can be told to start each rank through a tool, so the courier acts as that tool and
/// restores the variables that name the node's own GPUs.
void add_intel_rank_wrapper(Variables& variables, const NodeRole& role) {
  static const std::string kCourier = os::sibling_program("drover-courier");
  const bool has_gpus = std::ranges::any_of(
      role.shares, [](const NodeShare& share) { return share.resources.others.of(kGpus) > 0; });
  // The variable's syntax has no way to quote these characters.
  if (role.nodes > 1 && has_gpus && kCourier.find_first_of(" :;") == std::string::npos) {
    variables.try_emplace("I_MPI_GTOOL", kCourier + " rank:all");
  }
}

void add_mpi(Variables& variables, const Assignment& assignment, const Placeholders& values) {
  const NodeRole& node_role = assignment.order.node_role;
  if (node_role.position > 0) {
    return;  // Tasks on the other nodes get these variables from their caller on the first node.
  }
  static const std::string kLauncher = os::sibling_program("drover-rsh");
  variables["OMPI_MCA_orte_default_hostfile"] = variables["PRTE_MCA_prte_default_hostfile"] =
      values.node_file + std::string(kOpenMpiSuffix);
  variables["HYDRA_HOST_FILE"] = variables["COBALT_NODEFILE"] = values.node_file;
  for (const char* name : {"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent",
                           "HYDRA_LAUNCHER_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"}) {
    variables[name] = kLauncher;
  }
  for (const auto& [name, value] : kMpiVariables) {
    variables[name] = value;
  }
  add_intel_rank_wrapper(variables, assignment.order.node_role);
  // Open MPI would otherwise bind ranks from core 0 on, whichever cores the job has.
  variables.try_emplace("OMPI_MCA_hwloc_base_binding_policy", "none");
  variables.try_emplace("PRTE_MCA_hwloc_default_binding_policy", "none");
  // Without this, Hydra has the other nodes look this one up by name.
  if (const auto interface = node_role.nodes > 1
                                 ? os::interface_towards(assignment.context.server_address)
                                 : std::nullopt) {
    variables.try_emplace("HYDRA_IFACE", *interface);
    variables.try_emplace("I_MPI_HYDRA_IFACE", *interface);
  }
}

std::vector<std::string> as_entries(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size() + 1);
  for (const auto& [name, value] : variables) {
    std::string& entry = entries.emplace_back();
    entry.reserve(name.size() + 1 + value.size());
    entry.append(name).append("=").append(value);
  }
  return entries;
}

}  // namespace

std::vector<std::string> job_environment(const Environment& wanted, const Assignment& assignment,
                                         const Placeholders& values,
                                         const std::string& step_socket) {
  std::array<std::byte, kibibytes(32).count> room;  // NOLINT(*-member-init): the map fills it.
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  Variables variables(&memory);
  for (const Variable& variable : wanted.variables) {
    const std::string filled = variable.is_template ? fill_template(variable.value, values) : "";
    const std::string_view value = variable.is_template ? filled : variable.value;
    if (variable.is_unset_if_empty) {
      set_or_drop(variables, variable.name, value);
    } else {
      variables[variable.name] = value;
    }
  }
  add_own(variables, assignment, values, true);
  add_container(variables, assignment, values);
  set_or_drop(variables, "DROVER_STEP_SOCKET", step_socket);
  add_mpi(variables, assignment, values);
  return as_entries(variables);
}

std::vector<std::string> plain_environment(const Assignment& assignment, const Placeholders& values,
                                           bool is_in_job) {
  Variables variables;
  add_own(variables, assignment, values, is_in_job);
  for (const auto& [name, pattern] : kScriptVariables) {
    set_or_drop(variables, name, fill_template(pattern, values));
  }
  std::vector<std::string> entries = as_entries(variables);
  entries.emplace_back(kScriptPath);
  return entries;
}

}  // namespace drover
