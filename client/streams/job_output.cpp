#include "client/streams/job_output.hpp"

#include "client/connection/queries.hpp"
#include "client/streams/file_tree.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {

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
      (status.outcome.reason == Reason::bad_output && !status.outcome.usage)) {
    return fail(Fault::wrong_state, "job {} has no output: it {}", to_string(job.id),
                describe(status.outcome));
  }
  if (output_files(job, server).empty()) {
    return fail(Fault::wrong_state, "job {} sends its output to /dev/null", to_string(job.id));
  }
  return {};
}

std::optional<Fingerprint> fingerprint_in(const JobView& job, Stream stream) {
  const WrittenOutput& written = job.status.outcome.written;
  if (is_on_node(job.status.state)) {
    return std::nullopt;
  }
  return stream == Stream::error && has_error_file(job.definition.spec.command) ? written.error
                                                                                : written.output;
}

Result<> check_not_replaced(const JobView& job, Stream stream, const std::string& path,
                            const std::function<Result<Piece>(uint64_t offset)>& read) {
  const std::optional<Fingerprint> left = fingerprint_in(job, stream);
  if (!left) {
    return {};
  }
  DROVER_TRY(const Piece last, read(left->end));
  DROVER_TRY(
      const Fingerprint found,
      take_fingerprint(left->begin, left->end, [&](uint64_t offset, size_t size) {
        return read(offset).map([&](const Piece& piece) { return piece.bytes.substr(0, size); });
      }));
  // If a job wrote nothing to a file of its own, any content shows that the file was replaced.
  const bool is_filled = left->end == 0 && last.file_size > 0 &&
                         delivery_for(job, stream).plan.mode == OutputPlan::Mode::truncate;
  if (found == *left && last.file_size >= left->end && !is_filled) {
    return {};
  }
  if (job.status.outcome.undelivered) {
    return fail(Fault::wrong_state,
                "{} does not hold the output of job {}, which was not delivered; it is where "
                "'drover fetch' puts it",
                printable(path), to_string(job.id));
  }
  return fail(
      Fault::wrong_state,
      "{} has been replaced since job {} wrote to it; to keep each job's output, put {{id}} "
      "in its name",
      printable(path), to_string(job.id));
}

}  // namespace drover::frontend
