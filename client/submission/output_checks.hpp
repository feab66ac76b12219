#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/submission/local_files.hpp"
#include "core/model/job/job_spec.hpp"

// The checks on a submission's output files, and the rules that it records for writing them.
namespace drover::frontend {

struct Submitter;

/// Refuses output that could never be written to its path on this host. It remembers the folders
/// that it has looked at, since a submission may hold a million jobs.
class OutputChecker {
 public:
  explicit OutputChecker(const Submitter& submitter);

  /// Checks one job. If this host cannot take delivery of output, it marks the paths that have to
  /// be among the cluster's `shared_paths`, which only the server knows.
  Result<> check(Command& command);

  /// Whether each of its output files is named after the job, or is a device.
  static bool has_only_own_files(Command& command);

  /// Marks each file that several of these jobs, or several members of an array, write to. They
  /// then add to it, where each would otherwise empty it.
  void mark_shared_files(std::vector<JobSpec>& jobs);

 private:
  /// Fills in {home} and {user}.
  [[nodiscard]] std::string with_names(const std::string& pattern) const;
  /// The start of the path that is known before the job runs. It may be empty.
  [[nodiscard]] std::string known_part(const std::string& pattern) const;
  Result<> check_writable(const std::string& pattern);
  /// The same for any two templates that may name the same file.
  std::string key_of(const JobSpec& spec, const std::string& pattern);
  /// Whether an attempt's output must wait on its node, and join a shared file only at its end.
  bool should_spool(const JobSpec& spec, const std::string& pattern);

  const Submitter* submitter_;
  bool may_inspect_;
  /// Whether a node can send output and staged files to the submit host.
  bool takes_delivery_;
  PathResolver paths_;
  std::set<std::string> accepted_;
  std::set<std::string> writable_folders_;
  std::map<std::string, bool> loses_appends_;
};

}  // namespace drover::frontend
