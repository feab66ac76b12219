#include <fmt/printf.h>

#include <algorithm>

#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/commands/records.hpp"
#include "dialects/pbs/status/nodes.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kPbsnodesHelp =
    R"(Usage: pbsnodes [-a] [-x | -F json] [NODE | :PROPERTY]...
       pbsnodes -l [-n] [STATE | all | up | active] [NODE | :PROPERTY]...
       pbsnodes [-o | -c | -r] [-N note | -A note] NODE...
Shows nodes. -l gives a line for each, by default for those that are down or offline.
-o takes nodes offline, and lets their jobs finish; -c and -r undo that. -N "" clears a note.
)";

using Nodes = std::vector<NodeView>;

bool is_in_state(const NodeView& node, const std::string& wanted) {
  const std::string state = node_state(node);
  const bool is_out = state.find("down") != std::string::npos || node.record.drained_for;
  if (wanted.empty() || wanted == "up") {
    return is_out == wanted.empty();
  }
  return wanted == "all" ||
         (wanted == "active" ? node.jobs > 0 : std::ranges::count(split(state, ','), wanted) > 0);
}

void print_lines(const Nodes& nodes, const std::string& state, bool has_notes) {
  for (const NodeView& node : nodes) {
    if (is_in_state(node, state)) {
      print(has_notes ? fmt::sprintf("%-20s %-26.26s %s\n", node.record.name, node_state(node),
                                     escape_bytes(node_note(node.record)))
                      : fmt::sprintf("%-20s %s\n", node.record.name, node_state(node)));
    }
  }
}

/// The summary of a node that PBS Pro prints for -S -j.
std::vector<Attribute> summary_of(const NodeView& node, const std::string& server) {
  const Resources& size = node.record.capacity;
  const Resources free = size.less(node.used);
  const auto gigabytes = [](Bytes bytes) { return bytes.count / mebibytes(1024).count; };
  std::vector<std::string> ids;
  std::ranges::transform(node.occupants, std::back_inserter(ids),
                         [&](const Occupant& one) { return full_id(one.job, false, server); });
  const auto suspended = std::ranges::count(node.occupants, 0U, &Occupant::cores);
  return {{"State", replace_all(node_state(node), "job-exclusive", "job-busy")},
          {"Total Jobs", std::to_string(node.jobs)},
          {"Running Jobs", std::to_string(node.jobs - suspended)},
          {"Suspended Jobs", std::to_string(suspended)},
          {"mem f/t", fmt::format("{}gb/{}gb", gigabytes(free.memory), gigabytes(size.memory))},
          {"ncpus f/t", fmt::format("{}/{}", free.cores, size.cores)},
          {"nmics f/t", "0/0"},
          {"ngpus f/t", fmt::format("{}/{}", free.others.of(kGpus), size.others.of(kGpus))},
          {"jobs", join(ids, ",")}};
}

void print_records(const Nodes& nodes, const ParsedArguments& words, const std::string& server) {
  std::unique_ptr<RecordWriter> writer =
      words.has('x') ? xml_records("Node", "name") : text_records("", 5, false);
  writer = words.has('F') ? json_records("nodes") : std::move(writer);
  const Variant variant = words.has('F') || emulates_pro() ? Variant::pro : Variant::torque;
  for (const NodeView& node : nodes) {
    writer->add(node.record.name,
                words.has('S') ? summary_of(node, server) : attributes_of(node, server, variant));
  }
  writer->close();
}

Result<> change(Client& client, const NodeRecord& node, const ParsedArguments& words) {
  if (words.has('o') || words.has('c') || words.has('r')) {
    DROVER_CHECK(client.call<Done>(
        ManageNode{words.has('o') ? NodeAction::drain : NodeAction::resume, node.name}));
  }
  std::optional<std::string> note = words.has('N') ? words.value('N') : words.value('C');
  if (const auto more = words.value('A')) {
    note = node.remark.empty() ? *more : node.remark + "," + *more;
  }
  if (note) {
    DROVER_CHECK(client.call<Done>(ManageNode{NodeAction::annotate, node.name, *note}));
  }
  return {};
}

Result<int> pbsnodes(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, parse_short_options(arguments, "aA:cC:F:jlnN:oqrSvx"));
  DROVER_CHECK(check_choice(lowercase(words.value('F').value_or("json")), "json"));
  DROVER_CHECK(words.has('F') ? Result<>{} : refuse_letters(words.options, "jS"));
  const bool changes = std::ranges::any_of(std::string_view("AcCNor"),
                                           [&](char letter) { return words.has(letter); });
  if (changes &&
      (words.operands.empty() || (words.has('o') && (words.has('c') || words.has('r'))))) {
    return fail(Fault::invalid, "name the nodes, and either -o or -c, as in: pbsnodes -o n17");
  }
  std::string state;
  if (words.has('l') && !words.operands.empty() &&
      is_one_of(words.operands.front(),
                "all up active free offline down reserve job-exclusive job-sharing busy "
                "state-unknown unknown")) {
    state = words.operands.front();
    words.operands.erase(words.operands.begin());
  }
  DROVER_TRY(Client client, connect_with({}));
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  Nodes chosen = words.operands.empty() ? cluster.nodes : Nodes{};
  const int status = for_each_operand(words.operands, [&](const std::string& name) -> Result<> {
    DROVER_TRY(const Nodes found, nodes_called(cluster.nodes, name));
    for (const NodeView& node : found) {
      DROVER_CHECK(change(client, chosen.emplace_back(node).record, words));
    }
    return {};
  });
  if (words.has('l')) {
    print_lines(chosen, state, words.has('n'));
  } else if (!changes) {
    print_records(chosen, words, client.server_name());
  }
  return status;
}

}  // namespace

constexpr Program kPbsnodes{"pbsnodes", kPbsnodesHelp, pbsnodes};
constexpr Program kQnodes{"qnodes", kPbsnodesHelp, pbsnodes};

}  // namespace drover::frontend::pbs
