#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover::pilot {

/// The Slurm or PBS in which pilots run, through its own commands. Pilots are known there by their
/// names, so nothing has to be remembered about them.
class HostScheduler {
 public:
  HostScheduler(bool is_slurm, os::Path commands)
      : is_slurm_(is_slurm), commands_(std::move(commands)) {}

  [[nodiscard]] Result<> submit(const std::string& name, const os::Path& log,
                                const std::vector<std::string>& arguments,
                                const std::string& script) const;
  /// Returns the ids of the jobs of each of these names that have not ended.
  [[nodiscard]] Result<std::multimap<std::string, std::string>> find(
      const std::vector<std::string>& names) const;
  [[nodiscard]] Result<> cancel(const std::vector<std::string>& ids) const;

 private:
  [[nodiscard]] Result<std::string> run(std::vector<std::string> words,
                                        const std::string& input = "") const;

  bool is_slurm_;
  os::Path commands_;
};

}  // namespace drover::pilot
