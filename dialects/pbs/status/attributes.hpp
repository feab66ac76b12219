#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/client_protocol.hpp"

// A job in Torque's terms.
namespace drover::cli::pbs {

enum class Variant : uint8_t { torque, pro };

/// A job's id with the server's name, as in "12.head", "12[].head" or "12[3].head".
std::string full_id(const JobId& id, bool is_array, const std::string& server);

char state_letter(const JobView& job, Variant variant = Variant::torque);
/// Some of u, o and s, or else n.
std::string hold_types(const JobStatus& status);
std::string job_name(const JobView& job);
/// Nothing until the job has ended.
std::optional<int32_t> exit_status(const JobStatus& status, Variant variant = Variant::torque);
/// "n1/0-3+n2/0-3".
std::optional<std::string> exec_host(const JobStatus& status, Variant variant = Variant::torque);

/// In the largest unit that is exact, as in "4gb".
std::string size_text(Bytes size);

struct Attribute {
  std::string name;  ///< "group.name" for a resource.
  std::variant<std::string, Time, Environment> value;
};

/// What qstat -f shows, in its order. `variables` are the job's, if the caller may see them.
std::vector<Attribute> attributes_of(const JobView& job, const std::string& server, Time now,
                                     Variant variant = Variant::torque,
                                     const Environment* variables = nullptr);

}  // namespace drover::cli::pbs
