#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/cluster/node_fields.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSinfoHelp =
    R"(Usage: sinfo [-h] [-N] [-e] [-l | -s | -R | -o FORMAT | -O FIELDS] [-S fields] [-p partitions] [-n nodes] [-t states]
Lists queues, as partitions, with their nodes, as Slurm's sinfo does.
)";

using enum Takes;
constexpr auto kSinfoOptions = std::to_array<OptionSpec>({{"noheader", nothing, 'h'},
                                                          {"Node", nothing, 'N'},
                                                          {"long", nothing, 'l'},
                                                          {"summarize", nothing, 's'},
                                                          {"list-reasons", nothing, 'R'},
                                                          {"exact", nothing, 'e'},
                                                          {"format", value, 'o'},
                                                          {"Format", value, 'O'},
                                                          {"sort", value, 'S'},
                                                          {"partitions", value, 'p'},
                                                          {"nodes", value, 'n'},
                                                          {"states", value, 't'},
                                                          {"dead", nothing, 'd'},
                                                          {"responding", nothing, 'r'},
                                                          {"clusters", value, 'M'},
                                                          {"iterate", value, 'i'},
                                                          // These ask for what is always so.
                                                          {"all", nothing, 'a'},
                                                          {"hide", nothing},
                                                          {"noconvert", nothing},
                                                          {"federation", nothing},
                                                          {"local", nothing}});

constexpr std::string_view kSinfoVariables =
    "SINFO_FORMAT=format SINFO_PARTITION=partitions SINFO_SORT=sort SLURM_CLUSTERS=clusters";

std::string_view usual_node_format(const ParsedArguments& words) {
  const bool is_long = words.has('l');
  if (words.has('s')) {
    return "%#P %.5a %.10l %.16F %N";
  }
  if (words.has('N')) {
    return is_long ? "%#9N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                   : "%#9N %.6D %.#P %6t";
  }
  if (words.has('R')) {
    return is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  }
  return is_long ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                 : "%#P %.5a %.10l %.6D %.6t %N";
}

class NodeFilter {
 public:
  static Result<NodeFilter> from(const ParsedArguments& words) {
    NodeFilter filter;
    filter.words_ = &words;
    DROVER_TRY(const auto nodes, expand_hosts(words.value('n').value_or("")));
    filter.nodes_ = {nodes.begin(), nodes.end()};
    filter.states_ = list_in(words, "states");
    if (filter.states_.empty() && words.has('R')) {
      filter.states_ = {"down", "drain"};
    }
    for (std::string& state : filter.states_) {
      state = lowercase(state);
      if (!is_one_of(state,
                     "alloc allocated cloud comp completing down drain drained draining fail "
                     "future futr idle maint mix mixed no_respond npc perfctrs planned power_down "
                     "powering_down powered_down powering_up reboot_issued reboot_requested resv "
                     "reserved unk unknown")) {
        return fail(Fault::invalid,
                    "invalid node state {}; try idle, mixed, allocated, drain or down",
                    quote(state));
      }
    }
    return filter;
  }

  [[nodiscard]] bool admits(const NodeGroup& alone) const {
    const NodeView& node = *alone.nodes.front();
    return (nodes_.empty() || nodes_.contains(node.record.name)) &&
           !words_->has(is_responding(node) ? 'd' : 'r') &&
           (states_.empty() || std::ranges::any_of(states_, [&](const std::string& state) {
              return is_in(alone, state);
            }));
  }

 private:
  /// A node is in its base state and in each of its flags, so a drained node is also idle.
  static bool is_in(const NodeGroup& alone, const std::string& state) {
    const NodeView& node = *alone.nodes.front();
    const std::string flags = replace_all(field(alone, "statecomplete"), "+", " ");
    static const std::map<std::string, std::string> kSynonyms = {
        {"mix", "mixed"}, {"resv", "reserved"}, {"no_respond", "not_responding"}};
    if (state.starts_with("alloc")) {
      return node.used.cores > 0;
    }
    return is_one_of(kSynonyms.contains(state) ? kSynonyms.at(state) : state, flags) ||
           state == field(alone, "statelong");
  }

  const ParsedArguments* words_ = nullptr;
  std::set<std::string> nodes_;
  std::vector<std::string> states_;
};

/// Gives nodes one row if they have the same value in each column that is no aggregate.
class NodeGrouper {
 public:
  NodeGrouper(const Listing<NodeGroup>& listing, const ParsedArguments& words)
      : is_by_node_(words.has('N')) {
    std::ranges::copy_if(listing.fields(), std::back_inserter(keys_), [&](const auto* one) {
      return one != nullptr && !is_aggregate(*one, words.has('e'));
    });
  }

  void add(const NodeGroup& alone) {
    const NodeView* node = alone.nodes.front();
    std::vector<std::string> key = {is_by_node_ ? node->record.name + " " + alone.queue->config.name
                                                : ""};
    for (const Field<NodeGroup>* one : keys_) {
      key.push_back(one->of(alone));
    }
    const auto [position, is_new] = positions_.try_emplace(key, groups.size());
    if (is_new) {
      groups.push_back(alone);
    } else if (auto& nodes = groups[position->second].nodes;
               !std::ranges::binary_search(nodes, node)) {
      nodes.insert(std::ranges::upper_bound(nodes, node), node);
    }
  }

  std::vector<NodeGroup> groups;

 private:
  bool is_by_node_;
  std::vector<const Field<NodeGroup>*> keys_;
  std::map<std::vector<std::string>, size_t> positions_;
};

Result<> list_nodes(const ParsedArguments& words) {
  DROVER_TRY(auto listing, Listing<NodeGroup>::from(words, node_fields(), usual_node_format(words),
                                                    words.has('N') ? "N" : "#P,-t"));
  DROVER_TRY(const NodeFilter filter, NodeFilter::from(words));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, fetch_cluster(client));

  const std::vector<std::string> queues = list_in(words, "partitions");
  const bool shows_empty = !words.has('N') && !words.has('R') &&
                           std::ranges::any_of(listing.fields(), [](const auto* one) {
                             return one != nullptr && one->title == "PARTITION";
                           });
  NodeGrouper grouper(listing, words);
  for (const QueueView& queue : cluster.queues) {
    if (queue.config.routes ||
        (!queues.empty() && std::ranges::count(queues, queue.config.name) == 0)) {
      continue;
    }
    bool has_any = false;
    for (const NodeView& node : cluster.nodes) {
      if (const NodeGroup alone{&cluster, &queue, {&node}};
          is_in_queue(node, queue) && filter.admits(alone)) {
        grouper.add(alone);
        has_any = true;
      }
    }
    if (!has_any && shows_empty) {
      grouper.groups.push_back({&cluster, &queue});
    }
  }

  listing.fit(grouper.groups);
  for (const NodeGroup& group : grouper.groups) {
    listing.add(group);
  }
  if (!words.has('h')) {
    print_preamble(words, client.server_name());
    listing.print_header();
  }
  listing.print_lines();
  return {};
}

Result<int> sinfo(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_command(arguments, kSinfoOptions, kSinfoVariables));
  DROVER_CHECK(refuse_operands(words));
  return show_repeatedly(words, [&] { return list_nodes(words); });
}

}  // namespace

constexpr Program kSinfo{"sinfo", kSinfoHelp, sinfo};

}  // namespace drover::frontend::slurm
