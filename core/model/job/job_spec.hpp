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

enum class Condition : uint8_t { started, succeeded, not_succeeded, ended, kCount };

/// A job that exits with this code halts those of its successors that heed it, and theirs in turn.
inline constexpr int32_t kHaltExitCode = 100;

struct Dependency {
  Condition condition = Condition::succeeded;
  JobId parent;
  bool memberwise = false;  ///< Member i waits for the parent's member i alone.
  bool or_ended = false;    ///< A wait for a start is also over if the parent ends without one.
  bool heeds_halt = false;  ///< It can never be met once the parent has halted its successors.
  DROVER_FIELDS(condition, parent, memberwise, or_ended, heeds_halt)
};

struct Variable {
  std::string name;
  std::string value;
  bool is_template = false;
  bool is_unset_if_empty = false;  ///< Where its template comes to nothing.
  DROVER_FIELDS(name, value, is_template, is_unset_if_empty)
};

/// A part of a job's request. Amounts are those of its first chunk.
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

/// Says that a variable quotes the request, and so must change when the job is altered.
struct Binding {
  std::string variable;
  RequestField field = RequestField::account;
  DROVER_FIELDS(variable, field)
};

/// Later variables replace earlier ones of the same name.
struct Environment {
  std::vector<Variable> variables;
  std::vector<Binding> bindings;
  DROVER_FIELDS(variables, bindings)
};

/// A script or an encoded Environment, which many jobs may share.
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

/// A soft limit of the job's processes, as `ulimit` sets one.
struct ProcessLimit {
  std::string name;               ///< As in RLIMIT_STACK, in lower case and without the prefix.
  std::optional<uint64_t> value;  ///< Absent: unlimited.
  DROVER_FIELDS(name, value)
};

/// How to start a job's first process. Paths are templates (core/model/job/placeholders.hpp).
struct Command {
  std::optional<Digest> script;
  /// The script's arguments or, with no script, a program and its arguments.
  std::vector<std::string> arguments;
  Digest environment;
  /// Feeds the script's path and the arguments, as shell text, to this login shell. Empty means
  /// the owner's own.
  std::optional<std::string> login_shell;
  std::string directory;
  std::string output;
  std::optional<std::string> error;  ///< Absent: standard error joins the output.
  std::optional<uint32_t> umask;
  uint32_t nice = 0;
  std::optional<Bytes> max_file_size;
  std::optional<Duration> max_process_cpu;
  /// Starts the line on standard error that says which limit killed the job.
  std::string notice_prefix;
  std::vector<Transfer> stage_in;
  std::vector<Transfer> stage_out;
  /// Runs for a client, on its terminal. With no script or arguments it is the owner's shell.
  bool is_interactive = false;
  bool appends = false;          ///< To output files that exist already.
  bool fills_arguments = false;  ///< They are templates too.
  /// Whatever paths its node has, none of them is the submit host's.
  bool shares_no_files = false;
  bool is_powershell = false;  ///< On Windows, any other script is a batch file.
  std::vector<ProcessLimit> limits;
  std::string group;  ///< One of the owner's, to run with. Empty: the primary one.
  OutputRules output_rules;
  DROVER_FIELDS(script, arguments, environment, login_shell, directory, output, error, umask, nice,
                max_file_size, max_process_cpu, notice_prefix, stage_in, stage_out, is_interactive,
                appends, fills_arguments, shares_no_files, is_powershell, limits, group,
                output_rules)
};

/// A note that a dialect keeps with a job, to show it again. The server never reads one.
struct Label {
  std::string name;
  std::string value;
  bool is_private = false;  ///< Shown to the job's owner alone.
  DROVER_FIELDS(name, value, is_private)
};

/// A job as it is asked for, in no dialect.
struct JobSpec {
  std::string name;
  std::string queue;  ///< Empty: the default queue.
  std::string account;
  ResourceRequest resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  std::optional<Duration> grace;  ///< From TERM to KILL.
  int32_t priority = 0;
  bool hold = false;
  std::optional<Time> start_after;
  std::optional<ArraySpec> array;
  std::vector<Dependency> dependencies;
  uint32_t retries = 0;
  bool rerunnable = true;  ///< May run again after its node has lost it.
  Command command;
  std::vector<Label> labels;
  std::string group;  ///< This and the next are filled in on submission, if they are empty.
  std::string qos;
  std::string reservation;
  std::optional<Time> deadline;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Overrun> overrun;
  std::optional<Duration> longest_time;  ///< With all overruns. Only its queue sets this.
  Mail mail;
  bool numbers_members = false;  ///< Each member of an array gets a job number of its own too.
  DROVER_FIELDS(name, queue, account, resources, time_limit, cpu_limit, grace, priority, hold,
                start_after, array, dependencies, retries, rerunnable, command, labels, group, qos,
                reservation, deadline, warning, checkpoint, overrun, longest_time, mail,
                numbers_members)

  /// How many jobs this stands for: an array's members, or one.
  [[nodiscard]] uint32_t size() const { return array ? array->indexes.size() : 1; }
  [[nodiscard]] bool has_dependencies(bool memberwise) const;
  [[nodiscard]] std::optional<std::string> label(std::string_view called) const;
  /// Empty if the job asks for none of it.
  [[nodiscard]] std::string text_of(RequestField field) const;
  [[nodiscard]] std::optional<Duration> extended_limit() const {
    return overrun == Overrun::extend ? longest_time : std::nullopt;
  }
  [[nodiscard]] Credentials credentials(const std::string& owner) const {
    return {owner, group, account, queue, qos};
  }
};

/// An accepted job, with its queue's defaults filled in. Only an Alteration changes it.
struct JobDefinition {
  JobNumber number{};
  std::string owner;
  Time submitted;
  JobSpec spec;
  std::string submit_host;
  JobNumber batch{};  ///< The first job of its submission.
  uint64_t first_event = 0;
  uint32_t revision = 0;
  /// The members' own numbers run on from this one, in the order of their indexes.
  std::optional<JobNumber> first_member_number;
  DROVER_FIELDS(number, owner, submitted, spec, submit_host, batch, first_event, revision,
                first_member_number)

  /// Leaves only what other users may see.
  void redact();
};

/// The leading fields of a JobDefinition, which are much cheaper to decode than all of it.
struct JobOwnership {
  JobNumber number{};
  std::string owner;
  Time submitted;
  DROVER_FIELDS(number, owner, submitted)
};

/// A member's own number, if it has one. Otherwise it is the number of the job or array.
JobNumber number_of(const JobDefinition& job, const JobId& id);

/// Checks all that can be checked without knowing the cluster.
Result<> validate(const JobSpec& spec);
Result<> validate(const Environment& environment);

/// "job 12 to succeed".
std::string to_string(const Dependency& dependency);

}  // namespace drover
