#pragma once

#include <string>
#include <vector>

#include "client/connection/wait_counts.hpp"
#include "core/protocol/client_protocol.hpp"

// The JSON for jobs, nodes, queues and hosts, which --json prints and the API returns.
// docs/users/json.md lists the fields. Bytes that are not UTF-8 become U+FFFD.
namespace drover::frontend::json {

/// Prints an array with one element on each line. Each is printed when it is added, so that a long
/// listing takes no memory.
class List {
 public:
  void add(const std::string& element);
  void close() const;

 private:
  bool is_empty_ = true;
};

void print_list(const std::vector<std::string>& elements);

struct LogFile {
  std::string id;
  std::string stream;
  std::string path;
  std::string text;
};

std::string request(const JobSpec& spec);
std::string job(const JobView& job, const std::string& server);
/// `summary` is that of an array.
std::string explanation(const Explanation& explanation,
                        const std::optional<JobSummary>& summary = {});
std::string summary(const JobSummary& summary);
std::string retried(const Retried& counts);
std::string step(const StepView& view);
std::string use_sample(const UseHistory::Sample& sample);
std::string node(const NodeView& node);
std::string queue(const QueueView& queue);
std::string status(const ClusterView& cluster, const std::string& server, const std::string& folder,
                   const std::vector<WaitCount>& waiting);
std::string log(const LogFile& file);
/// The outcome of a change to one job.
std::string change(const JobId& id, const Error* error);
std::string up(const std::optional<NodeRecord>& node, const std::string& folder, bool was_started);
std::string server(const ServerView& server);
std::string host(const HostKeys& host);
std::string invitation(const Invitation& invitation, const std::optional<std::string>& token);
/// An object whose values are all text.
std::string texts(std::initializer_list<std::pair<const char*, std::string>> fields);
std::string down(bool was_running, int64_t jobs_still_running);

}  // namespace drover::frontend::json
