#include "agent/slot/posix/cgroup.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "agent/slot/posix/cgroup_versions.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace cgroups {

std::string read(const os::Path& file) { return os::read_file(file, mebibytes(64)).value_or(""); }

Result<> write(const os::Path& file, std::string_view text) {
  return os::open(file, O_WRONLY).and_then([&](const os::Fd& opened) {
    return os::write_all(opened.get(), file.native(), text);
  });
}

std::optional<uint64_t> read_number(const os::Path& file) {
  return parse_integer<uint64_t>(trim(read(file)));
}

uint64_t read_count(const os::Path& file, std::string_view key) {
  const std::string text = read(file);
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [name, value] = cut(line, ' '); name == key && value) {
      return parse_integer<uint64_t>(*value).value_or(0);
    }
  }
  return 0;
}

Result<> make_folder(const os::Path& path, bool may_exist) {
  if (::mkdir(path.c_str(), S_IRWXU) != 0 && (errno != EEXIST || !may_exist)) {
    return os::failure("create the cgroup", path.native());
  }
  return os::set_mode(path, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
}

std::optional<os::Path> find_mount(std::string_view type, const char* option) {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(::setmntent("/proc/self/mounts", "re"),
                                                     ::endmntent);
  while (const mntent* mount = mounts ? ::getmntent(mounts.get()) : nullptr) {
    if (mount->mnt_type == type && (option == nullptr || ::hasmntopt(mount, option) != nullptr)) {
      return mount->mnt_dir;
    }
  }
  return std::nullopt;
}

}  // namespace cgroups

namespace {

bool is_in_v1(const os::Path& path) {
  struct statfs facts{};
  return ::statfs(path.parent_path().c_str(), &facts) == 0 && facts.f_type == CGROUP_SUPER_MAGIC;
}

Result<> set_cpus(const os::Path& folder, const std::vector<uint32_t>& cpus) {
  return cgroups::write(folder / "cpuset.cpus", fmt::to_string(fmt::join(cpus, ",")));
}

}  // namespace

Result<CgroupHome> CgroupHome::prepare(const std::string& setting, const std::string& node) {
  if (setting != "auto") {
    return is_in_v1(setting) ? cgroups::prepare_v1(setting) : cgroups::prepare_v2(setting);
  }
  const std::optional<os::Path> freezer = cgroups::find_mount("cgroup", "freezer");
  return freezer && cgroups::find_mount("cgroup", "memory")
             ? cgroups::prepare_v1(*freezer / ("drover-" + node))
             : prepare_v2(node);
}

Result<CgroupHome> CgroupHome::prepare_v2(const std::string& node) {
  const std::optional<os::Path> top = cgroups::find_mount("cgroup2", nullptr);
  if (!top) {
    return fail(Fault::unsupported,
                "neither cgroup v2 nor the freezer and memory controllers of v1 are mounted");
  }
  return cgroups::prepare_v2(*top / ("drover-" + node));
}

std::unique_ptr<Cgroup> Cgroup::at(const os::Path& path) {
  return is_in_v1(path) ? cgroups::v1_at(path) : cgroups::v2_at(path);
}

Result<Cgroup::Owned> Cgroup::create(const os::Path& path, Bytes memory,
                                     const std::vector<uint32_t>& cpus) {
  DROVER_CHECK(cgroups::make_folder(path, false));
  Owned cgroup(at(path).release());
  DROVER_CHECK(cgroup->set_up(memory));
  DROVER_CHECK(cpus.empty() ? Result<>{} : set_cpus(cgroup->folder_of("cpuset"), cpus));
  return cgroup;
}

void Cgroup::Remover::operator()(Cgroup* cgroup) const { std::unique_ptr<Cgroup>(cgroup)->clear(); }

void Cgroup::clear() const {
  constexpr int kRounds = 200;
  constexpr Duration kPause{10};
  int round = 0;
  for (const os::Path& folder : folders()) {
    for (; ::rmdir(folder.c_str()) != 0 && errno == EBUSY && round < kRounds; ++round) {
      kill();
      std::this_thread::sleep_for(kPause);
    }
  }
}

void Cgroup::bind(const std::vector<uint32_t>& cpus) const {
  (void)set_cpus(folder_of("cpuset"), cpus);
}

void Cgroup::limit_processes(uint32_t most) {
  has_process_limit_ =
      cgroups::write(folder_of("pids") / "pids.max", std::to_string(most)).has_value();
}

std::optional<bool> Cgroup::has_hit_process_limit() const {
  return has_process_limit_
             ? std::optional(cgroups::read_count(folder_of("pids") / "pids.events", "max") > 0)
             : std::nullopt;
}

Result<> Cgroup::admit(pid_t process) const {
  for (const os::Path& folder : folders()) {
    DROVER_CHECK(cgroups::write(folder / "cgroup.procs", std::to_string(process)));
  }
  return {};
}

std::vector<pid_t> Cgroup::processes() const {
  const std::string text = cgroups::read(folders().front() / "cgroup.procs");
  std::vector<pid_t> all;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto process = parse_integer<pid_t>(line)) {
      all.push_back(*process);
    }
  }
  return all;
}

}  // namespace drover
