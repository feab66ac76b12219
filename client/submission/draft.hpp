#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/submission/script.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover::cli {

/// The PATH of a job that inherits none.
inline constexpr std::string_view kPlainPath = "/usr/local/bin:/usr/bin:/bin";

/// The template of the private folder that each attempt gets on its node.
inline constexpr std::string_view kScratchFolder = "{scratch}";

/// Whether the node sets this variable for each job, so that a submission must not.
inline bool is_set_by_node(std::string_view variable) {
  return variable == "TMPDIR" || variable == "CUDA_VISIBLE_DEVICES" ||
         variable == "ROCR_VISIBLE_DEVICES" || variable == "HIP_VISIBLE_DEVICES";
}

/// Who is submitting, and from where.
struct Submitter {
  os::Account account;
  std::string host;
  os::Path directory;
  uint32_t umask = 0;
  Environment environment;
  Time now;
  bool may_ask_server = false;  ///< For what a translation cannot settle alone.

  std::optional<std::string> token;  ///< To ask it with, where this process is not the submitter.
  bool is_guest = false;             ///< On their own machine, which shares no files with any node.

  static Result<Submitter> here();
  [[nodiscard]] Result<Client> connect() const;

  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
  /// A template for this folder, made absolute. It must exist, unless only a node could know.
  [[nodiscard]] Result<std::string> existing_folder(const os::Path& path) const;
};

/// As with cp, a target that is a folder gets the file inside it. Both paths are templates.
Transfer staged_out(const os::Path& source, const os::Path& target, const Submitter& submitter);

/// A job as a dialect puts it together.
struct Draft {
  JobSpec spec;
  std::shared_ptr<const std::string> script;
  bool inherits_environment = false;
  Environment added;               ///< On top of the submitter's, if that is inherited.
  bool may_share_targets = false;  ///< Its members may stage out to the same place.
  ScriptKind script_kind = ScriptKind::other;
  /// The user asked for checkpoints. `spec.checkpoint` does not tell, since Grid Engine's jobs all
  /// have one only so that an exit code can queue them again.
  bool saves_state = false;
};

/// Whether the job may start at once, so that the files it needs must exist already.
inline bool starts_now(const JobSpec& spec) {
  return spec.dependencies.empty() && !spec.hold && !spec.start_after;
}

/// Puts HOME, USER and PATH below the job's own variables.
void give_plain_environment(Draft& draft);

}  // namespace drover::cli
