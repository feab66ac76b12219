// Finds damage in a store, and makes a new store from what can be read.

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "runtime/upkeep/commands.hpp"
#include "runtime/upkeep/single_server.hpp"
#include "runtime/upkeep/store_files.hpp"
#include "storage/inspection.hpp"
#include "storage/salvage.hpp"
#include "transport/crypto.hpp"

namespace drover::upkeep {
namespace {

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

std::string jobs_in(const SalvageReport& saved) {
  return counted(saved.held, "live job") + " and " + counted(saved.ended, "ended job");
}

void print_losses(const SalvageReport& saved) {
  if (!saved.given_up.empty()) {
    fmt::print("Failed, because parts of them are lost: {}.\n", ranges_of(saved.given_up));
  }
  if (!saved.missing.empty()) {
    fmt::print("Lost, or already out of the history: {}.\n", ranges_of(saved.missing));
  }
  if (!saved.has_identity) {
    fmt::print("The cluster's id is lost, so each node needs its spool folder removed.\n");
  }
  fmt::print("The newest jobs may be missing too.\n");
}

Result<SalvageReport> rebuild(const WorkFolder& work) {
  DROVER_TRY(const Store damaged, Store::open_damaged(work / "copy"));
  DROVER_TRY(Store store, Store::open(work / "fresh", Store::Access::read_write));
  return salvage(damaged, store, random_id<ClusterId>(), os::now());
}

}  // namespace

Result<bool> check(const std::optional<os::Path>& backup) {
  DROVER_TRY(const WorkFolder work, WorkFolder::create(std::filesystem::temp_directory_path()));
  const os::Path copy = work / "copy";
  if (backup) {
    DROVER_TRY(const os::Path store, store_of_backup(*backup));
    DROVER_CHECK(copy_durably(store, copy));
  } else {
    DROVER_TRY(const ClusterFolder folder, own_server_folder());
    DROVER_CHECK(copy_store(folder, copy));
  }
  const Result<StoreSummary> found = inspect(copy);
  if (found) {
    fmt::print("The store is whole, with {} and {}.\n", counted(found->live_jobs, "live job"),
               counted(found->ended_jobs, "ended job"));
    const Result<> rest = backup ? check_beside_store(*backup) : Result<>{};
    if (!rest) {
      fmt::print("The rest of the backup is not: {}.\n", rest.error().message);
    }
    return rest.has_value();
  }
  if (found.error().fault != Fault::system) {
    return tl::unexpected(found.error());
  }
  const std::string damage = replace_all(found.error().message, kRepairAdvice, "");
  fmt::print("The store is damaged: {}.\n", printable(replace_all(damage, copy.native(), "store")));
  DROVER_TRY(const SalvageReport saved, rebuild(work));
  fmt::print("'drover repair'{} would save {}.\n",
             backup ? ", with DROVER_DIR naming the backup," : "", jobs_in(saved));
  print_losses(saved);
  return false;
}

Result<> repair() {
  DROVER_TRY(const ClusterFolder folder, own_server_folder());
  DROVER_TRY(const ServerLock lock, ServerLock::acquire(folder));
  DROVER_CHECK(check_other_servers_are_down(folder));
  DROVER_TRY(const WorkFolder work, WorkFolder::create(folder.path()));
  DROVER_CHECK(copy_durably(folder.store(), work / "copy"));
  DROVER_TRY(const SalvageReport saved, rebuild(work));
  DROVER_CHECK(become_single_server(folder));
  DROVER_TRY(const auto old, replace_store(folder, work / "fresh", "damaged"));
  fmt::print("Saved {}. The old store is {}.\n", jobs_in(saved), old.value().string());
  print_losses(saved);
  fmt::print(
      "Live jobs are on hold, since some may have run: check them after 'drover up', and release "
      "them.\n");
  return {};
}

}  // namespace drover::upkeep
