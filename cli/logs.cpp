#include "cli/logs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/own_host.hpp"
#include "cli/queries.hpp"
#include "cli/remote/remote_files.hpp"
#include "cli/terminal.hpp"
#include "core/outcome_text.hpp"
#include "core/text.hpp"

namespace drover::cli {
namespace {

/// Files are looked at on a timer, because a network file system sends no notice of changes.
constexpr Duration kBetweenLooks{100};
constexpr Bytes kLargestAsJson = mebibytes(64);

/// Copies what has been added to a file since the last call, from whichever host has it now.
class Tail {
 public:
  using Sink = std::function<Result<>(std::string_view bytes)>;

  Tail(Client& client, OutputFile file) : client_(&client), file_(std::move(file)) {}

  [[nodiscard]] const OutputFile& file() const { return file_; }

  Result<> print(const JobView& job) {
    return copy(job, [&](std::string_view bytes) {
      FILE* stream = file_.is_error ? stderr : stdout;
      std::fwrite(bytes.data(), 1, bytes.size(), stream);
      std::fflush(stream);
      return Result<>{};
    });
  }

  Result<> copy(const JobView& job, const Sink& sink) {
    for (Piece piece{.is_last = false}; !piece.is_last; offset_ += piece.bytes.size()) {
      DROVER_TRY(piece, read(job));
      DROVER_CHECK(sink(piece.bytes));
    }
    return {};
  }

 private:
  Result<Piece> read(const JobView& job) {
    const auto ask = [&](const std::string& host) {
      return RemoteFiles(*client_, {job.id, job.status.attempts}, host, Duration(0))
          .read(file_.is_error ? Item::error : Item::output, 0, "", offset_);
    };
    const std::string& origin = job.definition.submit_host;
    const std::string& node = job.status.allocation.value().shares.front().node;
    std::optional<Result<Piece>> from_node;
    if (node != origin &&
        (is_on_node(job.status.state) || job.status.outcome.undelivered || is_from_node_)) {
      is_from_node_ = from_node.emplace(ask(node)).has_value();
    }
    Result<Piece> piece = is_from_node_ ? std::move(*from_node) : read_here_or_at(origin, ask);
    return piece || !from_node ? std::move(piece) : std::move(*from_node);
  }

  template <class Ask>
  [[nodiscard]] Result<Piece> read_here_or_at(const std::string& origin, Ask ask) const {
    const auto here = [&] {
      return os::open(file_.path, O_RDONLY | O_NONBLOCK).and_then([&](const os::Fd& opened) {
        return read_piece(opened, file_.path, offset_);
      });
    };
    if (origin == own_host().name || !own_host().is_shared()) {
      return here();
    }
    // That host may be unable to act as this user, and yet share its files with this one.
    Result<Piece> there = ask(origin);
    Result<Piece> shared = there ? there : here();
    return shared ? std::move(shared) : std::move(there);
  }

  Client* client_;
  OutputFile file_;
  uint64_t offset_ = 0;
  bool is_from_node_ = false;
};

Result<> follow_job(Client& client, JobView job) {
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; follow one member, as in '{0}[{1}]'",
                to_string(job.id), job.definition.spec.array.value().indexes.ranges.front().first);
  }
  DROVER_TRY(const CallTag end, client.send(Await{{job.id}}));
  std::vector<Tail> tails;
  for (bool is_over = false; !is_over;) {
    DROVER_TRY(const auto response, client.poll(end, os::steady_now() + kBetweenLooks));
    is_over = response.has_value();
    const uint32_t attempt = job.status.attempts;
    DROVER_TRY(job, find_job(client, job.id));
    if (job.status.attempts != attempt && own_host().is_shared()) {
      tails.clear();  // Each attempt spools afresh.
    }
    for (OutputFile& file : output_files(job, client.server_name())) {
      const auto has_it = [&](const Tail& tail) { return tail.file().path == file.path; };
      if (job.status.attempts > 0 && std::ranges::none_of(tails, has_it)) {
        tails.emplace_back(client, std::move(file));
      }
    }
    if (is_over) {
      DROVER_CHECK(check_has_output(job, client.server_name()));
    }
    for (Tail& tail : tails) {
      // A job counts as running just before it makes its files.
      if (const Result<> copied = tail.print(job); !copied && is_over) {
        return copied;
      }
    }
  }
  return {};
}

/// Returns false if the files have been fetched before.
Result<bool> move_kept(RemoteFiles files, const os::Path& to) {
  if (const auto listed = files.read(Item::kept, 0, "", 0); !listed) {
    return listed.error().fault == Fault::system ? Result<bool>(false)
                                                 : tl::unexpected(listed.error());
  }
  std::error_code ignored;  // The download then says why.
  std::filesystem::create_directories(to.parent_path(), ignored);
  DROVER_CHECK(files.download(Item::kept, 0, to));
  DROVER_CHECK(files.discard_kept());
  return true;
}

Result<std::string> read_whole(Tail tail, const JobView& job) {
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

std::vector<OutputFile> output_files(const JobView& job, const std::string& server) {
  const Command& command = job.definition.spec.command;
  std::vector<OutputFile> files = {{resolve_path(job, command.output, server)}};
  if (command.error && command.error != command.output) {
    files.push_back({resolve_path(job, *command.error, server), true});
  }
  std::erase_if(files, [](const OutputFile& file) { return file.path == "/dev/null"; });
  return files;
}

Result<> check_has_output(const JobView& job, const std::string& server) {
  const JobStatus& status = job.status;
  if (!status.started && status.attempts == 0) {
    return fail(
        Fault::wrong_state, "job {} has no output: it {}", to_string(job.id),
        has_ended(status.state) ? describe_end(status) : "has not started; -f waits for it");
  }
  if (status.outcome.reason == Reason::bad_directory ||
      status.outcome.reason == Reason::bad_output) {
    return fail(Fault::wrong_state, "job {} has no output: it {}", to_string(job.id),
                describe(status.outcome));
  }
  if (output_files(job, server).empty()) {
    return fail(Fault::wrong_state, "job {} sends its output to /dev/null", to_string(job.id));
  }
  return {};
}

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
      DROVER_TRY(std::string text, read_whole({client, file}, one));
      list.add(json::log(
          {to_string(one.id), file.is_error ? "error" : "output", file.path, std::move(text)}));
      return {};
    }
    if (is_whole_array(job) && !file.is_error) {
      print(paint(fmt::format("==> {} <==", to_string(one.id)), Colour::bold) + "\n");
    }
    return Tail(client, file).print(one);
  };
  Exit exit = Exit::success;
  std::string last_output;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    const std::vector<OutputFile> files = output_files(one, server);
    // Members may share their files, which are then shown once.
    if (one.status.attempts == 0 ||
        std::exchange(last_output, files.front().path) == files.front().path) {
      return;
    }
    for (const OutputFile& file : files) {
      if (const Result<> shown = show(one, file); !shown) {
        report(shown.error().message);
        exit = Exit::failure;
      }
    }
  }));
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

Result<Exit> fetch(const JobId& id, const std::optional<std::string>& folder, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  DROVER_CHECK(check_is_own(job));
  json::List list;
  size_t found = 0;
  Exit exit = Exit::success;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    for (const auto& [number, node] : one.status.kept) {
      const AttemptId attempt{one.id, number};
      const os::Path to = std::filesystem::absolute(os::Path(folder.value_or("")) /
                                                    ("job-" + file_name_of(attempt)));
      const Result<bool> moved = move_kept(RemoteFiles(client, attempt, node, Duration(0)), to);
      found += moved.value_or(true) ? 1 : 0;
      if (!moved) {
        report(fmt::format("{}; what {} keeps of job {} stays there", moved.error().message, node,
                           to_string(one.id)));
        exit = Exit::failure;
      } else if (*moved) {
        format == Format::json
            ? list.add(json::texts({{"id", to_string(one.id)}, {"node", node}, {"folder", to}}))
            : print(fmt::format("Moved what {} kept of job {} into {}.\n", node, to_string(one.id),
                                printable(to.native())));
      }
    }
  }));
  if (found == 0) {
    return fail(Fault::wrong_state,
                "no node keeps anything of job {0}; 'drover logs {0}' shows its output",
                to_string(id));
  }
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::cli
