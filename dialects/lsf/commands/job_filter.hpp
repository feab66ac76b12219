#pragma once

#include <optional>
#include <string>

#include "core/protocol/client_protocol.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::lsf {

/// A job's name as LSF shows it. An array's member has its index after it, as in "sweep[2]".
std::string name_of(const JobView& job);

/// The jobs that bjobs or bkill is asked about, by -u, -q, -J, -P, -g and ids. The id 0 stands for
/// every job.
class JobFilter {
 public:
  static Result<JobFilter> from(const ParsedArguments& words);

  /// Tests the conditions that `query` cannot express.
  [[nodiscard]] bool admits(const JobView& job) const;

  ListJobs query;

 private:
  std::optional<std::string> name_;
  std::optional<std::string> project_;
  std::optional<std::string> group_;
};

}  // namespace drover::frontend::lsf
