#include "client/streams/delivery_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

#include "client/streams/job_output.hpp"
#include "core/base/text.hpp"
#include "os/file_lock.hpp"
#include "os/output_file.hpp"

namespace drover::frontend {
namespace {

/// When the log reaches this size, its older half is dropped. That leaves some thousands of lines.
constexpr uint64_t kLongestLog = kibibytes(512).count;

os::Path log_path(const ArrivingStream& arriving) {
  return arriving.path.parent_path() / (".drover-delivered-" + arriving.job->owner);
}

os::Fd lock_log(const ArrivingStream& arriving) {
  // A stream that replaces its file may do so twice, and a device or a pipe keeps nothing.
  const auto facts = os::facts_of(arriving.path, true);
  if (arriving.size == 0 || arriving.delivery.plan.mode == OutputPlan::Mode::truncate ||
      (facts && facts->kind != os::FileFacts::Kind::file) ||
      !os::make_folders_above(arriving.path, arriving.delivery.umask)) {
    return {};
  }
  os::Fd log =
      os::try_open(log_path(arriving), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK, 0600);
  // The log must be the user's own, or another user could hold its lock for ever.
  return log && os::is_own_file(log) && os::lock_byte(log, 0, os::LockKind::exclusive)
             ? std::move(log)
             : os::Fd();
}

/// As rfind(), which compares at every byte and so takes many times as long.
size_t find_last(std::string_view text, std::string_view key) {
  size_t last = std::string_view::npos;
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    last = at;
  }
  return last;
}

}  // namespace

Installed install_once(const ArrivingStream& arriving, const std::function<Installed()>& install) {
  const os::Fd log = lock_log(arriving);
  if (!log) {
    return install();
  }
  // The time of submission tells apart the jobs of different clusters.
  const std::string key = fmt::format("\n{}:{:x}:{}:{} ", file_name_of(arriving.attempt),
                                      arriving.job->submitted.time_since_epoch().count(),
                                      value_of(arriving.stream), arriving.size);
  const std::string text =
      os::read_at(log, 0, std::min(os::facts_of(log).size, 2 * kLongestLog)).value_or("");
  if (const size_t found = find_last(text, key); found != std::string::npos) {
    WrittenOutput earlier;
    merge_written(cut(std::string_view(text).substr(found + key.size()), '\n').first, earlier);
    if (const std::optional<Fingerprint>& part = earlier.output;
        part && holds(find_output(arriving.path, arriving.attempt, *part), *part)) {
      return part;
    }
  }
  DROVER_TRY(const std::optional<Fingerprint> part, install());
  std::string added = key + to_string(WrittenOutput{part});
  if (text.size() >= kLongestLog) {
    std::error_code error;
    std::filesystem::resize_file(log_path(arriving), 0, error);
    added.insert(0, error ? "" : text.substr(text.size() - (kLongestLog / 2)));
  }
  (void)os::write_all(log.get(), "", added);  // Without the line, a repeat is merely possible.
  return part;
}

}  // namespace drover::frontend
