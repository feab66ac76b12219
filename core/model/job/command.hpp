#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/job/output.hpp"

namespace drover {

/// A file or folder that is copied before or after a job. Both paths are templates.
struct Transfer {
  std::string on_node;  ///< Relative to the job's directory, unless it is absolute.
  std::string on_submit_host;
  bool is_optional = false;    ///< It is no fault if the file is missing.
  bool needs_success = false;  ///< It is staged out only after an exit with code 0.
  /// `on_node` is a folder, into which the new and changed files at the top of the job's directory
  /// are moved first.
  bool takes_changes = false;
  bool is_program = false;  ///< It is made executable once it has been staged in.
  DROVER_FIELDS(on_node, on_submit_host, is_optional, needs_success, takes_changes, is_program)
};

/// A file in the scratch folder that has a line for each of the job's nodes or slots.
struct HostFile {
  std::string name;
  std::string line;  ///< A template.
  bool is_per_slot = false;
  DROVER_FIELDS(name, line, is_per_slot)
};

/// A soft resource limit on the job's processes, such as `ulimit` sets.
struct ProcessLimit {
  std::string name;               ///< The limit's name, such as "stack" for RLIMIT_STACK.
  std::optional<uint64_t> value;  ///< If this is absent, there is no limit.
  DROVER_FIELDS(name, value)
};

/// A program that runs as a part of each attempt, on its first node, but outside the job's folder.
struct SideProgram {
  std::string directory;               ///< It is no template.
  std::vector<std::string> arguments;  ///< Templates, of which the first is the program's path.
  DROVER_FIELDS(directory, arguments)
};

/// The container in which a job or a step runs. Its paths are templates.
struct Container {
  std::string image;
  std::vector<std::string> mounts;  ///< Each is SOURCE, SOURCE:TARGET or SOURCE:TARGET:ro.
  std::string directory;            ///< Empty means the one in which it is started.
  bool uses_entry_point = false;    ///< The command is given to the image's own program.
  bool hides_home = false;
  /// The job's script starts outside, and enters by the command in DROVER_CONTAINER_COMMAND.
  bool is_entered_by_script = false;
  DROVER_FIELDS(image, mounts, directory, uses_entry_point, hides_home, is_entered_by_script)
};

Result<> validate(const Container& container);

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
  // An agent of release 0.1.0 would ignore the remaining fields. See
  // JobSpec::needs_current_agent().
  std::string input;                 ///< The file for standard input. Empty means none.
  std::optional<Signal> end_signal;  ///< Asks the job's processes to end, in place of SIGTERM.
  /// The owner's own programs that run on the first node before and after the job. Empty means
  /// none.
  std::string prologue;
  std::string epilogue;
  /// The login shell reads the script itself, whatever the script's first line says.
  bool shell_reads_script = false;
  std::vector<HostFile> host_files;
  /// The job's own variables are set again after the login shell has read its profile.
  bool keeps_variables = false;
  /// Variables on top of `environment`, so that jobs which differ in a few can share the rest. The
  /// server merges the two before any agent sees them.
  std::optional<Digest> added_environment;
  /// It runs before files are staged in. If it fails, so does the attempt, and nothing else runs.
  std::optional<SideProgram> before;
  /// It runs once files and output are delivered, and its exit takes the place of the job's.
  std::optional<SideProgram> after;
  std::optional<Container> container;
  DROVER_FIELDS(script, arguments, environment, login_shell, directory, output, error, umask, nice,
                max_file_size, max_process_cpu, notice_prefix, stage_in, stage_out, is_interactive,
                appends, fills_arguments, shares_no_files, is_powershell, limits, group,
                output_rules, input, end_signal, prologue, epilogue, shell_reads_script, host_files,
                keeps_variables, added_environment, before, after, container)
};

}  // namespace drover
