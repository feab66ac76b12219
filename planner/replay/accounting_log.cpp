#include "planner/replay/accounting_log.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

using Fields = std::map<std::string, std::string_view>;

/// Reads the key=value words of a record. Values are not quoted, so a word with no = is the rest of
/// a job's name, and is skipped.
Fields fields_of(std::string_view text) {
  Fields fields;
  while (!(text = trim(text)).empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text.remove_prefix(word.size());
    if (const auto [key, value] = cut(word, '='); value) {
      fields.try_emplace(lowercase(key), *value);
    }
  }
  return fields;
}

Result<Time> time_in(const Fields& fields, const std::string& key) {
  const auto found = fields.find(key);
  const auto seconds = found == fields.end() ? 0U : parse_integer<uint32_t>(found->second);
  if (!seconds) {
    return fail(Fault::invalid, "{} is {}, which is not seconds since 1970", key,
                quote(found->second));
  }
  return Time(std::chrono::seconds(*seconds));
}

tl::unexpected<Error> bad_hosts(std::string_view text) {
  return fail(Fault::invalid,
              "{} is not a node with its slots; exec_host is written like n1/0-3+n2/0",
              quote(text));
}

}  // namespace

bool AccountingReader::recognises(std::string_view line) {
  const std::string_view stamp = cut(trim(without_bom(line)), ';').first;
  return std::ranges::count(stamp, '/') == 2 && std::ranges::count(stamp, ':') == 2 &&
         stamp.size() < line.size();
}

Result<Footprint> AccountingReader::read_hosts(std::string_view hosts) {
  std::map<std::string_view, uint32_t> taken;
  for (const std::string_view entry : split(hosts, '+')) {
    const auto [node, slots] = cut(entry, '/');
    for (const std::string_view range : split(slots.value_or(""), ',')) {
      const auto [first_text, last_text] = cut(range, '-');
      const auto first = parse_integer<uint16_t>(first_text);
      const auto last = parse_integer<uint16_t>(last_text.value_or(first_text));
      if (node.empty() || !first || !last || *last < *first) {
        return bad_hosts(entry);
      }
      taken[node] += *last - *first + 1U;
      uint32_t& size = cores_by_node_.try_emplace(std::string(node)).first->second;
      size = std::max({size, *last + 1U, taken[node]});
    }
  }
  std::map<uint32_t, uint32_t, std::greater<>> nodes_by_cores;
  for (const auto& [node, cores] : taken) {
    ++nodes_by_cores[cores];
  }
  Footprint footprint;
  for (const auto& [cores, nodes] : nodes_by_cores) {
    footprint.parts.push_back({nodes, {cores}, cores});
  }
  return footprint;
}

Result<> AccountingReader::add(std::string_view line) {
  line = trim(without_bom(line));
  if (line.empty()) {
    return {};
  }
  const auto [type, rest] = cut(cut(line, ';').second.value_or(""), ';');
  const auto [id, text] = cut(rest.value_or(""), ';');
  if (!recognises(line) || trim(type).size() != 1 || !text) {
    return fail(Fault::invalid,
                "this is not an accounting record, which is written like 01/31/2027 "
                "18:00:00;E;12.head;user=ann ...");
  }
  if (lowercase(trim(type)) != "e") {
    return {};
  }
  Fields fields = fields_of(*text);
  DROVER_TRY(const Time queued, time_in(fields, "qtime"));
  DROVER_TRY(const Time eligible, time_in(fields, "etime"));
  DROVER_TRY(const Time start, time_in(fields, "start"));
  DROVER_TRY(const Time end, time_in(fields, "end"));
  if (std::max(queued, eligible) == Time{} || start == Time{} || end <= start ||
      fields["exec_host"].empty()) {
    jobs_.leave_out("have no qtime, start, end or exec_host, or ran for no time");
    return {};
  }
  const auto name = [&](const char* key) { return std::string(fields[key]); };
  WorkloadBuilder::Entry job{
      .id = std::string(id),
      .number = parse_integer<int64_t>(id.substr(0, id.find_first_of(".["))).value_or(0),
      .who = {name("user"), name("group"), name("account"), name("queue")},
      .submitted = std::max(queued, eligible),
      .run = end - start,
      .ended = end,
      .gpus = static_cast<uint32_t>(
          fields["exec_gpus"].empty() ? 0 : split(fields["exec_gpus"], '+').size()),
      .has_failed = parse_integer<int64_t>(fields["exit_status"]).value_or(0) != 0};
  DROVER_TRY(job.footprint, read_hosts(fields["exec_host"]));
  if (const std::string_view written = fields["resource_list.walltime"]; !written.empty()) {
    DROVER_TRY(const Duration limit, parse_duration(written));
    job.time_limit = limit > Duration(0) ? limit : kNoTimeLimit;
  }
  return jobs_.add(std::move(job));
}

Result<Workload> AccountingReader::finish(std::optional<uint32_t> cores) && {
  std::vector<NodeRecord> nodes;
  nodes.reserve(cores_by_node_.size());
  for (const auto& [name, size] : cores_by_node_) {
    nodes.push_back({name, {size}, NodeState::up});
  }
  return std::move(jobs_).finish(cores ? pool_of(*cores) : std::move(nodes), {}, cores.has_value());
}

}  // namespace drover
