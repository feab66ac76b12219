#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::pbs {

/// Everything that the -l options ask for. A later value replaces an earlier one of the same name.
class ResourceList {
 public:
  Result<> add(const Option& option);

  /// Applies the resources to the job. It also keeps each value as it was written in a label, for
  /// qstat to show.
  Result<> apply_all_but_memory(Draft& draft) const;
  /// Memory is applied separately and last, because pmem depends on the cores, which other options
  /// may change.
  Result<> apply_memory(JobSpec& spec, std::vector<std::string>& warnings) const;

 private:
  struct Entry {
    std::string value;
    std::string place;
  };

  [[nodiscard]] Result<> check_no_clash() const;
  /// Removes from the job whatever these entries replace. That matters when a job is altered.
  void remove_replaced(JobSpec& spec) const;
  [[nodiscard]] Result<std::optional<Bytes>> size(const std::string& name) const;

  std::map<std::string, Entry> entries_;
};

}  // namespace drover::frontend::pbs
