#pragma once

#include <string>
#include <vector>

#include "core/client_protocol.hpp"

namespace drover::cli {

struct OutputFile {
  std::string path;
  bool is_error = false;
};

/// Where a job or member writes, leaving out /dev/null.
std::vector<OutputFile> output_files(const JobView& job, const std::string& server);

/// Says why, if there is nothing to read.
Result<> check_has_output(const JobView& job, const std::string& server);

}  // namespace drover::cli
