#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {

/// Whether Torque, Maui, Moab or PBS Pro defines the resource. The name must be in lower case.
bool is_standard_resource(std::string_view name);

/// Everything that the -l and -L options ask for. A later value replaces an earlier one of the same
/// name, except that PBS Pro keeps the first of a script's directives.
class ResourceList {
 public:
  ResourceList(Origin origin, Warnings& warnings) : origin_(origin), warnings_(&warnings) {}

  /// Adds the resources of one -l or -L.
  Result<> add(const Option& option);
  /// Adds one resource that `option` names.
  Result<> add(const std::string& name, std::string_view value, const Option& option);

  /// The value as it was written, if the resource was asked for.
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;

  /// Applies the resources to the job. It also keeps each value as it was written in a label, for
  /// qstat to show.
  Result<> apply_all_but_memory(JobSpec& spec) const;
  /// Memory is applied separately and last, because pmem depends on the cores, which other options
  /// may change.
  Result<> apply_memory(JobSpec& spec) const;

 private:
  struct Entry {
    std::string value;
    std::string place;
  };

  [[nodiscard]] Result<> check_no_clash() const;
  /// Removes from the job whatever these entries replace. That matters when a job is altered.
  void remove_replaced(JobSpec& spec) const;
  Result<> apply(const std::string& name, const std::string& value, JobSpec& spec,
                 Warnings& warnings) const;
  Result<> add_cores(const std::string& name, const std::string& value, ResourceRequest& request,
                     Warnings& warnings) const;
  Result<> apply_ncpus(uint32_t cores, ResourceRequest& request, Warnings& warnings) const;
  Result<> apply_site_resource(const std::string& name, const std::string& value,
                               ResourceRequest& request, Warnings& warnings) const;
  [[nodiscard]] Result<std::optional<Bytes>> size(const std::string& name) const;

  Origin origin_;
  Warnings* warnings_;
  std::map<std::string, Entry> entries_;
};

}  // namespace drover::frontend::pbs
