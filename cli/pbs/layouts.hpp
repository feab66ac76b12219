#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/client_protocol.hpp"

// qstat's output, column for column as Torque's, because programs parse it.
namespace drover::cli::pbs {

class JobLayout {
 public:
  virtual ~JobLayout() = default;
  virtual void add(const JobView& job, const std::string& server) = 0;
  virtual void close() {}
};

enum class Hosts : uint8_t { hidden, below, beside };

std::unique_ptr<JobLayout> brief_layout();
std::unique_ptr<JobLayout> wide_layout(Hosts hosts);
std::unique_ptr<JobLayout> full_layout(bool wraps);
std::unique_ptr<JobLayout> xml_layout();

/// qstat -Q.
void print_queue_counts(const std::vector<QueueView>& queues);
/// qstat -q.
void print_queue_limits(const std::vector<QueueView>& queues, const std::string& server);

}  // namespace drover::cli::pbs
