#pragma once

#include <algorithm>

#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

/// `drover doctor` checks everything that its user is allowed to see, and changes nothing.
namespace drover::frontend::doctor {

struct Finding {
  enum class Grade : uint8_t { ok, warning, problem };

  Grade grade = Grade::ok;
  std::string subject;
  std::string text;
  std::string remedy;
};

class Findings {
 public:
  void ok(std::string subject, std::string text) {
    all_.push_back({Finding::Grade::ok, std::move(subject), std::move(text)});
  }
  void warning(std::string subject, std::string text, std::string remedy) {
    all_.push_back(
        {Finding::Grade::warning, std::move(subject), std::move(text), std::move(remedy)});
  }
  void problem(std::string subject, std::string text, std::string remedy) {
    all_.push_back(
        {Finding::Grade::problem, std::move(subject), std::move(text), std::move(remedy)});
  }
  /// Records that all is well, unless there is already a finding about the subject.
  void otherwise(const std::string& subject, std::string text) {
    if (std::ranges::count(all_, subject, &Finding::subject) == 0) {
      ok(subject, std::move(text));
    }
  }

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

/// Checks this host's files and daemons. `nodes` is the number of the cluster's nodes, or 0 if the
/// server did not answer.
void check_host(const ClusterFolder& folder, size_t nodes, Findings& findings);

/// Checks the server's view of the cluster. `asked` and `answered` are the times of that request by
/// this host's clock, and are compared with the server's clock.
void check_cluster(const ClusterView& cluster, const HostSettings& host, Time asked, Time answered,
                   Findings& findings);

}  // namespace drover::frontend::doctor
