#include "agent/posix/job_environment.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>

#include "agent/posix/site_script.hpp"
#include "os/network.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

using Variables = std::map<std::string_view, std::string>;
using Pattern = std::pair<std::string_view, std::string_view>;

constexpr auto kJobVariables = std::to_array<Pattern>({
    {"DROVER_JOB_ID", "{id}"},
    {"DROVER_JOB_NUMBER", "{job}"},
    {"DROVER_ARRAY_INDEX", "{index}"},
    {"DROVER_JOB_NAME", "{name}"},
    {"DROVER_QUEUE", "{queue}"},
    {"DROVER_ATTEMPT", "{attempt}"},
    {"DROVER_NODE", "{node}"},
    {"DROVER_NODES", "{nodes}"},
    {"DROVER_NODE_INDEX", "{node_index}"},
    {"DROVER_NODE_FILE", "{node_file}"},
    {"DROVER_CORES", "{cores}"},
    {"DROVER_TIME_LIMIT", "{time_limit}"},
    {"DROVER_SCRATCH", "{scratch}"},
    {"TMPDIR", "{scratch}"},
});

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
    {"HYDRA_LAUNCHER", "rsh"},
    {"HYDRA_ENV", "none"},  // The launcher passes them on, and keeps each node's TMPDIR and GPUs.
});

/// One that does not apply must not be inherited from the job that submitted this one.
void set_or_drop(Variables& variables, std::string_view name, std::string value) {
  if (value.empty()) {
    variables.erase(name);
  } else {
    variables[name] = std::move(value);
  }
}

void add_own(Variables& variables, const Assignment& assignment, const Placeholders& values) {
  for (const auto& [name, pattern] : kJobVariables) {
    set_or_drop(variables, name, fill_template(pattern, values));
  }
  variables["DROVER_CHECKPOINTS"] = std::to_string(assignment.order.post.checkpoints);
  variables["DROVER_DIR"] = assignment.site.folder;
  variables[kMarkVariable] = assignment.record.mark;
  if (assignment.site.has_gpus) {
    // Empty hides every GPU from a job that asked for none.
    variables["CUDA_VISIBLE_DEVICES"] =
        fmt::to_string(fmt::join(assignment.record.devices.gpus, ","));
    variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
}

void add_mpi(Variables& variables, const Assignment& assignment, const Placeholders& values) {
  const Post& post = assignment.order.post;
  if (post.position > 0) {
    return;  // Its tasks get the variables of their caller, on the first node.
  }
  static const std::string kLauncher = os::sibling_program("drover-rsh");
  variables["OMPI_MCA_orte_default_hostfile"] = values.node_file + std::string(kOpenMpiSuffix);
  variables["HYDRA_HOST_FILE"] = values.node_file;
  variables["OMPI_MCA_plm_rsh_agent"] = variables["HYDRA_LAUNCHER_EXEC"] = kLauncher;
  for (const auto& [name, value] : kMpiVariables) {
    variables[name] = value;
  }
  // Open MPI would bind from core 0, whichever cores the job has.
  variables.try_emplace("OMPI_MCA_hwloc_base_binding_policy", "none");
  // Hydra would otherwise have the other nodes look this one up by name.
  if (const auto interface =
          post.nodes > 1 ? os::interface_towards(assignment.site.server_address) : std::nullopt) {
    variables.try_emplace("HYDRA_IFACE", *interface);
  }
}

std::vector<std::string> as_entries(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size() + 1);
  for (const auto& [name, value] : variables) {
    entries.push_back(std::string(name).append("=").append(value));
  }
  return entries;
}

}  // namespace

std::vector<std::string> job_environment(const Environment& wanted, const Assignment& assignment,
                                         const Placeholders& values) {
  Variables variables;
  for (const auto& [name, value, is_template] : wanted.variables) {
    variables[name] = is_template ? fill_template(value, values) : value;
  }
  add_own(variables, assignment, values);
  add_mpi(variables, assignment, values);
  return as_entries(variables);
}

std::vector<std::string> plain_environment(const Assignment& assignment,
                                           const Placeholders& values) {
  Variables variables;
  add_own(variables, assignment, values);
  for (const auto& [name, pattern] : kScriptVariables) {
    set_or_drop(variables, name, fill_template(pattern, values));
  }
  std::vector<std::string> entries = as_entries(variables);
  entries.emplace_back(kScriptPath);
  return entries;
}

}  // namespace drover
