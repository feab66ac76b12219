#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/protocol/client_protocol.hpp"
#include "dialects/pbs/status/attributes.hpp"

// The tables that qstat prints. They match Torque's column for column, because programs parse them.
namespace drover::frontend::pbs {

class JobLayout {
 public:
  virtual ~JobLayout() = default;
  virtual void add(const JobView& job, const std::string& server) = 0;
};

enum class Hosts : uint8_t { hidden, below, beside };

std::unique_ptr<JobLayout> brief_layout(Variant variant);
std::unique_ptr<JobLayout> wide_layout(Variant variant, Hosts hosts, bool has_comments);

/// The attributes total_jobs and state_count.
std::vector<Attribute> count_attributes(const StateCounts& jobs);
/// Prints the table of qstat -B.
void print_server_counts(const StateCounts& jobs, const std::string& server, bool is_scheduling);
/// Prints the table of qstat -Q.
void print_queue_counts(const std::vector<QueueView>& queues);
/// Prints the table of qstat -q.
void print_queue_limits(const std::vector<QueueView>& queues, const std::string& server);

}  // namespace drover::frontend::pbs
