#include "storage/disk_reserve.hpp"

#include <fcntl.h>

#include <algorithm>

#include "os/files.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kUsualReserve = mebibytes(256);
constexpr Bytes kLargestBallast = mebibytes(32);
constexpr std::string_view kBallastFile = "ballast";

}  // namespace

DiskReserve::DiskReserve(fs::path folder, std::optional<Bytes> reserve)
    : folder_(std::move(folder)) {
  std::error_code ignored;  // check_room() reports it.
  const Bytes tenth{fs::space(folder_, ignored).capacity / 10};
  reserve_ = reserve.value_or(std::min(kUsualReserve, tenth));
}

Result<> DiskReserve::check_room(Bytes bytes) const {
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
  return Bytes{fs::space(folder_, ignored).available} < mebibytes(1);
}

void DiskReserve::take_ballast() const {
  const fs::path path = folder_ / kBallastFile;
  const Bytes size = std::min(kLargestBallast, reserve_);
  if (std::error_code error; fs::exists(path, error) || !check_room(size)) {
    return;
  }
  const auto file = os::open(path, O_WRONLY | O_CREAT);
  if (file && ::posix_fallocate(file->get(), 0, static_cast<off_t>(size.count)) != 0) {
    drop_ballast();
  }
}

void DiskReserve::drop_ballast() const {
  std::error_code ignored;
  fs::remove(folder_ / kBallastFile, ignored);
}

}  // namespace drover
