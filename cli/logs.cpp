#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "cli/commands.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/streams/job_output.hpp"
#include "client/streams/remote_files.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

/// Files are polled, because a network file system sends no notice of changes.
constexpr Duration kPollInterval{100};
constexpr Bytes kLargestAsJson = mebibytes(64);

/// Copies what has been added to a file since the last call, from whichever host has it now.
class OutputFollower {
 public:
  using Sink = std::function<Result<>(std::string_view bytes)>;

  /// `attempt` is the earliest whose output is wanted.
  OutputFollower(Client& client, OutputFile file, uint32_t attempt)
      : client_(&client), file_(std::move(file)), attempt_(attempt) {}

  [[nodiscard]] const OutputFile& file() const { return file_; }
  [[nodiscard]] bool is_from_node() const { return is_from_node_; }

  Result<> print(const JobView& job) {
    return copy(job, [&](std::string_view bytes) {
      FILE* stream = file_.is_error ? stderr : stdout;
      std::fwrite(bytes.data(), 1, bytes.size(), stream);
      std::fflush(stream);
      return Result<>{};
    });
  }

  Result<> copy(const JobView& job, const Sink& sink) {
    uint64_t end = UINT64_MAX;
    // The first read of an ended job takes only the job's own part of the file. A reader that has
    // followed the job has seen its output arrive, and takes all that is left.
    if (const auto print = fingerprint_in(job, stream());
        print && offset_ == 0 && attempt_ >= job.status.attempts) {
      DROVER_CHECK(check_not_replaced(job, stream(), file_.path,
                                      [&](uint64_t offset) { return read(job, offset); }));
      offset_ = print->begin;
      end = print->end;
    }
    for (bool is_last = false; !is_last && offset_ < end;) {
      DROVER_TRY(const Piece piece, read(job, offset_));
      // A new attempt renames the old file and starts another. Checking for that after the read
      // means that no renaming can be missed.
      DROVER_TRY(const bool has_moved, finish_earlier_attempt(job, sink));
      if (has_moved || piece.file_size < offset_) {
        offset_ = 0;
        continue;
      }
      DROVER_CHECK(sink(std::string_view(piece.bytes).substr(0, end - offset_)));
      offset_ += piece.bytes.size();
      is_last = piece.is_last;
    }
    return {};
  }

 private:
  [[nodiscard]] Stream stream() const { return file_.is_error ? Stream::error : Stream::output; }

  /// If a later attempt has renamed the file on this host, this copies the rest of the renamed file
  /// and returns true.
  Result<bool> finish_earlier_attempt(const JobView& job, const Sink& sink) {
    if (is_from_node_ || job.definition.submit_host != local_host_settings().name) {
      return false;
    }
    // The job may have begun another attempt since its status was fetched.
    for (uint32_t number = attempt_; number <= job.status.attempts; ++number) {
      const os::Path path = file_.path + aside_suffix({job.id, number});
      const os::Fd file = os::try_open(path, O_RDONLY | O_NONBLOCK);
      if (!file || (number == job.status.attempts && has_ended(job.status.state))) {
        continue;
      }
      for (Piece piece{.is_last = false}; !piece.is_last; offset_ += piece.bytes.size()) {
        DROVER_TRY(piece, read_piece(file, path, offset_));
        DROVER_CHECK(sink(piece.bytes));
      }
      attempt_ = number + 1;
      return true;
    }
    return false;
  }

  Result<Piece> read(const JobView& job, uint64_t offset) {
    const JobFile item = file_.is_error ? JobFile::error : JobFile::output;
    const auto files_on = [&](const std::string& host) {
      return RemoteFiles(*client_, {job.id, job.status.attempts}, host, Duration(0));
    };
    const auto ask = [&](const std::string& host) {
      return files_on(host).read(item, 0, "", offset);
    };
    const std::string& origin = job.definition.submit_host;
    const std::string& node = job.status.allocation.value().shares.front().node;
    const bool is_running = is_on_node(job.status.state);
    const bool waits_to_share = is_spooled_to_share(job.definition.spec.command, stream());
    std::optional<Result<Piece>> from_node;
    if ((node != origin || waits_to_share) &&
        (is_running || job.status.outcome.undelivered || is_from_node_)) {
      from_node = waits_to_share ? files_on(node).read_spooled(item, offset) : ask(node);
      is_from_node_ = from_node->has_value();
    }
    if (is_from_node_ || (waits_to_share && is_running)) {
      return std::move(from_node.value());
    }
    Result<Piece> piece = read_here_or_at(origin, offset, ask);
    return piece || !from_node ? std::move(piece) : std::move(*from_node);
  }

  template <class Ask>
  [[nodiscard]] Result<Piece> read_here_or_at(const std::string& origin, uint64_t offset,
                                              Ask ask) const {
    const auto here = [&] {
      return os::open(file_.path, O_RDONLY | O_NONBLOCK).and_then([&](const os::Fd& opened) {
        return read_piece(opened, file_.path, offset);
      });
    };
    if (origin == local_host_settings().name || !local_host_settings().is_shared()) {
      return here();
    }
    // The submit host may be unable to act as this user, and yet share its files with this host.
    Result<Piece> there = ask(origin);
    Result<Piece> shared = there ? there : here();
    return shared ? std::move(shared) : std::move(there);
  }

  Client* client_;
  OutputFile file_;
  uint32_t attempt_;
  uint64_t offset_ = 0;
  bool is_from_node_ = false;
};

Result<> follow_job(Client& client, JobView job) {
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; follow one member, as in '{0}[{1}]'",
                to_string(job.id), job.definition.spec.array.value().indexes.ranges.front().first);
  }
  DROVER_TRY(const CallTag end, client.send(Await{{job.id}}));
  std::vector<OutputFollower> tails;
  const uint32_t first_attempt = std::max(job.status.attempts, 1U);
  for (bool is_over = false; !is_over;) {
    DROVER_TRY(const auto response, client.poll(end, os::steady_now() + kPollInterval));
    is_over = response.has_value();
    const uint32_t attempt = job.status.attempts;
    DROVER_TRY(job, find_job(client, job.id));
    const bool is_first = tails.empty();
    if (job.status.attempts != attempt) {  // Each attempt has a new spool file on its node.
      std::erase_if(tails, [](const OutputFollower& tail) { return tail.is_from_node(); });
    }
    for (OutputFile& file : output_files(job, client.server_name())) {
      const auto has_it = [&](const OutputFollower& tail) { return tail.file().path == file.path; };
      if (job.status.attempts > 0 && std::ranges::none_of(tails, has_it)) {
        tails.emplace_back(client, std::move(file), is_first ? first_attempt : job.status.attempts);
      }
    }
    if (is_over) {
      DROVER_CHECK(check_has_output(job, client.server_name()));
    }
    for (OutputFollower& tail : tails) {
      // Errors are ignored until the job is over, since it counts as running just before it makes
      // its files.
      if (const Result<> copied = tail.print(job); !copied && is_over) {
        return copied;
      }
    }
  }
  return {};
}

/// The offset at which the job's output ends. For a job that still runs there is no limit.
uint64_t extent_of(const JobView& job, const OutputFile& file) {
  const auto print = fingerprint_in(job, file.is_error ? Stream::error : Stream::output);
  return print ? print->end : UINT64_MAX;
}

Result<std::string> read_whole(OutputFollower tail, const JobView& job) {
  std::string text;
  DROVER_CHECK(tail.copy(job, [&](std::string_view bytes) -> Result<> {
    if (text.append(bytes).size() > kLargestAsJson.count) {
      return fail(Fault::over_limit, "{} is larger than the limit of {}",
                  printable(tail.file().path), format_size(kLargestAsJson));
    }
    return {};
  }));
  return text;
}

}  // namespace

Result<Exit> logs(const JobId& id, bool follow, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  DROVER_CHECK(check_is_own(job));
  if (follow) {
    return follow_job(client, std::move(job)).map([] { return Exit::success; });
  }
  const std::string& server = client.server_name();
  DROVER_CHECK(check_has_output(job, server));

  json::List list;
  const auto show = [&](const JobView& one, const OutputFile& file) -> Result<> {
    if (format == Format::json) {
      DROVER_TRY(std::string text, read_whole({client, file, one.status.attempts}, one));
      list.add(json::log(
          {to_string(one.id), file.is_error ? "error" : "output", file.path, std::move(text)}));
      return {};
    }
    if (is_whole_array(job) && !file.is_error) {
      print(paint(fmt::format("==> {} <==", to_string(one.id)), Colour::bold) + "\n");
    }
    return OutputFollower(client, file, one.status.attempts).print(one);
  };
  Exit exit = Exit::success;
  // Members may share a file, which is then shown once, as far as the last of them wrote to it.
  std::vector<std::pair<JobView, OutputFile>> waiting;
  const auto show_unless_among = [&](const std::vector<OutputFile>& next) {
    std::erase_if(waiting, [&](const auto& entry) {
      const auto& [one, file] = entry;
      if (std::ranges::count(next, file.path, &OutputFile::path) > 0) {
        return false;
      }
      if (const Result<> shown = show(one, file); !shown) {
        report(shown.error().message);
        exit = Exit::failure;
      }
      return true;
    });
  };
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    if (one.status.attempts == 0) {
      return;
    }
    const std::vector<OutputFile> files = output_files(one, server);
    show_unless_among(files);
    for (const OutputFile& file : files) {
      const auto same = std::ranges::find_if(
          waiting, [&](const auto& entry) { return entry.second.path == file.path; });
      if (same == waiting.end()) {
        waiting.emplace_back(one, file);
      } else if (extent_of(one, file) > extent_of(same->first, file)) {
        same->first = one;
      }
    }
  }));
  show_unless_among({});
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
