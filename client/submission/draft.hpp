#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/output_checks.hpp"
#include "client/submission/script.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover::cli {

/// The PATH of a job that inherits none.
inline constexpr std::string_view kPlainPath = "/usr/local/bin:/usr/bin:/bin";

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
  bool saves_state =
      false;  ///< Its user asked for checkpoints. Some dialects only requeue that way.
};

/// Gathers drafts into one request, in which each script and environment stands once.
class SubmissionBuilder {
 public:
  /// The jobs of a chain run in turn, so one may replace what another has staged out.
  explicit SubmissionBuilder(const Submitter& submitter, bool is_chain = false)
      : submitter_(&submitter), is_chain_(is_chain), output_(submitter) {}

  Result<> add(Draft draft);
  /// Makes room for up to so many jobs at once, which saves moving them later.
  void expect(size_t jobs);

  [[nodiscard]] const std::vector<JobSpec>& jobs() const { return submit_.jobs; }
  Submit take();

 private:
  Result<> check_command(const JobSpec& spec);
  Result<> count_bytes(uint64_t bytes);
  Result<Digest> attach(std::string content);
  Result<Digest> attach_environment(const Draft& draft);

  const Submitter* submitter_;
  bool is_chain_;
  OutputChecker output_;
  Submit submit_;
  Bytes size_;
  std::set<std::string> programs_seen_;
  PathResolver paths_;
  std::set<std::string> staged_out_;
  std::set<Digest> digests_;
  std::map<std::shared_ptr<const std::string>, Digest> scripts_;
  std::map<std::pair<bool, std::string>, Digest> environments_;
};

/// Puts HOME, USER and PATH below the job's own variables.
void give_plain_environment(Draft& draft);

}  // namespace drover::cli
