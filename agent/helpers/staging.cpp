#include "agent/helpers/staging.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>
#include <vector>

#include "agent/helpers/changed_files.hpp"
#include "agent/slot/transfer_words.hpp"
#include "client/streams/remote_files.hpp"
#include "core/base/text.hpp"
#include "core/model/job/staging.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;

struct Staging {
  std::string submit_host;
  Duration patience{};
  std::vector<Transfer> transfers;  ///< In the job's order, with their paths on this node.
};

PieceSource source_at(const os::Path& path) {
  const bool is_pattern = has_wildcard(path.native());
  return [=](const std::string& relative, uint64_t offset) {
    const os::AsJob rights;
    return is_pattern ? read_matches(path, relative, offset) : read_piece(path, relative, offset);
  };
}

/// Like source_at(), but without the files that optional transfers deliver under other names.
PieceSource source_without_renamed(const os::Path& path, const std::vector<Transfer>& transfers) {
  std::set<os::Path> renamed;
  for (const Transfer& other : transfers) {
    if (other.is_optional) {
      renamed.insert(os::Path(other.on_node).lexically_normal());
    }
  }
  // A long listing is read in parts, whose offsets count only the names that were not left out.
  std::map<std::string, uint64_t> left_out;
  return [=, source = source_at(path)](const std::string& relative, uint64_t offset) mutable {
    if (offset == 0) {
      left_out.erase(relative);
    }
    const auto earlier = left_out.find(relative);
    Result<Piece> piece =
        source(relative, offset + (earlier == left_out.end() ? 0 : earlier->second));
    if (piece && piece->kind == Piece::Kind::folder && !renamed.empty()) {
      piece->offset = offset;
      left_out[relative] += std::erase_if(piece->names, [&](const std::string& name) {
        return renamed.contains((path / relative / name).lexically_normal());
      });
    }
    return piece;
  };
}

bool is_there(const os::Path& path) {
  if (has_wildcard(path.native())) {
    return !source_at(path)("", 0).value_or(Piece{}).names.empty();
  }
  const os::AsJob rights;
  return os::facts_of(path, true).has_value();
}

Result<> copy_here(const os::Path& from, const os::Path& to) {
  return copy_tree(source_at(from), [&](const std::string& relative, const WritePiece& write) {
    return write_piece(to, relative, write);
  });
}

void make_folders_above(const os::Path& path) {
  const os::AsJob rights;
  std::error_code ignored;  // If this fails, the download fails too and gives the reason.
  fs::create_directories(path.parent_path(), ignored);
}

os::Path own_kept_folder(const AttemptId& attempt) {
  return ClusterFolder::open(ClusterFolder::default_path()).value().kept() /
         os::variable("USER").value_or("") / file_name_of(attempt);
}

bool is_in_scratch(const os::Path& path) {
  const auto scratch = os::variable("TMPDIR");
  return scratch && os::Path(path.lexically_normal()).native().starts_with(*scratch + "/");
}

/// Copies a file that could not be delivered into the kept folder, because its owner may have no
/// other way to reach this node. Files in the scratch folder are left for the supervisor to rescue.
void keep_undelivered(const os::Path& path, const os::Path& kept, uint32_t index) {
  if (is_in_scratch(path) || !os::make_private_folder(kept)) {
    return;
  }
  // If the copy fails, the original is still there.
  (void)copy_here(path, kept / fmt::format("{}-{}", index + 1, path.filename().string()));
}

int exit_with(int exit_code, const std::string& cause) {
  std::fputs(printable(cause).c_str(), stderr);
  return exit_code;
}

Result<> make_executable(const os::Path& path) {
  constexpr mode_t kProgramMode = 0755;
  const os::AsJob rights;
  return os::set_mode(path, kProgramMode);
}

Result<int> stage_in(const Staging& staging) {
  DROVER_TRY(const AttemptId attempt, own_attempt());
  DROVER_TRY(Client client, connect_from_job());
  RemoteFiles source(client, attempt, staging.submit_host, staging.patience);
  for (uint32_t index = 0; index < staging.transfers.size(); ++index) {
    const Transfer& transfer = staging.transfers[index];
    make_folders_above(transfer.on_node);
    const Durability durability =
        is_in_scratch(transfer.on_node) ? Durability::unsynced : Durability::synced;
    if (const Result<> copied =
            transfer.takes_changes
                ? list_given_files(transfer.on_node)
                : source.download(JobFile::stage_in, index, transfer.on_node, durability)
                      .and_then([&] {
                        return transfer.is_program ? make_executable(transfer.on_node) : Result<>{};
                      });
        !copied) {
      return exit_with(
          1, fmt::format("staging in from {}: {}", staging.submit_host, copied.error().message));
    }
  }
  return 0;
}

bool has_no_lines(const os::Path& file) {
  return os::facts_of(file, true).value_or(os::FileFacts{}).size == 0;
}

/// Returns whether a transfer has anything to deliver, after it has gathered any changed files.
Result<bool> prepare_output(const Transfer& transfer, const Staging& staging, AttemptEnd end) {
  if (transfer.needs_success && end != AttemptEnd::succeeded) {
    return false;
  }
  if (transfer.takes_changes) {
    std::set<std::string> others;
    for (const Transfer& other : staging.transfers) {
      others.insert(other.on_node);
    }
    DROVER_CHECK(gather_changed_files(transfer.on_node, others));
  }
  return !transfer.is_optional || is_there(transfer.on_node);
}

Result<int> stage_out(const Staging& staging, AttemptEnd end, const StopCheck& should_stop) {
  DROVER_TRY(const AttemptId attempt, own_attempt());
  DROVER_TRY(Client client, connect_from_job());
  RemoteFiles destination(client, attempt, staging.submit_host, staging.patience);
  const os::Path kept = own_kept_folder(attempt);
  Delivered delivered = Delivered::all;
  std::string first_cause;
  const auto note = [&](const Error& error, Delivered shortfall) {
    first_cause = first_cause.empty() ? error.message : first_cause;
    delivered = std::max(delivered, shortfall);
  };
  for (uint32_t index = 0; index < staging.transfers.size(); ++index) {
    const os::Path path = staging.transfers[index].on_node;
    if (const Result<bool> is_wanted = prepare_output(staging.transfers[index], staging, end);
        !is_wanted) {
      note(is_wanted.error(), Delivered::not_files);
    } else if (!*is_wanted) {
      continue;
    } else if (!is_there(path)) {
      note({Fault::system, fmt::format("the job left no {}", quote(path.filename().native()))},
           Delivered::not_missing_files);
    } else if (const Result<> copied =
                   destination.upload(source_without_renamed(path, staging.transfers),
                                      JobFile::stage_out, index, should_stop);
               !copied) {
      note(copied.error(), Delivered::not_files);
      keep_undelivered(path, kept, index);
    }
  }
  WrittenOutput written;
  for (const auto& [item, name] :
       {std::pair(JobFile::output, kKeptOutput), {JobFile::error, kKeptError}}) {
    if (!fs::exists(kept / name)) {
      continue;
    }
    const auto spooled = [&, path = kept / name](const std::string& relative, uint64_t offset) {
      return read_piece(path, relative, offset);
    };
    // If this node is lost, the server goes by what it was told last. So success is claimed only
    // with the last of the lines, when everything before them has arrived.
    const bool is_complete =
        delivered == Delivered::all && (item == JobFile::error || has_no_lines(kept / kKeptError));
    const AttemptEnd told =
        end == AttemptEnd::succeeded && !is_complete ? AttemptEnd::failed_for_good : end;
    if (const auto copied = destination.deliver(spooled, item, told); copied) {
      (item == JobFile::error ? written.error : written.output) = *copied;
      fs::remove(kept / name);
    } else {
      note(copied.error(), Delivered::not_output);
    }
  }
  std::error_code unless_empty;
  fs::remove(kept, unless_empty);
  return exit_with(value_of(delivered),
                   delivered == Delivered::all ? to_string(written) : first_cause);
}

}  // namespace

Result<int> rescue(const os::Path& scratch) {
  DROVER_TRY(const os::Path kept, own_attempt().map(own_kept_folder));
  DROVER_CHECK(os::make_private_folder(kept));
  return copy_here(scratch, kept / kKeptScratch).map([] { return 0; });
}

bool is_staging_verb(std::string_view verb) {
  return verb == "stage-in" || std::ranges::count(kStageOutVerbs, verb) > 0;
}

Result<int> stage(std::span<const std::string> words, const StopCheck& should_stop) {
  if (words.size() < 3) {
    return fail(Fault::invalid, "it is started by Drover's daemons, not by hand");
  }
  DROVER_TRY(const Duration patience, parse_duration(words[2]));
  const Staging staging{words[1], patience, read_transfer_words(words.subspan(3))};
  const auto* verb = std::ranges::find(kStageOutVerbs, words[0]);
  return verb == kStageOutVerbs.end()
             ? stage_in(staging)
             : stage_out(staging, static_cast<AttemptEnd>(verb - kStageOutVerbs.begin()),
                         should_stop);
}

}  // namespace drover::frontend
