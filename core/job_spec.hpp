#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/resources.hpp"

namespace drover {

enum class Condition : uint8_t { started, succeeded, not_succeeded, ended, kCount };

struct Dependency {
  Condition condition = Condition::succeeded;
  JobId parent;
  bool memberwise = false;  ///< Member i waits for the parent's member i alone.
  DROVER_FIELDS(condition, parent, memberwise)
};

struct Variable {
  std::string name;
  std::string value;
  bool is_template = false;
  DROVER_FIELDS(name, value, is_template)
};

/// Later variables replace earlier ones of the same name.
struct Environment {
  std::vector<Variable> variables;
  DROVER_FIELDS(variables)
};

/// A script or an encoded Environment, which many jobs may share.
struct Attachment {
  Digest digest;
  std::string content;
  DROVER_FIELDS(digest, content)
};

/// How to start a job's first process. Paths are templates (core/placeholders.hpp).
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
  DROVER_FIELDS(script, arguments, environment, login_shell, directory, output, error, umask, nice,
                max_file_size, max_process_cpu, notice_prefix)
};

/// A note that a dialect keeps with a job, to show it again. The server never reads one.
struct Label {
  std::string name;
  std::string value;
  DROVER_FIELDS(name, value)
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
  DROVER_FIELDS(name, queue, account, resources, time_limit, cpu_limit, grace, priority, hold,
                start_after, array, dependencies, retries, rerunnable, command, labels)

  /// How many jobs this stands for: an array's members, or one.
  [[nodiscard]] uint32_t size() const { return array ? array->indexes.size() : 1; }
  [[nodiscard]] bool has_dependencies(bool memberwise) const;
};

/// An accepted job, with its queue's defaults filled in. It never changes.
struct JobDefinition {
  JobNumber number{};
  std::string owner;
  Time submitted;
  JobSpec spec;
  DROVER_FIELDS(number, owner, submitted, spec)
};

/// Checks all that can be checked without knowing the cluster.
Result<> validate(const JobSpec& spec);
Result<> validate(const Environment& environment);

/// "job 12 to succeed".
std::string to_string(const Dependency& dependency);

}  // namespace drover
