#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/submission/script.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover::frontend {

/// The PATH of a job that does not inherit the submitter's environment.
inline constexpr std::string_view kPlainPath = "/usr/local/bin:/usr/bin:/bin";

/// The template of the private folder that each attempt gets on its node.
inline constexpr std::string_view kScratchFolder = "{scratch}";

/// Whether the node sets this variable for each job, so that a submission must not.
inline bool is_set_by_node(std::string_view variable) {
  return variable == "TMPDIR" || variable == "CUDA_VISIBLE_DEVICES" ||
         variable == "ROCR_VISIBLE_DEVICES" || variable == "HIP_VISIBLE_DEVICES";
}

/// Refuses a variable that the user has named, if it is one by which Drover describes the job.
Result<> check_may_set(std::string_view variable);

/// What a job's options need to know of the table whose rows it is to run for.
struct TableShape {
  std::vector<std::string> columns;
  uint32_t rows = 0;
};

/// Who submits a job, and the host, folder and environment that they submit it from.
struct Submitter {
  os::Account account;
  std::string host;
  os::Path directory;
  uint32_t umask = 0;
  Environment environment;
  Time now;
  /// Whether a dialect may query the server, as it must to find jobs by their names.
  bool may_ask_server = false;

  /// The web token for such queries, when the web daemon submits for a user.
  std::optional<std::string> token;
  /// Whether they work on a machine of their own, which shares no files with any node.
  bool is_guest = false;
  /// If this is set, the job is a sweep, and its options may have columns.
  std::optional<TableShape> table;
  bool has_steps = false;  ///< Whether dependencies may name steps of the same submission.

  /// The user of this process, in its working folder and with its environment.
  static Result<Submitter> here();
  [[nodiscard]] Result<Client> connect() const;

  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
  /// Makes the path absolute and returns it as a template. It fails if the folder does not exist,
  /// unless the folder is on a node, where this host cannot look.
  [[nodiscard]] Result<std::string> existing_folder(const os::Path& path) const;
};

/// Makes the transfer that stages `source` out to `target`, which are both templates. As with cp, a
/// target that is a folder gets the file inside it.
Transfer staged_out(const os::Path& source, const os::Path& target, const Submitter& submitter);

struct Draft;

/// An option for a part of the request whose value has columns, and so is applied for each row.
struct RowOption {
  std::string_view resource;  ///< As OwnRequest::names() calls it.
  Result<> (*apply)(Draft& draft, const std::string& value, const Submitter& submitter);
  std::string value;  ///< A template.
  std::string place;
};

/// The options that can be put into the job only once all the others are known.
struct LateOptions {
  std::optional<uint32_t> max_running;
  std::optional<uint32_t> max_failures;
  std::optional<double> max_failed_part;  ///< Of all members.
  bool has_retries = false;
  bool has_retry_on = false;
  bool has_retry_delay = false;
  bool stages_out_on_success = false;
  bool has_output_log = false;
};

/// A job while it is being put together from options and directives. Unlike a JobSpec, it holds its
/// script and variables themselves, and not their digests.
struct Draft {
  JobSpec spec;
  std::shared_ptr<const std::string> script;
  bool inherits_environment = false;
  Environment added;               ///< Variables to set on top of any inherited ones.
  bool may_share_targets = false;  ///< Whether jobs or members may stage out to one place.
  ScriptKind script_kind = ScriptKind::other;
  /// The user asked for checkpoints. `spec.checkpoint` does not tell, since Grid Engine's jobs all
  /// have one only so that an exit code can queue them again.
  bool saves_state = false;
  std::vector<RowOption> row_options;
  LateOptions late;
};

/// Whether the job may start at once, so that the files it needs must exist already.
inline bool starts_now(const JobSpec& spec) {
  return spec.dependencies.empty() && spec.step_dependencies.empty() && !spec.hold &&
         !spec.start_after && !spec.command.before;
}

/// Puts the draft's late options into its specification, and refuses those that have no effect.
Result<> apply_late_options(Draft& draft);

/// The last part of a path template. A column in it loses the folders of its value.
os::Path last_part_of(const os::Path& path);

/// Gives HOME, USER and PATH to a job that inherits no environment. The job's own variables win
/// over them.
void give_plain_environment(Draft& draft);

}  // namespace drover::frontend
