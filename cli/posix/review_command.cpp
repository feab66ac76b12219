// `drover review` shows what an operator must see before a server that was restored from a backup
// starts jobs.

#include <map>

#include "cli/monitoring_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// The code that accepts a review. It is no secret, and only shows that the operator has had the
/// review printed.
std::string code_of(const Restoration& restoration) {
  const Digest digest = digest_of(fmt::format(
      "{} {}", restoration.backup.time_since_epoch().count(), value_of(restoration.last_job)));
  return fmt::format("{:06x}", digest.low >> 40U);
}

class Review {
 public:
  void add_node(const NodeRecord& node) {
    if (node.state == NodeState::down) {
      absent_nodes_.push_back(node.name);
    }
    for (const auto& [attempt, owner, resources] : node.unknown_attempts) {
      node_of_unknown_[attempt.job] = node.name;
      unknown_.add(
          {{to_string(attempt.job)}, {owner}, {node.name}, {std::to_string(resources.cores)}});
      unknown_json_.push_back(json::Object()
                                  .add("id", to_string(attempt.job))
                                  .add("user", owner)
                                  .add("node", node.name)
                                  .add("cores", resources.cores)
                                  .json());
    }
  }

  void add_keys(const KeyList& keys) {
    keys_json_ = json::Json::array();
    for (const HostKeys& host : keys.hosts) {
      keys_.add({{host.name},
                 {std::string(to_string(host.role))},
                 {host.holder.user},
                 {fingerprint(host.door_key)},
                 {format_local(host.issued)}});
      keys_json_.push_back(json::Json::parse(json::host(host)));
    }
  }

  void add_job(const JobView& job) {
    const StateCounts state_counts = job.status.state_counts();
    if (state_counts.live() == state_counts.on_nodes()) {
      return;
    }
    std::string note = job.status.attempts > 0 ? "it had started before the backup" : "";
    if (node_of_unknown_.contains(job.id)) {
      note = "it is running on " + node_of_unknown_.at(job.id);
    }
    note = is_whole_array(job) ? describe(state_counts) : note;
    const std::string_view state = to_string(job.status.state);
    repeats_.add({{to_string(job.id)},
                  {job.definition.spec.name},
                  {job.definition.owner},
                  {std::string(state)},
                  {note}});
    repeats_json_.push_back(json::Object()
                                .add("id", to_string(job.id))
                                .add("name", job.definition.spec.name)
                                .add("user", job.definition.owner)
                                .add("state", state)
                                .json());
  }

  void print_json(const Restoration& restoration) const {
    print(json::Object()
              .add("backup", restoration.backup)
              .add("might_run_again", repeats_json_)
              .add("unknown_running", unknown_json_)
              .add("nodes_down", absent_nodes_)
              .add("restored_keys", keys_json_)
              .add("code", code_of(restoration))
              .text() +
          "\n");
  }

  void print_text(const Restoration& restoration) const {
    print(fmt::format("The store is from a backup of {}. Jobs after {} are lost.\n\n",
                      format_local(restoration.backup), value_of(restoration.last_job)));
    if (repeats_.empty()) {
      print("No job of the backup waits to run.\n");
    } else {
      print(
          "These may have run, or been cancelled, since then. Those that are not held will start "
          "once you accept.\n");
      repeats_.print();
    }
    if (!unknown_.empty()) {
      print("\nThese started after the backup, and run on. 'drover audit' tells how each ends.\n");
      unknown_.print();
    }
    if (!absent_nodes_.empty()) {
      print(fmt::format("\nNot connected, and so perhaps running some of the waiting jobs: {}.\n",
                        join(absent_nodes_, ", ")));
    }
    if (!keys_.empty()) {
      print(
          "\nThese keys are from the backup, and count once you accept. Have a manager run 'drover "
          "keys revoke HOST' for any that was revoked or replaced since.\n");
      keys_.print();
    }
    print(fmt::format(
        "\nCancel or hold what must not run again, and then: drover review --accept {}\n",
        code_of(restoration)));
  }

 private:
  Table repeats_{{{"ID"}, {"NAME"}, {"USER"}, {"STATE"}, {"NOTE"}}};
  Table unknown_{{{"ID"}, {"USER"}, {"NODE"}, {"CORES", Table::Align::right}}};
  Table keys_{{{"HOST"}, {"ROLE"}, {"USER"}, {"KEY"}, {"ISSUED"}}};
  json::Json keys_json_;
  json::Json repeats_json_ = json::Json::array();
  json::Json unknown_json_ = json::Json::array();
  std::map<JobId, std::string> node_of_unknown_;
  std::vector<std::string> absent_nodes_;
};

}  // namespace

Result<Exit> review(const std::optional<std::string>& code, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (!cluster.restoration) {
    return fail(Fault::wrong_state, "no restoration awaits a review");
  }
  const Restoration& restoration = *cluster.restoration;
  if (code) {
    if (lowercase(*code) != code_of(restoration)) {
      return fail(Fault::invalid, "{} is not the code; 'drover review' ends with it", quote(*code));
    }
    // The keys are accepted first. If the review ended first and this command were then
    // interrupted, there would be no way left to accept them.
    DROVER_CHECK(client.call<KeyList>(ManageKeys{.accepts_restored = true}));
    DROVER_CHECK(client.call<Reloaded>(Configure{.ends_review = true}));
    print(format == Format::json ? "{\"accepted\":true}\n" : "Jobs may start again.\n");
    return Exit::success;
  }
  Review findings;
  if (const auto keys = client.call<KeyList>(ManageKeys{.lists_restored = true})) {
    findings.add_keys(*keys);
  } else if (keys.error().fault != Fault::forbidden) {
    return tl::unexpected(keys.error());
  } else if (format == Format::text) {
    warn("only an operator on the server's host sees the whole review");
  }
  for (const NodeView& node : cluster.nodes) {
    findings.add_node(node.record);
  }
  DROVER_CHECK(for_each_job(client, {}, [&](const JobView& job) {
    if (job.id.number <= restoration.last_job) {
      findings.add_job(job);
    }
  }));
  format == Format::json ? findings.print_json(restoration) : findings.print_text(restoration);
  return Exit::success;
}

}  // namespace drover::frontend
