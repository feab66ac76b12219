#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/submission/local_files.hpp"
#include "core/model/job/job_spec.hpp"

// What a submission settles about its jobs' output files before it is sent.
namespace drover::cli {

struct Submitter;

/// Refuses output that could never reach its place on this host. It remembers the folders that it
/// has looked at, since a submission may hold a million jobs.
class OutputChecker {
 public:
  explicit OutputChecker(const Submitter& submitter);

  /// Marks the paths that only the server can judge.
  Result<> check(Command& command);

  /// Marks the files that several of these jobs, or an array's members, write to.
  void mark_shared_files(std::vector<JobSpec>& jobs);

 private:
  [[nodiscard]] std::string with_names(const std::string& pattern) const;
  /// The path as far as it is known before the job starts. Empty if nothing is.
  [[nodiscard]] std::string known_part(const std::string& pattern) const;
  Result<> check_writable(const std::string& pattern);
  /// The same for any two templates that may name the same file.
  std::string key_of(const JobSpec& spec, const std::string& pattern);
  [[nodiscard]] bool should_spool(const JobSpec& spec, const std::string& pattern) const;

  const Submitter* submitter_;
  bool may_inspect_;
  bool takes_delivery_;
  PathResolver paths_;
  std::set<std::string> accepted_;
  std::set<std::string> writable_folders_;
};

}  // namespace drover::cli
