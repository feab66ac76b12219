#include "dialects/pbs/variables.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr auto kVariables =
    std::to_array<VariablePattern>({{"PBS_O_SERVER", "{server}"},
                                    {"PBS_JOBID", "{id}.{server}"},
                                    {"PBS_QUEUE", "{queue}"},
                                    {"PBS_GPUFILE", "{gpu_file}"},
                                    {"PBS_NODEFILE", "{node_file}"},
                                    {"PBS_NP", "{slots}"},
                                    {"PBS_NUM_NODES", "{nodes}"},
                                    {"PBS_NUM_PPN", "{node_slots}"},
                                    {"PBS_WALLTIME", "{time_limit}"},
                                    {"PBS_NODENUM", "{node_index}"},
                                    {"PBS_VNODENUM", "0"},
                                    {"PBS_TASKNUM", "1"},
                                    {"PBS_VERSION", "Drover-" DROVER_VERSION}});

std::optional<std::string> asked_for(const JobSpec& job, std::string_view resource) {
  return job.label(fmt::format("Resource_List.{}", resource));
}

/// The value that the first chunk of select= gives to a resource.
std::optional<std::string> in_first_chunk(const JobSpec& job, std::string_view resource) {
  const std::string select = lowercase(asked_for(job, "select").value_or(""));
  for (const std::string_view item : split(cut(select, '+').first, ':')) {
    if (const auto [name, value] = cut(item, '='); name == resource && value) {
      return std::string(*value);
    }
  }
  return std::nullopt;
}

/// Sets NCPUS and OMP_NUM_THREADS as PBS Pro does. Unless the job says otherwise, each rank gets
/// its share of the first chunk's cores as threads.
void add_thread_variables(Draft& draft) {
  const JobSpec& job = draft.spec;
  const bool has_select = asked_for(job, "select").has_value();
  const auto threads =
      has_select ? in_first_chunk(job, "ompthreads") : asked_for(job, "ompthreads");
  if (!has_select && !threads && !asked_for(job, "ncpus")) {
    return;
  }
  // Packing merges the chunks, so that the request no longer tells the size of the first.
  const bool is_packed = asked_for(job, "place").value_or("").find("pack") != std::string::npos;
  if (threads || (has_select && is_packed)) {
    set_variable(draft, "NCPUS", threads.value_or(in_first_chunk(job, "ncpus").value_or("1")));
  } else {
    bind_variable(draft, "NCPUS", RequestField::cores_per_node);
  }
  if (std::ranges::count(draft.added.variables, "OMP_NUM_THREADS", &Variable::name) > 0) {
    return;
  }
  if (threads) {
    set_variable(draft, "OMP_NUM_THREADS", *threads);
  } else {
    bind_variable(draft, "OMP_NUM_THREADS",
                  has_select || asked_for(job, "mpiprocs") ? RequestField::cores_per_slot
                                                           : RequestField::cores_per_node);
  }
}

/// The large sites that have these resources also set these variables, and their scripts rely on
/// them. One that runs "rm -r $SCRATCHDIR/*" must not find the variable unset.
void add_site_variables(Draft& draft) {
  const JobSpec& job = draft.spec;
  if (asked_for(job, "ncpus")) {
    set_variable(draft, "PBS_NCPUS", "{slots}");
    bind_variable(draft, "PBS_NGPUS", RequestField::gpus_per_node);
  }
  if (asked_for(job, "jobfs") || asked_for(job, "wd") || asked_for(job, "storage")) {
    set_variable(draft, "PBS_JOBFS", std::string(kScratchFolder));
  }
  if (std::ranges::any_of(
          std::array{"scratch_local", "scratch_ssd", "scratch_shm", "scratch_shared"},
          [&](const char* name) { return in_first_chunk(job, name) || asked_for(job, name); })) {
    set_variable(draft, "SCRATCHDIR", std::string(kScratchFolder));
  }
}

}  // namespace

void add_job_variables(Draft& draft, const VariableSources& sources) {
  const JobSpec& job = draft.spec;
  for (const char* name : {"HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ", "LANG"}) {
    if (const auto value = sources.submitter->variable(name)) {
      draft.added.variables.push_back({fmt::format("PBS_O_{}", name), *value});
    }
  }
  if (std::string& directory = draft.spec.command.directory; directory.empty()) {
    directory = "{home}";
  } else {
    set_variable(draft, "PBS_O_INITDIR", directory);
  }
  add_login_variables(draft);
  add_variables(draft, kVariables);
  set_variable(draft, "PBS_ENVIRONMENT",
               job.command.is_interactive ? "PBS_INTERACTIVE" : "PBS_BATCH");
  set_variable(draft, "PBS_O_HOST", literal_template(sources.submitter->host));
  set_variable(draft, "PBS_O_QUEUE", job.queue.empty() ? "{queue}" : literal_template(job.queue));
  set_variable(draft, "PBS_O_WORKDIR", sources.work_directory);
  set_variable(draft, "PBS_JOBNAME",
               job.array && !sources.is_pro_array ? "{name}-{index}" : "{name}");
  set_variable(draft, "PBS_JOBDIR",
               job.command.directory == kScratchFolder ? "{scratch}" : "{home}");
  if (!job.command.is_interactive) {
    set_variable(draft, "ENVIRONMENT", "BATCH");
  }
  bind_variable(draft, "PBS_ACCOUNT", RequestField::account);
  add_thread_variables(draft);
  add_site_variables(draft);
  if (job.array) {
    set_variable(draft, "PBS_ARRAYID", "{index}");
    set_variable(draft, "PBS_ARRAY_INDEX", "{index}");
    set_variable(draft, "PBS_ARRAY_ID", "{job}[].{server}");
  }
}

}  // namespace drover::frontend::pbs
