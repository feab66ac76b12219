#include "agent/helpers/posix/container_runtimes.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "client/streams/posix/task_environment.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/posix/container_command.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

using Words = std::vector<std::string>;

std::string variable_or_empty(const char* name) { return os::variable(name).value_or(""); }

/// Adds the folders that a job needs wherever it runs, and gives each mount its target.
void add_own_folders(Container& container) {
  std::error_code gone;
  const std::string here = std::filesystem::current_path(gone);
  container.directory = container.directory.empty() ? here : container.directory;
  Words all;
  for (const std::string& folder :
       {container.hides_home ? "" : variable_or_empty("HOME"), here,
        variable_or_empty("DROVER_SCRATCH"), variable_or_empty("DROVER_DIR"),
        os::sibling_program("").parent_path().native()}) {
    if (folder.size() > 1 && ::access(folder.c_str(), X_OK) == 0) {
      all.push_back(folder);
    }
  }
  all.insert(all.end(), container.mounts.begin(), container.mounts.end());
  container.mounts.clear();
  for (std::string& mount : all) {
    mount = mount.find(':') == std::string::npos ? fmt::format("{0}:{0}", mount) : mount;
    // A later mount takes the place of an earlier one with the same target.
    std::erase_if(container.mounts, [&](const std::string& one) {
      return split(one, ':').at(1) == split(mount, ':').at(1);
    });
    container.mounts.push_back(mount);
  }
}

bool is_local_image(const std::string& image) {
  return image.starts_with('/') || image.starts_with('.') || image.ends_with(".sif");
}

bool has_gpus(const char* variable) { return !variable_or_empty(variable).empty(); }

/// The PATH inside a container, or else what goes before the image's own.
struct InnerPath {
  std::string text;
  bool is_whole = false;
};

/// A task that was started from inside a container has that one's PATH. It keeps it, but the
/// runtime is looked up in the PATH that the job had outside.
InnerPath take_inner_path() {
  const std::string present = variable_or_empty("PATH");
  if (const auto outer = os::variable("DROVER_OUTER_PATH")) {
    ::setenv("PATH", outer->c_str(), 1);
    ::unsetenv("APPTAINER_BIND");
    return {present, true};
  }
  ::setenv("DROVER_OUTER_PATH", present.c_str(), 1);
  return {os::sibling_program("").parent_path()};
}

/// Podman passes on only descriptors that follow the standard three without a gap.
bool move_pmi_socket_to_3() {
  const auto socket = parse_integer<int>(variable_or_empty("PMI_FD"));
  return socket && ::dup2(*socket, 3) == 3 && ::setenv("PMI_FD", "3", 1) == 0;
}

Words apptainer_command(const Container& container, const InnerPath& path) {
  const auto is_found = [](const char* name) {
    return os::find_program(name, variable_or_empty("PATH"));
  };
  Words words = {is_found("apptainer") || !is_found("singularity") ? "apptainer" : "singularity",
                 "--quiet", container.uses_entry_point ? "run" : "exec"};
  ::setenv("APPTAINER_NO_EVAL", "1", 0);  // Or it would run what variables and arguments quote.
  const std::string own_variables = variable_or_empty("DROVER_CONTAINER_VARIABLES");
  for (const std::string_view name : words_of(own_variables)) {
    if (const auto value = os::variable(std::string(name).c_str());
        value && !is_one_of(name, "HOME PATH TMPDIR")) {
      ::setenv(fmt::format("APPTAINERENV_{}", name).c_str(), value->c_str(), 1);
    }
  }
  for (const std::string& mount : container.mounts) {
    words.insert(words.end(), {"--bind", mount});
  }
  words.insert(words.end(), {"--pwd", container.directory});
  for (const auto& [is_wanted, flag] : {std::pair(container.hides_home, "--no-home"),
                                        {has_gpus("CUDA_VISIBLE_DEVICES"), "--nv"},
                                        {has_gpus("ROCR_VISIBLE_DEVICES"), "--rocm"}}) {
    if (is_wanted) {
      words.emplace_back(flag);
    }
  }
  path.is_whole ? ::setenv("APPTAINERENV_PATH", path.text.c_str(), 1)
                : ::setenv("APPTAINERENV_PREPEND_PATH", path.text.c_str(), 0);
  const bool is_whole =
      is_local_image(container.image) || container.image.find(":/") != std::string::npos;
  words.push_back(is_whole ? container.image : "docker://" + container.image);
  return words;
}

Words podman_command(const Container& container, const InnerPath& path) {
  // The container shares the host's network, processes and memory segments, as MPI needs. It stays
  // in the job's cgroup: without systemd, Podman makes no cgroup for a user, and one below its own
  // for root.
  Words words = {"podman",
                 "--cgroup-manager=cgroupfs",
                 "run",
                 "--rm",
                 "--interactive",
                 "--quiet",
                 "--log-driver=none",
                 ::geteuid() == 0 ? "--cgroups=split" : "--cgroups=no-conmon",
                 "--network=host",
                 "--ipc=host",
                 "--pid=host",
                 "--uts=host",
                 "--security-opt=label=disable",
                 "--workdir=" + container.directory};
  words.push_back(path.is_whole ? "--env=PATH=" + path.text
                                : "--env-merge=PATH=" + path.text + ":${PATH}");
  for (const std::string& entry : os::own_environment()) {
    if (const std::string_view name = cut(entry, '=').first;
        !is_one_of(name, "PATH LD_LIBRARY_PATH")) {
      words.push_back(
          fmt::format("--env={}", is_one_of(name, "TMPDIR XDG_RUNTIME_DIR") ? entry : name));
    }
  }
  // Podman's store remembers a folder under these, which must outlast the job.
  ::unsetenv("TMPDIR");
  ::unsetenv("XDG_RUNTIME_DIR");
  if (::geteuid() != 0) {
    words.insert(words.end(), {"--userns=keep-id", "--group-add=keep-groups"});
  }
  for (const std::string& mount : container.mounts) {
    words.push_back("--volume=" + mount);
  }
  const bool has_pmi_socket = move_pmi_socket_to_3();
  for (const auto& [is_wanted, flag] :
       {std::pair(::isatty(STDIN_FILENO) != 0, "--tty"),
        {has_pmi_socket, "--preserve-fds=1"},
        {!container.uses_entry_point, "--entrypoint="},
        {has_gpus("CUDA_VISIBLE_DEVICES"), "--device=nvidia.com/gpu=all"},
        {has_gpus("ROCR_VISIBLE_DEVICES"), "--device=/dev/kfd"},
        {has_gpus("ROCR_VISIBLE_DEVICES"), "--device=/dev/dri"}}) {
    if (is_wanted) {
      words.emplace_back(flag);
    }
  }
  std::error_code absent;
  if (is_local_image(container.image) && std::filesystem::is_directory(container.image, absent)) {
    // Changes go to an overlay, so that jobs can share the folder.
    words.insert(words.end(), {"--rootfs", container.image + ":O"});
  } else {
    const char* archive = container.image.ends_with(".sif") ? "sif:" : "docker-archive:";
    words.push_back((is_local_image(container.image) ? archive : "") + container.image);
  }
  return words;
}

/// Each line is some words. One that names {source} or {target} is repeated for each mount.
Words site_command(std::string_view lines, const Container& container) {
  Words words;
  for (const std::string_view line : split(lines, '\n')) {
    const bool is_for_mounts =
        line.find("{source}") != std::string::npos || line.find("{target}") != std::string::npos;
    for (const std::string& mount : is_for_mounts ? container.mounts : Words{":"}) {
      const auto [source, target] = cut(mount, ':');
      const bool is_read_only = mount.ends_with(":ro");
      for (const std::string_view word : words_of(line)) {
        std::string text(word);
        for (const auto& [name, value] :
             {std::pair<std::string_view, std::string_view>("{image}", container.image),
              {"{directory}", container.directory},
              {"{mode}", is_read_only ? "ro" : "rw"},
              {"{source}", source},
              {"{target}", cut(target.value_or(""), ':').first}}) {
          text = replace_all(text, name, value);
        }
        words.push_back(std::move(text));
      }
    }
  }
  return words;
}

}  // namespace

Result<int> enter_container(std::span<const std::string> words) {
  DROVER_TRY(Container container, read_container_command(words));
  const std::string runtime =
      os::variable(std::string(kContainerRuntime).c_str()).value_or("apptainer");
  const bool is_ready_made = runtime.find("{image}") == std::string::npos;
  if (runtime == "off") {
    return fail(Fault::unsupported, "this node runs no containers; ask for one that does");
  }
  if (!is_ready_made && runtime.find("{mode}") == std::string::npos &&
      std::ranges::any_of(container.mounts,
                          [](const std::string& one) { return one.ends_with(":ro"); })) {
    return fail(Fault::unsupported, "this node's container runtime has no read-only mounts");
  }
  add_own_folders(container);
  // Ranks in separate containers cannot reach into each other's processes, but can share files.
  for (const auto& [name, value] : {std::pair("UCX_POSIX_USE_PROC_LINK", "n"),
                                    {"UCX_TLS", "^cma"},
                                    {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
                                    {"OMPI_MCA_smsc", "^cma"}}) {
    ::setenv(name, value, 0);
  }
  ::unsetenv(std::string(kContainerCommand).c_str());
  const auto ready_made = runtime.ends_with("podman") ? podman_command : apptainer_command;
  Words command =
      is_ready_made ? ready_made(container, take_inner_path()) : site_command(runtime, container);
  command.front() = is_ready_made && runtime.starts_with('/') ? runtime : command.front();
  if (!os::find_program(command.front(), variable_or_empty("PATH"))) {
    return fail(Fault::unsupported,
                "the container runtime {} is not found on this node; an administrator can give its "
                "path as container_runtime",
                quote(command.front()));
  }
  command.insert(command.end(), words.begin(), words.end());
  return run_task(command);
}

}  // namespace drover::frontend
