#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/cluster_facts.hpp"
#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend::lsf {

/// Gathers the options that say what a job needs of its nodes, and turns them into one request.
class ResourceOptions {
 public:
  ResourceOptions(const Submitter& submitter, ClusterFacts& cluster, Warnings& warnings)
      : submitter_(&submitter), cluster_(&cluster), warnings_(&warnings) {}

  /// Other options are passed over.
  Result<> apply(const Option& option);
  [[nodiscard]] Result<ResourceRequest> request() const;

 private:
  /// A part of a compound requirement, such as "4*{span[ptile=2]}".
  struct Term {
    std::optional<uint32_t> slots;  ///< If it is absent, the term has the rest of the job's slots.
    Option requirement;
  };

  Result<> add_requirement(const Option& option);
  Result<> add_terms(const Option& option);
  Result<> add_section(std::string_view name, std::string_view inside, const std::string& place);
  Result<> add_selection(std::string_view text, const std::string& place);
  Result<> add_span(std::string_view item);
  Result<> add_usage(std::string_view item, const std::string& place);
  Result<> add_affinity(std::string_view text, const std::string& place);
  Result<> add_memory(std::string_view text, bool is_usage);
  Result<> set_gpus(std::string_view text, const std::string& place);
  [[nodiscard]] Result<ResourceRequest> simple_request() const;

  const Submitter* submitter_;
  ClusterFacts* cluster_;
  Warnings* warnings_;
  TaskShape shape_;
  std::string hosts_;
  std::vector<Term> terms_;
  std::optional<Bytes> memory_per_node_;
  std::optional<Bytes> memory_per_task_;
  bool limits_memory_ = false;    ///< LSF enforces -M, but not what a requirement sets aside.
  bool has_bare_memory_ = false;  ///< Some amount of memory may have had no unit.
  std::optional<Amount> gpus_;
  bool are_gpus_per_task_ = false;
};

}  // namespace drover::frontend::lsf
