#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

namespace drover::cli::pbs {

/// All that -l has asked for. A later value replaces an earlier one of the same name.
class ResourceList {
 public:
  Result<> add(const Option& option);

  /// Also keeps each value, as written, in a label for qstat.
  Result<> apply_all_but_memory(Draft& draft) const;
  /// Apart, because pmem depends on the cores, which other options may change.
  Result<> apply_memory(JobSpec& spec, std::vector<std::string>& warnings) const;

 private:
  struct Entry {
    std::string value;
    std::string place;
  };

  [[nodiscard]] Result<> check_no_clash() const;
  /// Takes from a job what these entries replace.
  void remove_replaced(JobSpec& spec) const;
  [[nodiscard]] Result<std::optional<Bytes>> size(const std::string& name) const;

  std::map<std::string, Entry> entries_;
};

}  // namespace drover::cli::pbs
