#include "storage/disk_reserve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "os/files.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kUsualReserve = mebibytes(256);
constexpr Bytes kLargestBallast = mebibytes(32);
constexpr std::string_view kBallastFile = "ballast";
constexpr Bytes kRoomToOpenStore = mebibytes(1);

/// Tests for room by writing an unlinked file. Over NFS, only the sync reveals an exhausted quota.
Result<> try_writing(const fs::path& folder, Bytes size) {
  const fs::path path = folder / "probe";
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT));
  ::unlink(path.c_str());
  DROVER_CHECK(os::write_all(file.get(), path.native(), std::string(size.count, '\0')));
  return os::sync(file) ? Result<>{} : os::failure("sync", path.native());
}

}  // namespace

DiskReserve::DiskReserve(fs::path folder, std::optional<Bytes> reserve)
    : folder_(std::move(folder)) {
  std::error_code ignored;  // check_room() reports the failure later.
  const Bytes tenth{fs::space(folder_, ignored).capacity / 10};
  reserve_ = reserve.value_or(std::min(kUsualReserve, tenth));
}

Result<> DiskReserve::check_room(Bytes bytes) const {
  if (is_over_quota_) {
    return fail(Fault::disk_full,
                "the server's disk is full: the quota for {} is nearly used up; make room there or "
                "raise it, then submit again",
                folder_.string());
  }
  return check_free_space(bytes);
}

Result<> DiskReserve::check_free_space(Bytes bytes) const {
  std::error_code error;
  const Bytes free{fs::space(folder_, error).available};
  if (error) {
    return fail(Fault::system, "cannot measure the disk of {}: {}", folder_.string(),
                error.message());
  }
  if (const Bytes needed{reserve_.count + bytes.count}; free < needed) {
    return fail(Fault::disk_full,
                "the server's disk is full: {} has {} free and new jobs need {}; make room there, "
                "then submit again",
                folder_.string(), format_size(free), format_size(needed));
  }
  return {};
}

bool DiskReserve::is_exhausted() const {
  std::error_code ignored;
  if (Bytes{fs::space(folder_, ignored).available} < kRoomToOpenStore) {
    return true;
  }
  const Result<> written = try_writing(folder_ / "store", kRoomToOpenStore);
  return !written && written.error().fault == Fault::disk_full;
}

void DiskReserve::ensure_ballast() const {
  const fs::path path = folder_ / kBallastFile;
  const Bytes size = std::min(kLargestBallast, reserve_);
  if (std::error_code error; fs::exists(path, error) || !check_free_space(size)) {
    return;
  }
  const os::Fd file = os::try_open(path, O_WRONLY | O_CREAT);
  const int error = file ? ::posix_fallocate(file.get(), 0, static_cast<off_t>(size.count)) : errno;
  is_over_quota_ = error == EDQUOT;
  if (error != 0) {
    drop_ballast();
  }
}

void DiskReserve::drop_ballast() const {
  std::error_code ignored;
  fs::remove(folder_ / kBallastFile, ignored);
}

}  // namespace drover
