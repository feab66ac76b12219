#include "agent/slot/posix/site_script.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/model/job/staging.hpp"

namespace drover {

Result<> check_is_trusted(const os::Path& script) {
  std::error_code error;
  const os::Path target = std::filesystem::canonical(script, error);
  if (error) {
    return os::failure("find", script.native(), error.value());
  }
  if (::access(target.c_str(), X_OK) != 0) {
    return fail(Fault::invalid, "{0} is not executable; run chmod +x {0}", script.string());
  }
  std::array<char, 256> start{};
  std::ignore =
      ::read(os::open(target, O_RDONLY).value_or(os::Fd()).get(), start.data(), start.size() - 1);
  if (const std::string_view line = cut(start.data(), '\n').first;
      without_bom(line).starts_with("#!") && (line.ends_with('\r') || !line.starts_with('#'))) {
    return fail(Fault::invalid, "{} has Windows line ends or a byte-order mark; run dos2unix on it",
                script.string());
  }
  for (os::Path part : {script, target}) {
    for (; part != part.root_path(); part = part.parent_path()) {
      struct stat facts{};
      ::stat(part.c_str(), &facts);
      const bool is_sticky_folder = S_ISDIR(facts.st_mode) && (facts.st_mode & S_ISVTX) != 0;
      if ((facts.st_uid != 0 && facts.st_uid != ::geteuid()) ||
          ((facts.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !is_sticky_folder)) {
        return fail(Fault::forbidden, "other users could change {}; let only root write to {}",
                    script.string(), part.string());
      }
    }
  }
  return {};
}

std::vector<std::string> removal_command(const std::string& folder) {
  return {"/bin/sh", "-c",
          R"(remove() { /bin/rm -rf --one-file-system -- "$0"; }
             remove 2>/dev/null || { /usr/bin/find "$0" -xdev -type d -exec /bin/chmod u+rwx {} \; ; remove; })",
          folder};
}

std::vector<std::string> rescue_command(const std::string& scratch, const os::Path& kept) {
  return {"/bin/sh", "-c", R"(/bin/mkdir -pm 700 -- "${1%/*}" && /bin/mv -T -- "$0" "$1")", scratch,
          kept / kKeptScratch};
}

std::string last_line_of(const os::Fd& file) {
  constexpr off_t kMostBytes = 600;
  const off_t size = std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
  ::lseek(file.get(), -std::min(size, kMostBytes), SEEK_END);
  const std::string tail = os::read_all(file.get(), "output", {kMostBytes}).value_or("");
  return printable(trim(split(trim(tail), '\n').back()));
}

}  // namespace drover
