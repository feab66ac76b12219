#include "cli/pilot/host_scheduler.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "os/accounts.hpp"
#include "os/process.hpp"

namespace drover::pilot {

Result<std::string> HostScheduler::run(std::vector<std::string> words,
                                       const std::string& input) const {
  const std::string name = std::exchange(words.front(), commands_ / words.front());
  DROVER_TRY(const os::Fd in, os::memory_file(input));
  DROVER_TRY(const os::Fd out, os::memory_file());
  DROVER_TRY(const os::Fd errors, os::memory_file());
  std::vector<std::string> environment = os::own_environment();
  std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("DROVER_"); });
  DROVER_TRY(
      const pid_t child,
      os::spawn({words, {in.get(), out.get(), errors.get()}, environment, os::own_account().home}));
  if (os::reap_within(child, std::chrono::minutes(2)) != 0) {
    const std::string said = os::read_at(errors, 0, kibibytes(1).count).value_or("");
    return fail(Fault::system, "{} failed: {}", name, replace_all(trim(said), "\n", " "));
  }
  return os::read_at(out, 0, mebibytes(16).count).value_or("");
}

Result<> HostScheduler::submit(const std::string& name, const os::Path& log,
                               const std::vector<std::string>& arguments,
                               const std::string& script) const {
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), is_slurm_ ? "sbatch" : "qsub");
  // These come last, so that they count. A pilot's token works once, so it must not be rerun.
  is_slurm_ ? words.insert(words.end(),
                           {"--job-name", name, "--output", replace_all(log.native(), "%", "%%"),
                            "--nodes=1", "--no-requeue"})
            : words.insert(words.end(), {"-N", name, "-o", log, "-j", "oe", "-r", "n"});
  return run(std::move(words), script).map([](const std::string& /*id*/) {});
}

Result<std::multimap<std::string, std::string>> HostScheduler::find(
    const std::vector<std::string>& names) const {
  const std::string user = os::own_account().name;
  std::multimap<std::string, std::string> ids;
  if (is_slurm_) {
    DROVER_TRY(const std::string lines, run({"squeue", "--noheader", "--all", "--user", user,
                                             "--name", join(names, ","), "--format", "%j %i"}));
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto [name, id] = cut(trim(line), ' '); id) {
        ids.emplace(name, *id);
      }
    }
    return ids;
  }
  for (const std::string& name : names) {
    DROVER_TRY(const std::string lines, run({"qselect", "-u", user, "-N", name, "-s", "EHQRTW"}));
    for (const std::string_view line : split(lines, '\n')) {
      if (!trim(line).empty()) {
        ids.emplace(name, trim(line));
      }
    }
  }
  return ids;
}

Result<> HostScheduler::cancel(const std::vector<std::string>& ids) const {
  std::vector<std::string> words = ids;
  words.insert(words.begin(), is_slurm_ ? "scancel" : "qdel");
  return run(std::move(words)).map([](const std::string& /*nothing*/) {});
}

}  // namespace drover::pilot
