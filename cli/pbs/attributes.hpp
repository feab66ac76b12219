#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/client_protocol.hpp"

// A job in Torque's terms.
namespace drover::cli::pbs {

char state_letter(const JobView& job);
std::string job_name(const JobView& job);
/// Nothing until the job has ended.
std::optional<int32_t> exit_status(const JobStatus& status);
/// "n1/0-3+n2/0-3".
std::optional<std::string> exec_host(const JobStatus& status);

/// In the largest unit that is exact, as in "4gb".
std::string size_text(Bytes size);

struct Attribute {
  std::string name;  ///< "group.name" for a resource.
  std::variant<std::string, Time> value;
};

/// What qstat -f shows, in its order.
std::vector<Attribute> attributes_of(const JobView& job, const std::string& server, Time now);

}  // namespace drover::cli::pbs
