#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/streams/protocol.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::cli {

struct OutputFile {
  std::string path;
  bool is_error = false;
};

/// Where a job or member writes, leaving out /dev/null.
std::vector<OutputFile> output_files(const JobView& job, const std::string& server);

/// Says why, if there is nothing to read.
Result<> check_has_output(const JobView& job, const std::string& server);

/// The part of the file that the job's latest attempt left, if that is over and it is known.
std::optional<Fingerprint> fingerprint_in(const JobView& job, Stream stream);

/// Fails if the file at `path`, which `read` reads, no longer holds that part.
Result<> check_not_replaced(const JobView& job, Stream stream, const std::string& path,
                            const std::function<Result<Piece>(uint64_t offset)>& read);

}  // namespace drover::cli
