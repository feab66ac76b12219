#include "client/streams/output_follower.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

const std::string& first_node_of(const JobView& job) {
  return job.status.allocation.value().shares.front().node;
}

bool was_submitted_here(const JobView& job) {
  return job.definition.submit_host == local_host_settings().name;
}

/// Reads a file of the job's submit host, which may or may not be this host.
template <class Here, class There>
Result<Piece> read_at_origin(const JobView& job, const Here& here, const There& there) {
  if (was_submitted_here(job) || !local_host_settings().is_shared()) {
    return here();
  }
  // The submit host may be unable to act as this user, and yet share its files with this host.
  Result<Piece> remote = there();
  Result<Piece> shared = remote ? remote : here();
  return shared ? std::move(shared) : std::move(remote);
}

Result<Piece> read_local_file(const os::Path& path, uint64_t offset) {
  DROVER_TRY(const os::Fd file, os::open(path, O_RDONLY | O_NONBLOCK));
  return read_piece(file, path, offset);
}

}  // namespace

OutputFollower::OutputFollower(Client& client, OutputFile file, uint32_t attempt, Sink sink)
    : client_(&client), file_(std::move(file)), attempt_(attempt), sink_(std::move(sink)) {}

Result<> OutputFollower::copy(const JobView& job) {
  DROVER_CHECK(finish_earlier_attempts(job));
  DROVER_TRY(const bool was_in_spool, copy_spool(job));
  if (was_in_spool) {
    return {};
  }
  const bool is_held = is_held_back(job);
  if (is_on_node(job.status.state)) {
    // A spool file appears a moment after its job counts as running. Until then the output file has
    // only the lines of other jobs or attempts.
    const bool awaits_spool = is_held ||
                              job.definition.spec.command.output_rules.keeps_only_failed ||
                              (is_spooled_ && first_node_of(job) != job.definition.submit_host);
    return awaits_spool ? Result<>{} : copy_file(job);
  }
  // A reader that has followed the file itself has seen the output arrive, and takes all that is
  // left.
  const bool has_followed_file = !is_spooled_ && (offset_ > 0 || attempt_ != job.status.attempts);
  if (const auto part = fingerprint_in(job, stream()); part && (is_held || !has_followed_file)) {
    return copy_part(job, *part);
  }
  if (is_held && job.status.outcome.reason == Reason::lost) {
    DROVER_TRY(const bool was_set_aside, copy_renamed({job.id, job.status.attempts}));
    if (was_set_aside) {
      return {};
    }
    return fail(Fault::wrong_state,
                "job {} was lost with its node before its lines joined {}; try 'drover fetch'",
                to_string(job.id), printable(file_.path));
  }
  // Without a fingerprint, a place in the spool cannot be found again in a shared file.
  return is_held && (is_spooled_ || !job.status.outcome.usage) ? Result<>{} : copy_file(job);
}

Result<> OutputFollower::copy_from(const JobView& job, uint64_t begin) {
  const auto part = fingerprint_in(job, stream());
  return part ? copy_written(job, *part, begin).map([](uint64_t /*end*/) {}) : copy(job);
}

bool OutputFollower::is_in_spool(const JobView& job) {
  return may_be_on_node(job) &&
         files_on(first_node_of(job), job).read_spooled(item(), 0).has_value();
}

bool OutputFollower::is_held_back(const JobView& job) const {
  return is_spooled_to_share(job.definition.spec.command, stream());
}

/// A node's helper keeps a spool file open, so it can still be read after it has been delivered.
bool OutputFollower::may_be_on_node(const JobView& job) const {
  return (first_node_of(job) != job.definition.submit_host || is_held_back(job) ||
          job.definition.spec.command.output_rules.keeps_only_failed) &&
         (is_on_node(job.status.state) || job.status.outcome.undelivered || is_from_node_);
}

std::string OutputFollower::path_in(const JobView& job) const {
  return resolve_path(job, path_of(job.definition.spec.command, stream()), client_->server_name());
}

RemoteFiles OutputFollower::files_on(const std::string& host, const JobView& job) const {
  return {*client_, {job.id, job.status.attempts}, host, Duration(0)};
}

/// Copies the rest of each attempt that has been followed by another, unless the latest attempt
/// writes to the same file, in which case copy_file() does that.
Result<> OutputFollower::finish_earlier_attempts(const JobView& job) {
  const auto has_file_of_its_own = [&] {
    return is_spooled_ || is_held_back(job) || path_in(job) != file_.path ||
           (is_from_node_ && !was_submitted_here(job)) || is_in_spool(job);
  };
  if (attempt_ >= job.status.attempts || !has_file_of_its_own()) {
    return {};
  }
  DROVER_TRY(const Explanation history, client_->call<Explanation>(Explain{job.id}));
  JobView earlier = job;
  for (; attempt_ < job.status.attempts; ++attempt_) {
    const auto found = std::ranges::find(history.earlier_attempts, attempt_, &JobStatus::attempts);
    // An attempt may have left nothing to read, which is no reason to hide the later ones.
    if (found == history.earlier_attempts.end()) {
      (void)copy_renamed({job.id, attempt_});
    } else {
      earlier.status = *found;
      file_.path = path_in(earlier);
      (void)finish_attempt(earlier);
    }
    offset_ = 0;
    is_from_node_ = false;
  }
  file_.path = path_in(job);
  return {};
}

Result<> OutputFollower::finish_attempt(const JobView& job) {
  DROVER_TRY(const bool was_in_spool, copy_spool(job));
  if (was_in_spool) {
    return {};
  }
  const auto part = fingerprint_in(job, stream());
  return part ? copy_part(job, *part) : copy_renamed({job.id, attempt_}).map([](bool /*was*/) {});
}

/// Returns whether the node had the stream in its spool, and gave all of it.
Result<bool> OutputFollower::copy_spool(const JobView& job) {
  if (!may_be_on_node(job)) {
    return false;
  }
  for (bool is_last = false; !is_last;) {
    // What was read elsewhere before the spool file appeared was not this attempt's output.
    const uint64_t from = is_spooled_ || is_from_node_ ? offset_ : 0;
    const Result<Piece> piece = files_on(first_node_of(job), job).read_spooled(item(), from);
    if (!piece) {
      const bool is_out_of_reach =
          piece.error().fault != Fault::system && is_held_back(job) && is_on_node(job.status.state);
      return is_out_of_reach ? tl::unexpected(piece.error()) : Result<bool>(false);
    }
    is_spooled_ = is_from_node_ = true;
    if (piece->file_size < from) {  // The job has emptied its own output.
      offset_ = 0;
      continue;
    }
    DROVER_CHECK(sink_(piece->bytes));
    offset_ = from + piece->bytes.size();
    is_last = piece->is_last;
  }
  return true;
}

/// Copies what has not been copied yet of the part that an attempt has left in a file.
Result<> OutputFollower::copy_part(const JobView& job, const Fingerprint& part) {
  const uint64_t base = is_spooled_ || is_held_back(job) ? part.begin : 0;
  DROVER_TRY(const uint64_t end, copy_written(job, part, std::max(base + offset_, part.begin)));
  offset_ = end - base;
  return {};
}

/// Copies from an offset in the file to the end of the part, and returns where it stopped.
Result<uint64_t> OutputFollower::copy_written(const JobView& job, const Fingerprint& part,
                                              uint64_t from) {
  const auto read = [&](uint64_t offset) {
    return read_at_origin(
        job,
        [&] {
          return read_local_file(find_output(file_.path, {job.id, job.status.attempts}, part),
                                 offset);
        },
        [&] {
          return files_on(job.definition.submit_host, job).read_written(item(), part, offset);
        });
  };
  DROVER_CHECK(check_not_replaced(job, stream(), file_.path, read));
  for (bool is_last = false; !is_last && from < part.end;) {
    DROVER_TRY(const Piece piece, read(from));
    const std::string_view own = std::string_view(piece.bytes).substr(0, part.end - from);
    DROVER_CHECK(sink_(own));
    from += own.size();
    is_last = piece.is_last;
  }
  return from;
}

/// Copies all that has been added to the output file itself.
Result<> OutputFollower::copy_file(const JobView& job) {
  for (bool is_last = false; !is_last;) {
    DROVER_TRY(const Piece piece, read_file(job));
    is_spooled_ = false;
    // A new attempt renames the old file and starts another. Checking for that after the read means
    // that no renaming can be missed.
    DROVER_TRY(const bool has_moved, finish_renamed_file(job));
    if (has_moved || piece.file_size < offset_) {
      offset_ = 0;
      continue;
    }
    DROVER_CHECK(sink_(piece.bytes));
    offset_ += piece.bytes.size();
    is_last = piece.is_last;
  }
  return {};
}

/// If this host has a file that was set aside for the attempt, this copies the rest of it and
/// returns true.
Result<bool> OutputFollower::copy_renamed(const AttemptId& attempt) {
  const os::Path path = file_.path + aside_suffix(attempt);
  const os::Fd file = os::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file) {
    return false;
  }
  for (Piece piece{.is_last = false}; !piece.is_last; offset_ += piece.bytes.size()) {
    DROVER_TRY(piece, read_piece(file, path, offset_));
    DROVER_CHECK(sink_(piece.bytes));
  }
  return true;
}

Result<bool> OutputFollower::finish_renamed_file(const JobView& job) {
  if (!was_submitted_here(job)) {
    return false;
  }
  // The job may have begun another attempt since its status was fetched.
  const uint32_t last = job.status.attempts - (has_ended(job.status.state) ? 1 : 0);
  for (uint32_t number = attempt_; number <= last; ++number) {
    DROVER_TRY(const bool was_renamed, copy_renamed({job.id, number}));
    if (was_renamed) {
      attempt_ = number + 1;
      return true;
    }
  }
  return false;
}

Result<Piece> OutputFollower::read_file(const JobView& job) {
  const auto ask = [&](const std::string& host) {
    return files_on(host, job).read(item(), 0, "", offset_);
  };
  std::optional<Result<Piece>> from_node;
  if (may_be_on_node(job)) {
    from_node = ask(first_node_of(job));
    is_from_node_ = from_node->has_value();
    if (is_from_node_) {
      return std::move(*from_node);
    }
  }
  Result<Piece> piece = read_at_origin(
      job, [&] { return read_local_file(file_.path, offset_); },
      [&] { return ask(job.definition.submit_host); });
  return piece || !from_node ? std::move(piece) : std::move(*from_node);
}

}  // namespace drover::frontend
