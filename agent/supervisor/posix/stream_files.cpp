#include "agent/supervisor/posix/stream_files.hpp"

#include <fcntl.h>
#include <sys/quota.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <utility>

#include "agent/slot/disk_space.hpp"
#include "core/model/job/staging.hpp"
#include "os/file_systems.hpp"

namespace drover {
namespace {

using Descriptors = std::array<int, 2>;

/// A note, with room for the descriptors that travel with it.
struct Packet {
  explicit Packet(StreamFiles::Note first = {}) : note(first) {}
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;
  ~Packet() = default;

  StreamFiles::Note note;
  iovec body{&note, sizeof note};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Descriptors))> control{};
  msghdr header{.msg_iov = &body,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

bool is_still_at(const os::Fd& file, const os::Path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(file.get(), &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// Whether the file's user or group has used up its quota on that file system. The call exists from
/// Linux 5.14 on. A project quota needs no check here, because it is reported as the disk's size.
bool is_over_quota(const os::Fd& file) {
  constexpr long kQuotactlFd = 443;  // NOLINT(google-runtime-int): older headers lack its name.
  constexpr uint64_t kBytesPerBlock = 1024;
  struct stat facts{};
  ::fstat(file.get(), &facts);
  for (const auto& [kind, id] : {std::pair(USRQUOTA, facts.st_uid), {GRPQUOTA, facts.st_gid}}) {
    dqblk quota{};
    if (::syscall(kQuotactlFd, file.get(), QCMD(unsigned{Q_GETQUOTA}, unsigned(kind)), id,
                  &quota) != 0) {
      continue;
    }
    // The soft limit refuses writes too, once its grace period is over.
    const bool is_grace_over =
        quota.dqb_btime != 0 && std::cmp_less_equal(quota.dqb_btime, std::time(nullptr));
    const uint64_t limit =
        (is_grace_over ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit) * kBytesPerBlock;
    if (limit > 0 && is_full({limit - std::min<uint64_t>(limit, quota.dqb_curspace)}, {limit})) {
      return true;
    }
  }
  return false;
}

bool has_no_room(const os::Fd& file) {
  struct statvfs disk{};
  return (::fstatvfs(file.get(), &disk) == 0 &&
          is_full({disk.f_bavail * disk.f_frsize}, {disk.f_blocks * disk.f_frsize})) ||
         is_over_quota(file);
}

}  // namespace

Result<StreamFiles> StreamFiles::create() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    return os::failure("make", "a socket");
  }
  return StreamFiles(os::Fd(ends[0]), os::Fd(ends[1]));
}

void StreamFiles::send(const os::Fd& file, const os::Path& path, const os::Fd& share,
                       Note note) const {
  if (os::facts_of(file).kind != os::FileFacts::Kind::file) {
    return;
  }
  const os::Fd readable = os::try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const Descriptors passed = {readable.get(), share.get()};
  const size_t size = sizeof(int) * (share ? 2 : 1);
  note.is_on_network = os::is_on_network(file);
  Packet packet(note);
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  rights->cmsg_len = CMSG_LEN(size);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), passed.data(), size);
  packet.header.msg_controllen = CMSG_SPACE(size);
  ::sendmsg(sender_.get(), &packet.header, MSG_NOSIGNAL);
}

std::vector<StreamFiles::File>& StreamFiles::files() {
  while (true) {
    Packet packet;
    if (::recvmsg(receiver_.get(), &packet.header, MSG_CMSG_CLOEXEC) <= 0) {
      return files_;
    }
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
      Descriptors passed = {-1, -1};
      std::memcpy(passed.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
      files_.push_back({packet.note, os::Fd(passed[0]), os::Fd(passed[1])});
    }
  }
}

void StreamFiles::sample() {
  for (auto& [note, file, share, has_been_full] : files()) {
    has_been_full = has_been_full || (!note.is_spooled && !note.is_on_network && has_no_room(file));
  }
}

std::optional<std::string> StreamFiles::loss(const os::Path& kept) {
  for (const auto& [note, file, share, has_been_full] : files()) {
    if (note.is_spooled) {
      if (!is_still_at(file, kept / (note.stream == Stream::error ? kKeptError : kKeptOutput))) {
        return fmt::format("its output was moved or removed from {} while it ran", kept.native());
      }
      continue;
    }
    const char* name = note.stream == Stream::error ? "its error file" : "its output file";
    if (has_been_full || has_no_room(file)) {
      return fmt::format(
          "the disk of {} was full, or its quota was used up; make room there, and run it again",
          name);
    }
    // A network file system reports a full disk or quota only when it writes its cache back.
    if (note.is_on_network && !os::sync(file)) {
      return os::failure("write", name).value().message;
    }
  }
  return std::nullopt;
}

WrittenOutput StreamFiles::fingerprints() {
  WrittenOutput written;
  for (const auto& [note, file, share, has_been_full] : files()) {
    if (note.is_whole) {
      fingerprint_of(written, note.stream) = os::fingerprint(file, note.begin);
    }
  }
  return written;
}

}  // namespace drover
