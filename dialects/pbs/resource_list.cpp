#include "dialects/pbs/resource_list.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/chunks.hpp"
#include "dialects/pbs/job_resources.hpp"
#include "dialects/pbs/node_choice.hpp"

namespace drover::frontend::pbs {
namespace {

/// The entry that holds the values of -L. It has the name of Torque's attribute for them.
constexpr std::string_view kTasks = "req_information";
constexpr std::string_view kShapes = "nodes select procs size mppwidth req_information ncpus";
constexpr std::string_view kMemories = "mem pmem vmem pvmem mppmem";
/// These rearrange the chunks, in this order.
constexpr std::string_view kLayouts = "tpn mppnppn mpiprocs place hostlist";
/// The translator reads these, since they concern the job's command and not its resources.
constexpr std::string_view kCommandSettings = "wd prologue epilogue ompthreads";
constexpr std::string_view kUnsupportedResources =
    "depend geometry mppnodes procs_bitmap reqattr stagein template termsig termtime trig trl var";

/// Splits the value of -l at its commas, except for those in quotes or brackets, and drops the
/// quotes.
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items(1);
  bool is_in_quotes = false;
  bool is_in_brackets = false;
  for (const char c : list) {
    is_in_brackets = c == '[' || (is_in_brackets && c != ']');
    if (c == '"' || c == '\'') {
      is_in_quotes = !is_in_quotes;
    } else if (c == ',' && !is_in_quotes && !is_in_brackets) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

/// A resource's place in the order in which they are applied: those that make chunks, those that
/// rearrange them, and then the others.
size_t turn_of(std::string_view name) {
  const std::string names = fmt::format("{} {}", kShapes, kLayouts);
  const std::vector<std::string_view> order = words_of(names);
  return static_cast<size_t>(std::ranges::find(order, name) - order.begin());
}

Result<> apply_layout(const std::string& name, const std::string& value, ResourceRequest& request,
                      Warnings& warnings) {
  if (name == "place") {
    return apply_place(request, value, warnings);
  }
  if (name == "hostlist") {
    return apply_host_list(request, value, warnings);
  }
  // In Moab, a plus sign after tpn allows more tasks on a node, but does not call for them.
  DROVER_TRY(const uint32_t count, parse_count(cut(value, '+').first));
  if (name == "mpiprocs") {
    std::ranges::for_each(request.as_chunks(), [&](Chunk& chunk) { chunk.slots = count; });
    return {};
  }
  if (const uint64_t tasks = request.total(kCores).value_or(1); name == "tpn" && tasks < count) {
    warnings.push_back(
        fmt::format("the job has only {}; beside tpn, nodes= counts tasks, so use ppn",
                    counted(tasks, "task")));
  }
  group_tasks(request, count);
  return {};
}

void remove_resource(ResourceRequest& request, std::string_view resource) {
  const auto is_it = [&](const Amount& amount) { return amount.resource == resource; };
  std::erase_if(request.job_wide, is_it);
  std::erase_if(request.licences, is_it);
  for (Chunk& chunk : request.chunks) {
    std::erase_if(chunk.amounts, is_it);
  }
}

Result<> check_name(const std::string& name, std::string_view value) {
  if (name == "ppn") {
    return fail(Fault::unknown_resource,
                "ppn belongs to nodes; join them with a colon, as in nodes=1:ppn=4");
  }
  if (is_one_of(name, kUnsupportedResources)) {
    return fail(Fault::unsupported, "the resource {} is not supported; remove it", name);
  }
  // Only the syntax is checked, since the server knows which resources the site has. A value that
  // looks like a time is taken for a slip in the name of a time limit.
  const bool is_text = validate_plain_name(name) && !parse_size(value) &&
                       value.find_first_not_of("0123456789:") != std::string_view::npos;
  if (!is_standard_resource(name) && !is_text) {
    DROVER_CHECK(site_amount(name, value));
  }
  return {};
}

tl::unexpected<Error> bad_value(const std::string& place, const std::string& name, Error error) {
  error.fault = error.fault == Fault::invalid ? Fault::bad_resource : error.fault;
  return fail_at(fmt::format("{} {}", place, name), error);
}

}  // namespace

bool is_standard_resource(std::string_view name) {
  return is_one_of(name, kShapes) || is_one_of(name, kMemories) || is_one_of(name, kLayouts) ||
         is_one_of(name, kCommandSettings) || name == "mppdepth" || is_job_resource(name) ||
         chooses_nodes(std::string(name), "");
}

Result<> ResourceList::add(const Option& option) {
  if (option.letter == 'L') {
    Warnings ignored;
    DROVER_CHECK(parse_tasks(option.value, ignored));
    // Each -L adds tasks, but those of the command line replace those of the script.
    Entry& entry = entries_[std::string(kTasks)];
    const bool adds =
        !entry.value.empty() && is_directive(entry.place) == is_directive(option.place);
    entry = {adds ? entry.value + "+" + option.value : option.value, option.place};
    return {};
  }
  for (const std::string& item : items_of(option.value)) {
    const auto [name, value] = cut(item == "wd" ? "wd=true" : std::string_view(item), '=');
    if (item.empty()) {
      return fail(Fault::malformed,
                  "nothing follows a comma in {}; remove it, or the space after it",
                  quote(option.value));
    }
    if (lowercase(item).starts_with("ppn:")) {
      return fail(Fault::malformed, "{} is not name=value; write it like nodes=1:ppn=2",
                  quote(item));
    }
    if (value && trim(*value).empty() && is_directive(option.place)) {
      warnings_->push_back(
          fmt::format("{}: {} has no value, so it asks for nothing", option.place, quote(item)));
      continue;
    }
    if (trim(value.value_or("")).empty()) {
      return fail(
          Fault::malformed,
          "{} is not name=value; write it like nodes=1:ppn=4,walltime=1:00:00, with no spaces",
          quote(item));
    }
    DROVER_CHECK(add(lowercase(trim(name)), trim(*value), option));
  }
  return {};
}

Result<> ResourceList::add(const std::string& name, std::string_view value, const Option& option) {
  const std::string known = name == "ngpus" ? std::string(kGpus) : name;
  DROVER_CHECK(check_name(known, value));
  const auto earlier = entries_.find(known);
  if (origin_ == Origin::pro && is_directive(option.place) && earlier != entries_.end()) {
    if (earlier->second.value != value) {
      warnings_->push_back(fmt::format("{} {}: as under PBS Pro, only the first one counts ({})",
                                       option.place, name, earlier->second.place));
    }
    return {};
  }
  entries_[known] = {std::string(value), option.place};
  return {};
}

std::optional<std::string> ResourceList::value(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.value);
}

Result<> ResourceList::check_no_clash() const {
  const std::pair<const std::string, Entry>* first = nullptr;
  for (const auto& entry : entries_) {
    if (!is_one_of(entry.first, kShapes) || entry.first == "ncpus") {
      continue;
    }
    // Under Torque, nodes and procs add up.
    if (first != nullptr && (first->first != "nodes" || entry.first != "procs")) {
      return fail(Fault::conflict, "{}, {}: {} and {} both say how many cores; keep one of them",
                  first->second.place, entry.second.place, first->first, entry.first);
    }
    first = &entry;
  }
  return {};
}

void ResourceList::remove_replaced(JobSpec& spec) const {
  ResourceRequest& request = spec.resources;
  const auto names_one_of = [&](std::string_view names) {
    return std::ranges::any_of(entries_,
                               [&](const auto& entry) { return is_one_of(entry.first, names); });
  };
  const bool has_shape = names_one_of(kShapes);
  const bool has_memory =
      names_one_of(kMemories) || std::ranges::any_of(entries_, [](const auto& entry) {
        return is_one_of(entry.first, kShapes) &&
               entry.second.value.find(":mem=") != std::string::npos;
      });
  if (const auto memory = request.total(kMemory); has_shape) {
    request.chunks.clear();
    request.may_pack = false;
    remove_resource(request, kCores);
    memory ? request.set_total(kMemory, *memory) : void();
  }
  if (has_memory) {
    remove_resource(request, kMemory);
  }
  for (const auto& [name, entry] : entries_) {
    const bool is_generic = name == "gres" || name == "software";
    for (const std::string_view item : split(is_generic ? entry.value : name, '%')) {
      remove_resource(request, lowercase(item.substr(0, item.find_first_of(":+@"))));
    }
  }
  std::erase_if(spec.labels, [&](const Label& label) {
    const auto [group, name] = cut(label.name, '.');
    return group == "Resource_List" && name &&
           (entries_.contains(std::string(*name)) || (has_shape && is_one_of(*name, kShapes)) ||
            (has_memory && is_one_of(*name, kMemories)));
  });
}

Result<> ResourceList::add_cores(const std::string& name, const std::string& value,
                                 ResourceRequest& request, Warnings& warnings) const {
  std::vector<Chunk> chunks;
  if (name == "nodes") {
    const auto [parts, suffix] = cut(value, '#');
    request.is_exclusive = request.is_exclusive || suffix == "excl";
    request.may_pack = true;
    DROVER_TRY(chunks,
               parse_nodes(suffix == "shared" || suffix == "excl" ? parts : value, warnings));
  } else if (name == "select") {
    DROVER_TRY(chunks, parse_select(value, warnings));
  } else if (name == kTasks) {
    DROVER_TRY(chunks, parse_tasks(value, warnings));
  } else {
    DROVER_TRY(const uint32_t count, parse_count(value));
    if (name == "ncpus") {
      return apply_ncpus(count, request, warnings);
    }
    DROVER_TRY(const uint32_t depth, parse_count(this->value("mppdepth").value_or("1")));
    chunks = {{.count = count, .amounts = {{std::string(kCores), depth}}, .may_share_node = true}};
    chunks.front().slots = depth > 1 ? std::optional(1U) : std::nullopt;
  }
  std::ranges::move(chunks, std::back_inserter(request.chunks));
  return {};
}

/// Beside nodes= with no ppn, ncpus is divided among the nodes, as PBS Pro does it.
Result<> ResourceList::apply_ncpus(uint32_t cores, ResourceRequest& request,
                                   Warnings& warnings) const {
  const uint64_t others = request.total(kCores).value_or(0);
  if (request.chunks.empty()) {
    request.job_wide.push_back({std::string(kCores), cores});
  } else if (cores < others) {
    warnings.push_back(
        fmt::format("it has no effect, since the job also asks for {} cores", others));
  } else if (cores > others && entries_.contains("nodes") &&
             lowercase(entries_.at("nodes").value).find("ppn=") == std::string::npos &&
             others == request.nodes()) {
    request.set_per_node(kCores, (cores + others - 1) / others);
  } else if (cores > others) {
    return fail(Fault::conflict,
                "it and the job's request for {} both say how many cores; keep one of them",
                counted(others, "core"));
  }
  return {};
}

Result<> ResourceList::apply_site_resource(const std::string& name, const std::string& value,
                                           ResourceRequest& request, Warnings& warnings) const {
  // Beside select=, PBS Pro takes a node's resources only inside the chunks.
  const bool is_about_nodes = is_standard_resource(name) || !entries_.contains("select");
  if (chooses_nodes(name, value) && is_about_nodes) {
    for (Chunk& chunk : request.as_chunks()) {
      DROVER_CHECK(add_requirement(chunk, name, value));
    }
  } else if (parse_size(value)) {
    DROVER_TRY(request.job_wide.emplace_back(), site_amount(name, value));
  } else {
    warnings.push_back(fmt::format(
        "it has no effect, since it {}",
        is_about_nodes ? "is neither an amount nor a node's property" : "stands outside select="));
  }
  return {};
}

Result<> ResourceList::apply(const std::string& name, const std::string& value, JobSpec& spec,
                             Warnings& warnings) const {
  if (is_one_of(name, kShapes)) {
    return add_cores(name, value, spec.resources, warnings);
  }
  if (is_one_of(name, kLayouts)) {
    return apply_layout(name, value, spec.resources, warnings);
  }
  if (is_job_resource(name)) {
    return apply_job_resource(name, value, spec, warnings);
  }
  if (name == "ompthreads") {
    DROVER_CHECK(parse_count(value));
  } else if (name == "mppdepth" && !entries_.contains("mppwidth")) {
    return fail(Fault::invalid, "it needs mppwidth, which is the number of tasks");
  } else if (!is_one_of(name, kMemories) && !is_one_of(name, kCommandSettings) &&
             name != "mppdepth") {
    return apply_site_resource(name, value, spec.resources, warnings);
  }
  return {};
}

Result<> ResourceList::apply_all_but_memory(JobSpec& spec) const {
  DROVER_CHECK(check_no_clash());
  remove_replaced(spec);
  std::multimap<size_t, std::string> turns;
  for (const auto& [name, entry] : entries_) {
    turns.emplace(turn_of(name), name);
  }
  for (const auto& [turn, name] : turns) {
    const auto& [value, place] = entries_.at(name);
    Warnings own;
    if (const Result<> applied = apply(name, value, spec, own); !applied) {
      return bad_value(place, name, applied.error());
    }
    for (const std::string& warning : own) {
      warnings_->push_back(fmt::format("{} {}: {}", place, name, warning));
    }
    spec.labels.push_back({"Resource_List." + name, value});
  }
  return {};
}

Result<std::optional<Bytes>> ResourceList::size(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    return std::nullopt;
  }
  const Result<Bytes> parsed = parse_size(found->second.value);
  if (!parsed) {
    return bad_value(found->second.place, name, parsed.error());
  }
  return *parsed;
}

/// As in Maui, the job gets the larger of the figure for the whole job and the figure for each core
/// times its cores. Virtual sizes count only if no real size is given.
Result<> ResourceList::apply_memory(JobSpec& spec) const {
  const uint64_t cores =
      std::min<uint64_t>(spec.resources.total(kCores).value_or(1), limits::kCores);
  const uint64_t tasks = parse_count(value("mppwidth").value_or("1")).value_or(1);
  std::optional<uint64_t> total = spec.resources.total(kMemory);
  bool has_real = total.has_value();
  for (const std::string name : {"mem", "pmem", "mppmem", "vmem", "pvmem"}) {
    DROVER_TRY(const auto asked, size(name));
    if (!asked) {
      continue;
    }
    const auto& [text, place] = entries_.at(name);
    const bool is_virtual = name.ends_with("vmem");
    if (is_virtual && has_real) {
      warnings_->push_back(
          fmt::format("{}: {} has no effect; only real memory is limited", place, name));
      continue;
    }
    if (*asked < mebibytes(1) && asked->count > 0 && parse_integer<uint64_t>(text)) {
      warnings_->push_back(
          fmt::format("{0}: {1}={2} means bytes; add a unit, as in {2}mb", place, name, text));
    }
    has_real = has_real || !is_virtual;
    const uint64_t per_task = name == "mppmem" ? tasks : 1;
    const uint64_t times = name.starts_with('p') ? cores : per_task;
    total =
        std::max(total.value_or(0), std::min(asked->count, (limits::kAmount / times) + 1) * times);
    spec.resources.set_total(kMemory, *total);
  }
  return {};
}

}  // namespace drover::frontend::pbs
