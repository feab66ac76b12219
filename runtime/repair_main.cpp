// `drover repair` makes a new store from what can be read of a damaged one.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "core/text.hpp"
#include "os/host.hpp"
#include "storage/salvage.hpp"
#include "transport/cluster_folder.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHelp = R"(Usage: drover repair
Makes a new store from all that can be read of a damaged one, and keeps the old one beside it.
Run it as the server's account, with the server down. Live jobs come back on hold.
)";

std::string ranges_of(const std::vector<JobNumber>& jobs) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < jobs.size(); first = ++last) {
    while (last + 1 < jobs.size() && value_of(jobs[last + 1]) == value_of(jobs[last]) + 1) {
      ++last;
    }
    ranges.push_back(first == last
                         ? to_string(JobId{jobs[first]})
                         : fmt::format("{}-{}", value_of(jobs[first]), value_of(jobs[last])));
  }
  return join(ranges, ", ");
}

void tell(const Salvaged& saved, const os::Path& old) {
  fmt::print("Saved {} and {}. The old store is {}.\n", counted(saved.held, "live job"),
             counted(saved.ended, "ended job"), old.string());
  if (!saved.given_up.empty()) {
    fmt::print("Failed, because parts of them are lost: {}.\n", ranges_of(saved.given_up));
  }
  if (!saved.missing.empty()) {
    fmt::print("Lost, or already out of the history: {}.\n", ranges_of(saved.missing));
  }
  if (!saved.has_identity) {
    fmt::print("The cluster's id is lost, so each node needs its spool folder removed.\n");
  }
  fmt::print(
      "The newest jobs may be missing too. Live jobs are on hold, since some may have run: check "
      "them after "
      "'drover up', and release them.\n");
}

Result<Salvaged> rebuild(const os::Path& copy, const os::Path& fresh) {
  DROVER_TRY(const Store damaged, Store::open_damaged(copy));
  DROVER_TRY(Store store, Store::open(fresh, Store::Access::read_write));
  return salvage(damaged, store, random_id<ClusterId>(), os::now());
}

Result<> repair() {
  ::umask(S_IRWXG | S_IRWXO);
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  if (struct stat facts{};
      ::stat(folder.store().c_str(), &facts) != 0 || facts.st_uid != ::geteuid()) {
    return fail(Fault::forbidden,
                "there is no store of yours in {}; run this on the server, as its account",
                folder.path().string());
  }
  const Result<os::PidFile> lock = os::PidFile::acquire(folder.pid_file(Daemon::server));
  if (!lock) {
    return fail(Fault::busy, "the server is running; stop it with 'drover down' first");
  }
  const os::Path workshop = folder.path() / "repair";
  const os::Path old =
      folder.path() / fmt::format("store.damaged-{}", os::now().time_since_epoch().count());
  fs::remove_all(workshop);
  fs::create_directory(workshop);
  fs::copy(folder.store(), workshop / "copy", fs::copy_options::recursive);
  DROVER_TRY(const Salvaged saved, rebuild(workshop / "copy", workshop / "fresh"));
  // In one step, since a server that found no store would start an empty one.
  if (::renameat2(AT_FDCWD, (workshop / "fresh").c_str(), AT_FDCWD, folder.store().c_str(),
                  RENAME_EXCHANGE) != 0) {
    return os::failure("replace", folder.store().native());
  }
  fs::rename(workshop / "fresh", old);
  fs::remove_all(workshop);
  fs::remove(folder.pid_file(Daemon::server));
  DROVER_CHECK(os::sync_folder(folder.path()));
  tell(saved, old);
  return {};
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc > 1) {
    const bool wants_help = std::string_view(argv[1]) == "--help";
    fmt::print(wants_help ? stdout : stderr, "{}", drover::kHelp);
    return wants_help ? 0 : 2;
  }
  const drover::Result<> repaired = drover::repair();
  if (!repaired) {
    fmt::print(stderr, "drover: {}\n", repaired.error().message);
  }
  return repaired ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover: %s\n", error.what());
  return 1;
}
