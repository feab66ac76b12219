#include "cli/logs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/outcome_text.hpp"
#include "core/text.hpp"

namespace drover::cli {
namespace {

/// Files are looked at on a timer, because a network file system sends no notice of changes.
constexpr Duration kBetweenLooks{100};
constexpr Bytes kLargestAsJson = mebibytes(64);

/// Copies what has been added to a file since the last call.
class Tail {
 public:
  explicit Tail(OutputFile file) : file_(std::move(file)) {}

  [[nodiscard]] const std::string& path() const { return file_.path; }

  Result<> copy() {
    DROVER_TRY(const os::Fd opened, os::open(file_.path, O_RDONLY | O_NONBLOCK));
    struct stat facts{};
    ::fstat(opened.get(), &facts);
    offset_ = facts.st_size < offset_ ? 0 : offset_;
    FILE* stream = file_.is_error ? stderr : stdout;
    std::array<char, size_t{1} << 16U> buffer{};
    while (offset_ < facts.st_size) {
      const ssize_t got = ::pread(opened.get(), buffer.data(), buffer.size(), offset_);
      if (got <= 0) {
        return got == 0 ? Result<>{} : os::failure("read", file_.path);
      }
      std::fwrite(buffer.data(), 1, static_cast<size_t>(got), stream);
      offset_ += got;
    }
    std::fflush(stream);
    return {};
  }

 private:
  OutputFile file_;
  off_t offset_ = 0;
};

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

Result<> follow_job(Client& client, JobView job) {
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; follow one member, as in '{0}[{1}]'",
                to_string(job.id), job.definition.spec.array.value().indexes.ranges.front().first);
  }
  DROVER_TRY(const CallTag end, client.send(Await{{job.id}}));
  std::vector<Tail> tails;
  uint32_t attempt = 0;
  for (bool is_over = false; !is_over;) {
    DROVER_TRY(const auto response, client.poll(end, os::steady_now() + kBetweenLooks));
    is_over = response.has_value();
    if (attempt == 0 || is_over) {
      DROVER_TRY(job, find_job(client, job.id));
      attempt = job.status.attempts;
      for (OutputFile& file : output_files(job, client.server_name())) {
        if (attempt > 0 && std::ranges::count(tails, file.path, &Tail::path) == 0) {
          tails.emplace_back(std::move(file));
        }
      }
    }
    if (is_over) {
      DROVER_CHECK(check_has_output(job, client.server_name()));
    }
    for (Tail& tail : tails) {
      // A job counts as running just before it makes its files.
      if (const Result<> copied = tail.copy(); !copied && is_over) {
        return copied;
      }
    }
  }
  return {};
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

Result<Exit> logs(const JobId& id, bool follow, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  if (follow) {
    return follow_job(client, std::move(job)).map([] { return Exit::success; });
  }
  const std::string& server = client.server_name();
  DROVER_CHECK(check_has_output(job, server));

  json::List list;
  const auto show = [&](const JobView& one, const OutputFile& file) -> Result<> {
    if (format == Format::json) {
      DROVER_TRY(std::string text, os::read_file(file.path, kLargestAsJson));
      list.add(json::log(
          {to_string(one.id), file.is_error ? "error" : "output", file.path, std::move(text)}));
      return {};
    }
    if (is_whole_array(job) && !file.is_error) {
      print(paint(fmt::format("==> {} <==", to_string(one.id)), Colour::bold) + "\n");
    }
    return Tail(file).copy();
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

}  // namespace drover::cli
