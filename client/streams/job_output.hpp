#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/streams/protocol.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/files.hpp"

namespace drover::frontend {

struct OutputFile {
  std::string path;
  bool is_error = false;
};

/// The files that a job or a member writes its output to, leaving out /dev/null.
std::vector<OutputFile> output_files(const JobView& job, const std::string& server);

/// Whether the job has asked that its output be dropped, as it has succeeded.
bool is_output_dropped(const JobView& job);

/// Fails, saying why, if the job has no output to read.
Result<> check_has_output(const JobView& job, const std::string& server);

/// The fingerprint of what the job's latest attempt wrote to the file. There is none while the
/// attempt runs, or if its node recorded none.
std::optional<Fingerprint> fingerprint_in(const JobView& job, Stream stream);

/// Whether the file on this host still has that part.
bool holds(const os::Path& path, const Fingerprint& part);
/// The file on this host that holds the attempt's part of its output. That is `path`, unless the
/// part is found in one of the files that Drover sets aside beside it.
os::Path find_output(const os::Path& path, const AttemptId& attempt, const Fingerprint& part);

/// Fails if the file no longer holds what the job wrote, because something has replaced it. `read`
/// reads the file, and `path` names it in the message.
Result<> check_not_replaced(const JobView& job, Stream stream, const std::string& path,
                            const std::function<Result<Piece>(uint64_t offset)>& read);

}  // namespace drover::frontend
