// The commands diagnose and checknode.

#include <fmt/printf.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "client/connection/node_selection.hpp"
#include "client/connection/posix/config_editor.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/maui/program.hpp"
#include "dialects/pbs/status/nodes.hpp"

namespace drover::frontend::maui {
namespace {

/// The components of Maui's priority, each with the parts of Drover's priority that it is made of.
constexpr auto kComponents = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"Cred", "user group account queue qos"},
     {"FS", "fairshare"},
     {"Serv", "wait expansion deadline prediction"},
     {"Res", "size"},
     {"Sys", "boost"}});

std::string label_of(const std::string& part) {
  static const std::map<std::string, std::string> kLabels = {
      {"user", "User"},      {"group", "Group"},      {"account", "Accnt"}, {"queue", "Class"},
      {"qos", "QOS"},        {"fairshare", "Share"},  {"wait", "QTime"},    {"expansion", "XFctr"},
      {"deadline", "Dline"}, {"prediction", "Guess"}, {"size", "Proc"},     {"boost", "Boost"}};
  return kLabels.at(part);
}

using Points = std::map<std::string, double>;

class PriorityTable {
 public:
  explicit PriorityTable(const Ranking& ranking) {
    for (const RankedJob& job : ranking.jobs) {
      std::ranges::for_each(job.priority, [&](const PriorityPart& part) {
        sizes_[part.name] += std::abs(part.points);
      });
    }
  }

  /// Formats one row of the table. For each component, `head` gives the text before the brackets,
  /// and `cell` the text for each part inside them.
  template <class Head, class Cell>
  [[nodiscard]] std::string row(const Head& head, const Cell& cell) const {
    std::string text;
    for (const auto& [component, names] : kComponents) {
      std::vector<std::string> cells;
      for (const auto& [name, size] : sizes_) {
        if (is_one_of(name, names)) {
          cells.push_back(fmt::format("{:>7}", cell(name)));
        }
      }
      text +=
          cells.empty() ? "" : fmt::format(" {:>6}({})", head(component, names), join(cells, ":"));
    }
    return text + "\n";
  }

  /// Formats a row that has each component's percentage of the whole. The brackets hold the points
  /// of its parts or, with `as_parts`, their percentages.
  [[nodiscard]] std::string row_of(Points points, bool as_parts) const {
    const auto size_of = [&](std::string_view names) {
      double size = 0;
      std::ranges::for_each(points, [&](const auto& part) {
        size += names.empty() || is_one_of(part.first, names) ? std::abs(part.second) : 0;
      });
      return size;
    };
    return row(
        [&](std::string_view /*component*/, std::string_view names) {
          return fmt::format("{:.1f}", percent(size_of(names), size_of("")));
        },
        [&](const std::string& name) {
          return fmt::format("{:.1f}",
                             as_parts ? percent(size_of(name), size_of("")) : points[name]);
        });
  }

  [[nodiscard]] const Points& sizes() const { return sizes_; }

 private:
  Points sizes_;
};

Result<> diagnose_priority(Client& client) {
  DROVER_TRY(const Ranking ranking, client.call<Ranking>(ListRanking{}));
  DROVER_TRY(const ConfigEditor site, ConfigEditor::fetch(client));
  const PriorityTable table(ranking);
  print("diagnosing job priority information (partition: ALL)\n\n");
  print(fmt::format("{:<20} {:>13}*", "Job", "PRIORITY") +
        table.row([](std::string_view component, std::string_view /*names*/) { return component; },
                  label_of));
  print(fmt::format("{:>20} {:>13} ", "Weights", "--------") +
        table.row([](std::string_view /*component*/, std::string_view /*names*/) { return "1"; },
                  [&](const std::string& name) { return site.word({"priority", name}); }) +
        "\n");
  for (const RankedJob& job : ranking.jobs) {
    Points points;
    double sum = 0;
    for (const PriorityPart& part : job.priority) {
      points[part.name] = part.points;
      sum += part.points;
    }
    print(fmt::format("{:<20} {:>13} ", value_of(job.job), std::llround(sum)) +
          table.row_of(points, false));
  }
  print(fmt::format("\n{:<20} {:>13} ", "Percent Contribution", "--------") +
        table.row_of(table.sizes(), true));
  print("\n* indicates that the figures in brackets are points, with their weights in them\n");
  return {};
}

Result<> diagnose_fairshare(Client& client) {
  DROVER_TRY(const FairshareTree shares, client.call<FairshareTree>(ListShares{}));
  print(
      fmt::format("FairShare Information\n\nDepth: 1 intervals   Interval Length: {}   Decay Rate: "
                  "0.50\n\nFS Policy: DEDICATEDPS\n\n{:<13} {:>7} {:>7} {:>9}\n",
                  span_text(shares.half_life), "FSInterval", "%", "Target", "Points"));
  for (const auto& [kind, title] : {std::pair(Credential::user, "USER"),
                                    {Credential::group, "GROUP"},
                                    {Credential::account, "ACCT"},
                                    {Credential::qos, "QOS"},
                                    {Credential::queue, "CLASS"}}) {
    std::string lines;
    for (const FairshareBranch& one : shares.branches) {
      const bool has_floor = one.due.floor > 0;
      std::string target = fmt::format(
          "{:.2f}{}", 100 * (has_floor ? one.due.floor : one.due.ceiling), has_floor ? "+" : "-");
      target.resize(target.size() - (one.due.floor == one.due.ceiling ? 1 : 0));
      lines +=
          one.kind != kind
              ? ""
              : fmt::format("{:<13} {:>7.2f} {:>7} {:>9.0f}\n", printable(one.name), 100 * one.used,
                            has_floor || one.due.ceiling < 1 ? target : "-------", one.points);
    }
    print(lines.empty() ? "" : fmt::format("\n{}\n-------------\n{}", title, lines));
  }
  return {};
}

std::string features_of(const NodeRecord& node) {
  return node.facts.properties.empty() ? "[NONE]" : "[" + join(node.facts.properties, "][") + "]";
}

uint64_t megabytes(Bytes size) { return size.count / mebibytes(1).count; }

Result<> diagnose_nodes(Client& client, const Arguments& names) {
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const std::vector<NodeView> nodes,
             names.empty() ? cluster.nodes : pbs::nodes_called(cluster.nodes, names.front()));
  print(fmt::format("diagnosing node table\n{:<20} {:>8} {:>9} {:>15}  {}\n\n", "Name", "State",
                    "Procs", "Memory", "Features"));
  std::map<std::string_view, size_t> counts;
  for (const NodeView& node : nodes) {
    const Resources& size = node.record.capacity;
    const Resources free = size.less(node.used);
    ++counts[state_text(node)];
    print(fmt::format("{:<20} {:>8} {:>4}:{:<4} {:>7}:{:<7}  {}\n", node.record.name,
                      state_text(node), free.cores, size.cores, megabytes(free.memory),
                      megabytes(size.memory), features_of(node.record)));
  }
  print(fmt::format("\nTotal Nodes: {}  (Active: {}  Idle: {}  Down: {})\n", nodes.size(),
                    counts["Busy"] + counts["Running"] + counts["Draining"], counts["Idle"],
                    counts["Down"] + counts["Drained"]));
  return {};
}

Result<int> diagnose(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "fjnpqr"));
  if (words.options.size() != 1 ||
      words.operands.size() > (words.has('j') || words.has('n') || words.has('r') ? 1 : 0)) {
    return fail(Fault::invalid, "give one of -p, -f, -q, -j [ID], -n [NODE] and -r [NAME]");
  }
  if (words.has('j')) {
    return (words.operands.empty() ? kShowq : kCheckjob).body(words.operands);
  }
  if (words.has('q') || words.has('r')) {
    return words.has('q') ? kShowq.body({"-b"}) : kShowres.body(words.operands);
  }
  DROVER_TRY(Client client, connect());
  DROVER_CHECK(words.has('n') ? diagnose_nodes(client, words.operands)
                              : (words.has('p') ? diagnose_priority : diagnose_fairshare)(client));
  return 0;
}

void print_checked_node(const NodeView& node, const Reservations& all) {
  const auto& [record, used, jobs, occupants] = node;
  const std::string outage = outage_of(record);
  print(fmt::format(
      "\n\nchecking node {}\n\nState: {:>9}{}\nConfigured Resources: PROCS: {}  MEM: "
      "{}M\nDedicated  Resources: PROCS: {}  MEM: {}M\n"
      "Opsys: {:>13}  Arch: {:>11}\nFeatures:   {}\n\nReservations:\n",
      record.name, state_text(node), outage.empty() ? "" : "  (" + printable(outage) + ")",
      record.capacity.cores, megabytes(record.capacity.memory), used.cores, megabytes(used.memory),
      record.facts.system, record.facts.architecture, features_of(record)));
  std::vector<std::string> ids;
  for (const Occupant& one : occupants) {
    print(fmt::format("  Job '{}'(x{})\n", ids.emplace_back(to_string(one.job)), one.cores));
  }
  for (const ReservationView& view : all.reservations) {
    if (const Window window = view.window.value();
        std::ranges::count(view.nodes, record.name) > 0) {
      print(fmt::format("  User '{}'(x1)  {} -> {}\n", view.reservation.name,
                        span_text(window.start - os::now()), span_text(window.end - os::now())));
    }
  }
  print(fmt::format("JobList:  {}\n", ids.empty() ? "[NONE]" : join(ids, ",")));
  print(pbs::node_note(record).empty()
            ? ""
            : fmt::format("NOTE:  {}\n", printable(pbs::node_note(record))));
}

Result<int> checknode(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "v"));
  DROVER_CHECK(words.operands.size() == 1 ? Result<>{} : fail(Fault::invalid, "name one node"));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const Reservations all, client.call<Reservations>(ListReservations{}));
  DROVER_TRY(
      const std::vector<NodeView> nodes,
      pbs::nodes_called(cluster.nodes, words.operands.front()).map_error([&](const Error& error) {
        return Error{error.fault, "cannot locate node " + quote(words.operands.front())};
      }));
  for (const NodeView& node : nodes) {
    print_checked_node(node, all);
  }
  return 0;
}

}  // namespace

constexpr Program kDiagnose{"diagnose",
                            R"(Usage: diagnose -p | -f | -q | -j [ID] | -n [NODE] | -r [NAME]
Shows priorities, fairshare, blocked jobs, jobs, nodes or reservations.
)",
                            diagnose};
constexpr Program kChecknode{
    "checknode", "Usage: checknode NODE\nShows a node, with its jobs and reservations.\n",
    checknode};

}  // namespace drover::frontend::maui
