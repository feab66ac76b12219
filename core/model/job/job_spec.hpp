#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/job/array.hpp"
#include "core/model/job/mail.hpp"
#include "core/model/job/output.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// What a dependent job waits for its parent to do.
enum class Condition : uint8_t { started, succeeded, not_succeeded, ended, kCount };

/// When a job exits with this code, the jobs that depend on it with `heeds_halt` are skipped, and
/// so are the jobs that depend on those in the same way.
inline constexpr int32_t kHaltExitCode = 100;

struct Dependency {
  Condition condition = Condition::succeeded;
  JobId parent;
  bool memberwise = false;  ///< Member i waits only for the parent's member i.
  /// A wait for the parent's start is also over if the parent ends without ever starting.
  bool or_ended = false;
  /// The dependency can never be met once the parent has halted its successors. See kHaltExitCode.
  bool heeds_halt = false;
  DROVER_FIELDS(condition, parent, memberwise, or_ended, heeds_halt)
};

struct Variable {
  std::string name;
  std::string value;
  bool is_template = false;
  /// The variable is left unset if its template expands to nothing.
  bool is_unset_if_empty = false;
  DROVER_FIELDS(name, value, is_template, is_unset_if_empty)
};

/// A part of a job's request that a variable can quote. The amounts are those of the first chunk.
enum class RequestField : uint8_t {
  account,
  qos,
  cores_per_node,
  cores_per_slot,
  slots_per_node,
  megabytes_per_node,
  megabytes_per_core,
  gpus_per_node,
  gpus_per_slot,
  kCount
};

/// Says that a variable quotes a part of the request, and so must be updated if the job is altered.
struct Binding {
  std::string variable;
  RequestField field = RequestField::account;
  DROVER_FIELDS(variable, field)
};

/// A job's environment variables. A later variable replaces an earlier one of the same name.
struct Environment {
  std::vector<Variable> variables;
  std::vector<Binding> bindings;
  DROVER_FIELDS(variables, bindings)
};

/// A script or an encoded Environment. Jobs refer to it by its digest, so that many can share one.
struct Attachment {
  Digest digest;
  std::string content;
  DROVER_FIELDS(digest, content)
};

/// A file or folder that is copied before or after a job. Both paths are templates.
struct Transfer {
  std::string on_node;  ///< Relative to the job's directory, unless it is absolute.
  std::string on_submit_host;
  DROVER_FIELDS(on_node, on_submit_host)
};

/// A soft resource limit on the job's processes, such as `ulimit` sets.
struct ProcessLimit {
  std::string name;               ///< The limit's name, such as "stack" for RLIMIT_STACK.
  std::optional<uint64_t> value;  ///< If this is absent, there is no limit.
  DROVER_FIELDS(name, value)
};

/// How to start a job's first process. The paths are templates, which placeholders.hpp describes.
struct Command {
  std::optional<Digest> script;
  /// The script's arguments or, with no script, a program and its arguments.
  std::vector<std::string> arguments;
  Digest environment;
  /// If this is set, the script's path and arguments are fed as shell text to this login shell. An
  /// empty name means the owner's own shell.
  std::optional<std::string> login_shell;
  std::string directory;
  std::string output;
  std::optional<std::string> error;  ///< If this is absent, standard error joins the output.
  std::optional<uint32_t> umask;
  uint32_t nice = 0;
  std::optional<Bytes> max_file_size;
  std::optional<Duration> max_process_cpu;
  /// The start of the line on standard error that says which limit killed the job.
  std::string notice_prefix;
  std::vector<Transfer> stage_in;
  std::vector<Transfer> stage_out;
  /// The job runs on a client's terminal. With no script or arguments, it runs the owner's shell.
  bool is_interactive = false;
  bool appends = false;          ///< Output is appended to files that already exist.
  bool fills_arguments = false;  ///< The arguments are templates too.
  /// The node and the submit host share no files, even where they have the same paths.
  bool shares_no_files = false;
  /// On Windows, a script that is not PowerShell is run as a batch file.
  bool is_powershell = false;
  std::vector<ProcessLimit> limits;
  /// Which of the owner's groups the job runs with. Empty means the primary group.
  std::string group;
  OutputRules output_rules;
  DROVER_FIELDS(script, arguments, environment, login_shell, directory, output, error, umask, nice,
                max_file_size, max_process_cpu, notice_prefix, stage_in, stage_out, is_interactive,
                appends, fills_arguments, shares_no_files, is_powershell, limits, group,
                output_rules)
};

/// A note that a dialect keeps with a job in order to show it again later. The server never
/// interprets one.
struct Label {
  std::string name;
  std::string value;
  bool is_private = false;  ///< Only the job's owner may see it.
  DROVER_FIELDS(name, value, is_private)
};

/// A job as it was asked for. Every dialect translates its options into this.
struct JobSpec {
  std::string name;
  std::string queue;  ///< Empty means the default queue.
  std::string account;
  ResourceRequest resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<Duration> grace;  ///< The time between SIGTERM and SIGKILL.
  int32_t priority = 0;
  bool hold = false;
  std::optional<Time> start_after;
  std::optional<ArraySpec> array;
  std::vector<Dependency> dependencies;
  uint32_t retries = 0;
  bool rerunnable = true;  ///< Whether it may run again after its node has lost it.
  Command command;
  std::vector<Label> labels;
  std::string group;  ///< The server fills in `group` and `qos` on submission if they are empty.
  std::string qos;
  std::string reservation;
  std::optional<Time> deadline;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Overrun> overrun;
  /// The longest that it may run, with all extensions of its time limit. Only its queue sets this.
  std::optional<Duration> longest_time;
  Mail mail;
  bool numbers_members = false;  ///< Each member of an array also gets a job number of its own.
  DROVER_FIELDS(name, queue, account, resources, time_limit, cpu_limit, grace, priority, hold,
                start_after, array, dependencies, retries, rerunnable, command, labels, group, qos,
                reservation, deadline, warning, checkpoint, overrun, longest_time, mail,
                numbers_members)

  /// The number of members if this is an array, and otherwise 1.
  [[nodiscard]] uint32_t size() const { return array ? array->indexes.size() : 1; }
  [[nodiscard]] bool has_dependencies(bool memberwise) const;
  [[nodiscard]] std::optional<std::string> label(std::string_view called) const;
  /// Returns the value for a bound variable, which is empty if the job does not ask for this.
  [[nodiscard]] std::string text_of(RequestField field) const;
  [[nodiscard]] std::optional<Duration> extended_limit() const {
    return overrun == Overrun::extend ? longest_time : std::nullopt;
  }
  [[nodiscard]] Credentials credentials(const std::string& owner) const {
    return {owner, group, account, queue, qos};
  }
};

/// A job that has been accepted, with its queue's defaults filled in. Only an Alteration changes
/// it.
struct JobDefinition {
  JobNumber number{};
  std::string owner;
  Time submitted;
  JobSpec spec;
  std::string submit_host;
  JobNumber batch{};  ///< The first job of the same submission.
  uint64_t first_event = 0;
  uint32_t revision = 0;
  /// If the members have their own job numbers, those count up from this one in the order of the
  /// members' indexes.
  std::optional<JobNumber> first_member_number;
  DROVER_FIELDS(number, owner, submitted, spec, submit_host, batch, first_event, revision,
                first_member_number)

  /// Removes everything that other users may not see.
  void redact();
};

/// The leading fields of a JobDefinition, which are much cheaper to decode than all of it.
struct JobOwnership {
  JobNumber number{};
  std::string owner;
  Time submitted;
  DROVER_FIELDS(number, owner, submitted)
};

/// Returns a member's own job number if it has one, and otherwise that of the job or array.
JobNumber number_of(const JobDefinition& job, const JobId& id);

/// Checks everything that can be checked without knowing the cluster.
Result<> validate(const JobSpec& spec);
Result<> validate(const Environment& environment);

/// Returns text such as "job 12 to succeed".
std::string to_string(const Dependency& dependency);

}  // namespace drover
