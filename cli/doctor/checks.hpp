#pragma once

#include <algorithm>

#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

/// `drover doctor` looks at all that its user is allowed to, and changes nothing.
namespace drover::cli::doctor {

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
  /// Says that all is well, unless something else has been said of the subject.
  void otherwise(const std::string& subject, std::string text) {
    if (std::ranges::count(all_, subject, &Finding::subject) == 0) {
      ok(subject, std::move(text));
    }
  }

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

/// `nodes` is how many the server has, if it has answered.
void check_host(const ClusterFolder& folder, size_t nodes, Findings& findings);

/// `asked` and `answered` are by this host's clock.
void check_cluster(const ClusterView& cluster, const HostSettings& host, Time asked, Time answered,
                   Findings& findings);

}  // namespace drover::cli::doctor
