#include "os/output_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "os/file_lock.hpp"
#include "os/file_systems.hpp"

namespace drover::os {
namespace {

using Kind = FileFacts::Kind;
using Mode = OutputPlan::Mode;

// A shared file has a hidden list of submissions beside it, and writers lock these bytes of that
// list. One writer at a time holds kDeciding while it opens the file. Every writer holds a shared
// lock on kWriting until its job ends.
constexpr uint32_t kDeciding = 0;
constexpr uint32_t kWriting = 1;

/// A job that spools its lines holds a shared lock on this byte instead. Each submission has its
/// own, so that a job is not taken for a writer of the submission before it.
uint32_t spooling_byte(uint64_t submission) {
  return kWriting + 1 + static_cast<uint32_t>(submission % (1U << 30U));
}

/// Only the end of the list is read, which holds the latest few hundred submissions.
constexpr uint64_t kListBytesRead = kibibytes(16).count;

/// The list has a word `SUBMISSION:JOB` for each submission that has written to the file, and a
/// word `SUBMISSION` for each that has begun to spool lines for it.
std::string read_list(const Fd& list) {
  const uint64_t size = facts_of(list).size;
  return read_at(list, size - std::min(size, kListBytesRead), kListBytesRead).value_or("");
}

uint64_t submission_in(std::string_view word) {
  return parse_integer<uint64_t>(cut(word, ':').first, 16).value_or(0);
}

/// A job that shares no file has no submission id, and counts as later than all that have begun.
uint64_t id_after(const std::vector<std::string_view>& words) {
  uint64_t highest = 0;
  for (const std::string_view word : words) {
    highest = std::max(highest, submission_in(word));
  }
  return highest + 1;
}

class OutputOpener {
 public:
  OutputOpener(mode_t umask, int flags) : umask_(umask), flags_(flags) {}

  [[nodiscard]] OpenOutput append(const Path& path, int flags = 0) const {
    return {create(path, O_WRONLY | O_APPEND | O_NOCTTY | flags_ | flags, 0666U & ~umask_), path};
  }

  /// Renames the file with this suffix, and opens a new one. If the file cannot be renamed, it is
  /// appended to, so that nothing is lost.
  [[nodiscard]] OpenOutput set_aside(const Path& path, const std::string& suffix) const {
    const auto earlier = facts_of(path, true);
    if (!earlier || earlier->kind != Kind::file || earlier->size == 0) {
      return append(path);
    }
    const Path file = without_link(path);
    Path aside = file.native() + suffix;
    for (int copy = 2; facts_of(aside, false); ++copy) {
      aside = fmt::format("{}{}~{}", file.native(), suffix, copy);
    }
    if (!os::rename(file, aside)) {
      return append(path);
    }
    // The new file has the old one's mode from the start, so a private file is never open to
    // others.
    const Fd fresh = try_open(file, O_WRONLY | O_CREAT | O_EXCL, earlier->mode);
    if (fresh) {
      set_mode(fresh, earlier->mode);
    }
    return append(path);
  }

  /// Opens an empty file for a job that does not share it. If another job is still writing to the
  /// file, that job's file is renamed first.
  [[nodiscard]] OpenOutput replace(const Path& path, const OutputPlan& plan) const {
    if (needs_list(path.parent_path(), plan)) {
      return share(path, plan);
    }
    OpenOutput opened = append(path, path.native() == kNoOutput ? 0 : O_EXCL);
    if (opened.file || errno != EEXIST) {
      return opened;
    }
    const Path file = without_link(path);
    if (facts_of(file, true).value_or(FileFacts{}).kind != Kind::file || plan.owner.empty()) {
      return append(path, O_TRUNC);
    }
    // If the file has a list, members of an earlier submission may be yet to start. They must learn
    // from that list that the file has been taken over.
    return facts_of(list_beside(file, plan), false) ? share(path, plan) : empty(file, plan);
  }

  /// Opens a file that several jobs write to. A hidden file beside it lists the submissions that
  /// have begun to write. If that list cannot be made or locked, a shared file is appended to, so
  /// that nothing is lost.
  [[nodiscard]] OpenOutput share(const Path& path, const OutputPlan& plan) const {
    if (const auto facts = facts_of(path, true); facts && facts->kind != Kind::file) {
      return append(path);
    }
    const Path file = without_link(path);
    Fd list = lock_list(file, plan);
    if (!list) {
      return plan.mode == Mode::truncate ? empty(file, plan) : append(path);
    }
    OpenOutput opened = join_or_take_over(file, plan, list);
    if (opened.file) {
      unlock_byte(list, kDeciding);
      opened.share = std::move(list);
    }
    return opened;
  }

  [[nodiscard]] Fd announce(const Path& path, const OutputPlan& plan) const {
    if (const auto facts = facts_of(path, true); facts && facts->kind != Kind::file) {
      return {};
    }
    Fd list = lock_list(without_link(path), plan);
    if (!list) {
      return {};
    }
    const std::string text = read_list(list);
    const std::string own = fmt::format("{:x}", plan.submission);
    if (std::ranges::count(words_of(text), own) == 0 && !write_all(list.get(), "", own + "\n")) {
      return {};
    }
    lock_byte(list, spooling_byte(plan.submission), LockKind::shared);
    unlock_byte(list, kDeciding);
    return list;
  }

 private:
  [[nodiscard]] Fd lock_list(const Path& file, const OutputPlan& plan) const {
    Fd list = create(list_beside(file, plan), O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK, 0600);
    // The list must be the user's own, or another user could hold its lock for ever or have the
    // file emptied twice.
    return list && is_own_file(list) && lock_byte(list, kDeciding, LockKind::exclusive)
               ? std::move(list)
               : Fd();
  }

  [[nodiscard]] Fd create(const Path& path, int flags, mode_t mode) const {
    Fd file = try_open(path, flags | O_CREAT, mode);
    return file || errno != ENOENT || !make_folders_above(path, umask_)
               ? std::move(file)
               : try_open(path, flags | O_CREAT, mode);
  }

  static Path list_beside(const Path& file, const OutputPlan& plan) {
    return file.parent_path() / fmt::format(".{}.drover-{}", file.filename().native(), plan.owner);
  }

  [[nodiscard]] OpenOutput empty(const Path& file, const OutputPlan& plan) const {
    return is_being_written(file)
               ? move_away(file, fmt::format(".before-job-{}", value_of(plan.first_of_submission)))
               : append(file, O_TRUNC);
  }

  /// Follows a link even if its target is yet to be made.
  static Path without_link(const Path& path) {
    constexpr int kMostLinks = 40;
    Path file = path;
    for (int links = 0;
         links < kMostLinks && facts_of(file, false).value_or(FileFacts{}).kind == Kind::link;
         ++links) {
      std::error_code error;
      const Path target = std::filesystem::read_symlink(file, error);
      if (error) {
        break;
      }
      file = file.parent_path() / target;
    }
    return file;
  }

  [[nodiscard]] OpenOutput join_or_take_over(const Path& file, const OutputPlan& plan,
                                             const Fd& list) const {
    const std::string text = read_list(list);
    std::vector<std::string_view> entries = words_of(text);
    const uint64_t submission = plan.mode == Mode::truncate ? id_after(entries) : plan.submission;
    std::erase_if(entries, [](std::string_view word) { return !cut(word, ':').second; });
    const uint64_t latest = entries.empty() ? 0 : submission_in(entries.back());
    const std::string own = fmt::format("{:x}:{}", submission, value_of(plan.first_of_submission));
    // The jobs of a chain are one submission, though each reaches the server on its own.
    const auto is_own = [&](std::string_view entry) {
      return submission == 0 ? entry == own : cut(entry, ':').first == cut(own, ':').first;
    };
    const auto suffix_of = [](std::string_view entry) {
      return fmt::format(".job-{}",
                         parse_integer<uint64_t>(cut(entry, ':').second.value_or("")).value_or(0));
    };
    const auto found = std::ranges::find_if(entries, is_own);
    if (found == entries.end() ? submission != 0 && submission < latest : !is_own(entries.back())) {
      // A later submission has taken the file over.
      return append(file.native() + suffix_of(found == entries.end() ? own : *found));
    }
    const bool is_first = found == entries.end();
    if (is_first && plan.spares_changes_after &&
        was_changed_after(file, *plan.spares_changes_after)) {
      errno = EEXIST;
      return {};
    }
    // Jobs of the earlier submission that still run must not write into the new output.
    const auto take_over = [&] {
      return !entries.empty() &&
                     (is_byte_locked(list, kWriting) || is_byte_locked(list, spooling_byte(latest)))
                 ? move_away(file, suffix_of(entries.back()))
                 : empty(file, plan);
    };
    OpenOutput opened = is_first ? take_over() : append(file);
    if (!opened.file || (is_first && !(write_all(list.get(), "", own + "\n")))) {
      return {};
    }
    lock_byte(list, kWriting, LockKind::shared);
    return opened;
  }

  /// Unlike set_aside(), this renames an empty file too, because a running job is yet to write to
  /// it.
  [[nodiscard]] OpenOutput move_away(const Path& file, const std::string& suffix) const {
    const Path aside = file.native() + suffix;
    if (facts_of(file, true).value_or(FileFacts{}).size == 0 && !facts_of(aside, false)) {
      os::rename(file, aside);
    }
    return set_aside(file, suffix);
  }

  mode_t umask_;
  int flags_;
};

OpenOutput with_begin(OpenOutput opened) {
  if (opened.file) {
    opened.begin = facts_of(opened.file).size;
  }
  return opened;
}

}  // namespace

OpenOutput open_output(const Path& path, const OutputPlan& plan, mode_t umask, int flags) {
  const OutputOpener opener(umask, flags);
  switch (plan.mode) {
    case Mode::append:
      return opener.append(path);
    case Mode::append_new:
      return with_begin(opener.append(path));
    case Mode::truncate:
      return opener.replace(path, plan);
    case Mode::set_aside:
      return opener.set_aside(path, plan.aside_suffix);
    case Mode::share:
      return with_begin(opener.share(path, plan));
  }
  DROVER_UNREACHABLE();
}

bool needs_list(const Path& folder, const OutputPlan& plan) {
  // The kernel cannot see writers on other hosts. So on a network file system, jobs find each other
  // through the locks of a shared file.
  return plan.mode == Mode::share || (plan.mode == Mode::truncate && plan.may_be_in_use &&
                                      !plan.owner.empty() && is_on_network(folder));
}

Fd create_output(const Path& path) {
  return try_open(
      path, O_WRONLY | O_APPEND | O_NOCTTY | O_CREAT | (path.native() == kNoOutput ? 0 : O_EXCL),
      0666U);
}

Fd announce_writer(const Path& path, const OutputPlan& plan) {
  return OutputOpener(0, 0).announce(path, plan);
}

bool was_changed_after(const Path& path, Time time) {
  std::error_code error;
  const auto changed = std::filesystem::last_write_time(path, error);
  return !error && std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(changed)) > time;
}

bool make_folders_above(const Path& path, mode_t umask) {
  const Path folder = path.parent_path();
  if (folder.empty() || folder == path || facts_of(folder, true)) {
    return true;
  }
  // Another job may be making the same folders.
  return make_folders_above(folder, umask) &&
         (make_folder(folder, 0777U & ~umask) || errno == EEXIST);
}

std::optional<Fingerprint> fingerprint(const Fd& file, uint64_t begin) {
  const FileFacts facts = facts_of(file);
  if (facts.kind != Kind::file) {
    return std::nullopt;
  }
  const auto print =
      take_fingerprint(begin, facts.size, [&](uint64_t offset, size_t size) -> Result<std::string> {
        auto bytes = read_at(file, offset, size);
        return bytes ? Result<std::string>(std::move(*bytes)) : failure("read", "the output");
      });
  return print ? std::optional(*print) : std::nullopt;
}

}  // namespace drover::os
