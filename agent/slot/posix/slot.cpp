#include "agent/slot/posix/slot.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "core/base/limits.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {
namespace {

constexpr std::string_view kStepsFile = "steps";
constexpr Bytes kMostStepReports = mebibytes(64);

constexpr size_t kRecordBytes = 32'768;

}  // namespace

Result<> reserve_record(int file) {
  const int error = ::posix_fallocate(file, 0, kRecordBytes);
  return error == 0 ? Result<>{} : os::failure("write", "the node's spool", error);
}

Result<> write_record(int file, const std::optional<SlotRecord>& record) {
  const std::string block = framed(encode(record));
  if (::pwrite(file, block.data(), block.size(), 0) != std::ssize(block)) {
    return os::failure("write", "the node's spool");
  }
  return {};
}

std::optional<SlotRecord> read_record(int file) {
  std::string block(kRecordBytes, '\0');
  if (::pread(file, block.data(), block.size(), 0) <= 0) {
    return std::nullopt;
  }
  FrameReader frames({kRecordBytes});
  frames.feed(block);
  // Only a power cut can leave a record half written. Such a record can be ignored, because the
  // node's new incarnation tells the server that the attempt is lost.
  const auto frame = frames.next().value_or(std::nullopt);
  return decode<std::optional<SlotRecord>>(frame.value_or("")).value_or(std::nullopt);
}

bool keep_step_report(const os::Path& slot, const StepReport& report, bool is_first) {
  const std::string frame = framed(encode(report));
  const os::Fd file =
      os::try_open(slot / kStepsFile, O_WRONLY | O_CREAT | O_APPEND | (is_first ? O_TRUNC : 0));
  if (file && os::facts_of(file).size + frame.size() > kMostStepReports.count) {
    return false;
  }
  // If this fails, the report still reaches an agent that is connected.
  (void)os::write_all(file.get(), kStepsFile, frame);
  return true;
}

std::vector<StepReport> read_step_reports(const os::Path& slot) {
  FrameReader frames(kMostStepReports);
  frames.feed(os::read_file(slot / kStepsFile, kMostStepReports).value_or(""));
  std::vector<StepReport> reports;
  while (const auto frame = frames.next().value_or(std::nullopt)) {
    if (auto report = decode<StepReport>(*frame)) {
      reports.push_back(std::move(*report));
    }
  }
  return reports;
}

Channel::Channel(os::Fd socket) : socket_(std::move(socket)), frames_(limits::kRequest) {}

bool Channel::send_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) {
      return false;
    }
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

bool Channel::has_room() const {
  pollfd writable{socket_.get(), POLLOUT, 0};
  return ::poll(&writable, 1, 0) == 1;
}

bool Channel::read() {
  std::array<char, size_t{1} << 15U> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t got = TEMP_FAILURE_RETRY(::read(socket_.get(), buffer.data(), buffer.size()));
  if (got > 0) {
    frames_.feed({buffer.data(), static_cast<size_t>(got)});
  }
  return got > 0;
}

}  // namespace drover
