#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/client_protocol.hpp"

// Describes a job in Torque's terms.
namespace drover::frontend::pbs {

/// Which PBS the output imitates.
enum class Variant : uint8_t { torque, pro };

/// A job's id with the server's name, as in "12.head", "12[].head" or "12[3].head".
std::string full_id(const JobId& id, bool is_array, const std::string& server);

char state_letter(const JobView& job, Variant variant = Variant::torque);
/// The states in which a job can have one of these letters.
StateSet states_for_letters(std::string_view letters);
/// The letters of the job's holds, out of u, o and s, or "n" if it has none.
std::string hold_types(const JobStatus& status);
std::string job_name(const JobView& job);
/// The exit status as PBS reports it, or nothing if the job has not ended.
std::optional<int32_t> exit_status(const JobStatus& status, Variant variant = Variant::torque);
/// The job's nodes and cores, as in "n1/0-3+n2/0-3", or nothing if it has not started.
std::optional<std::string> exec_host(const JobStatus& status, Variant variant = Variant::torque);

/// Formats a size in the largest unit that is exact, as in "4gb".
std::string size_text(Bytes size);

/// Jobs that show the same variables share them, so that comparing two lists costs nothing.
using SharedVariables = std::shared_ptr<const Environment>;

/// The variables that some jobs were given. Templates are left out, since only the node knows their
/// values.
class VariableList {
 public:
  explicit VariableList(Environment stored = {});

  /// The variables to show: those in `origin`, and then the others by name.
  SharedVariables after(std::vector<Variable> origin);

 private:
  std::map<std::string, std::string> given_;
  SharedVariables shown_;  ///< The last result, which the next job can mostly use too.
};

struct Attribute {
  std::string name;  ///< For a resource it has the form "group.name".
  std::variant<std::string, Time, SharedVariables> value;

  bool operator==(const Attribute&) const = default;
};

/// The attributes that qstat -f shows, in its order. Pass the job's `variables` only if the caller
/// may see them.
std::vector<Attribute> attributes_of(const JobView& job, const std::string& server, Time now,
                                     Variant variant = Variant::torque,
                                     VariableList* variables = nullptr);

}  // namespace drover::frontend::pbs
