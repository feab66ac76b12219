#include "dialects/pbs/resource_list.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"
#include "os/host.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kBuiltIn =
    "nodes select ncpus procs gpus gres software walltime cput pcput file nice other mem vmem pmem "
    "pvmem qos advres partition signal deadline";
constexpr std::string_view kShapes = "nodes select ncpus procs";
constexpr std::string_view kMemories = "mem pmem vmem pvmem";
constexpr std::string_view kQualifiers = "arch feature host hostlist naccesspolicy opsys place";

Result<Amount> site_amount(std::string_view name, std::string_view value) {
  const Result<Bytes> amount = parse_size(value);
  if (!amount || !validate_plain_name(name) || name == kCores || name == kMemory) {
    return fail(Fault::unknown_resource,
                "{} is not a resource; the usual ones are nodes, ncpus, mem and walltime",
                quote(name));
  }
  return Amount{lowercase(name), amount->count};
}

/// Reads gres= or software=, as in "matlab", "matlab:2" or "matlab+2%gpus:1".
Result<> add_generic(ResourceRequest& request, std::string_view list) {
  for (const std::string_view item : split(list, '%')) {
    const auto [name, count] = cut(item, item.find(':') == std::string_view::npos ? '+' : ':');
    DROVER_TRY(request.job_wide.emplace_back(), site_amount(name, count.value_or("1")));
  }
  return {};
}

/// Reads one part of nodes=, as in "2:ppn=8:gpus=1:fast".
Result<Chunk> node_chunk(std::string_view part) {
  Chunk chunk;
  uint32_t cores = 1;
  const std::vector<std::string_view> items = split(part, ':');
  for (const std::string_view& item : items) {
    const auto [written_key, value] = cut(item, '=');
    const std::string key = lowercase(written_key);
    if (&item == items.data() && starts_with_digit(item)) {
      DROVER_TRY(chunk.count, parse_count(item));
    } else if (is_one_of(key, "ppn ncpus") && value) {
      DROVER_TRY(cores, parse_count(*value));
    } else if (key == "mem" && value) {
      DROVER_TRY(const Bytes size, parse_size(*value));
      chunk.amounts.push_back({std::string(kMemory), size.count});
    } else if ((key == kGpus || key == "mics") && value) {
      DROVER_TRY(const uint32_t devices, parse_count(*value, 0));
      chunk.amounts.push_back({key, devices});
    } else if (value || item.empty() || key == "ppn") {
      return fail(Fault::invalid, "{} cannot stand here; write it like nodes=1:ppn=4,mem=2gb",
                  quote(item));
    } else {
      // The GPU modes are dropped, since a job always has its GPUs to itself.
      if (!is_one_of(key, "exclusive_thread exclusive exclusive_process default shared reseterr")) {
        chunk.properties.emplace_back(item);
      }
    }
  }
  chunk.amounts.push_back({std::string(kCores), cores});
  return chunk;
}

/// Reads one part of PBS Pro's select=, as in "2:ncpus=8:mem=4gb".
Result<Chunk> select_chunk(std::string_view part) {
  Chunk chunk{.may_share_node = true, .slots = 1};
  uint32_t cores = 1;
  const std::vector<std::string_view> items = split(part, ':');
  for (const std::string_view& item : items) {
    const auto [written_key, value] = cut(item, '=');
    const std::string key = lowercase(written_key);
    if (&item == items.data() && !value) {
      DROVER_TRY(chunk.count, parse_count(item));
    } else if (key == "ncpus" && value) {
      DROVER_TRY(cores, parse_count(*value));
    } else if (key == "mpiprocs" && value) {
      DROVER_TRY(chunk.slots, parse_count(*value));
    } else if (key == "ompthreads" && value) {
      // It is only checked here. The translator turns it into OMP_NUM_THREADS.
      DROVER_CHECK(parse_count(*value));
    } else if (key == "mem" && value) {
      DROVER_TRY(const Bytes size, parse_size(*value));
      chunk.amounts.push_back({std::string(kMemory), size.count});
    } else if (key == "ngpus" && value) {
      DROVER_TRY(const uint32_t devices, parse_count(*value, 0));
      chunk.amounts.push_back({std::string(kGpus), devices});
    } else if (is_one_of(key, "host vnode arch") && value) {
      chunk.properties.emplace_back(*value);
    } else {
      DROVER_TRY(chunk.amounts.emplace_back(), site_amount(key, value.value_or("")));
    }
  }
  chunk.amounts.push_back({std::string(kCores), cores});
  return chunk;
}

template <class Parse>
Result<> add_chunks(JobSpec& spec, std::string_view text, Parse parse) {
  for (const std::string_view part : split(text, '+')) {
    DROVER_TRY(Chunk chunk, parse(part));
    spec.resources.chunks.push_back(std::move(chunk));
  }
  return {};
}

/// Merges all chunks into one, for place=pack.
Chunk packed(const std::vector<Chunk>& chunks) {
  Chunk whole{.slots = 0};
  for (const Chunk& chunk : chunks) {
    for (const auto& [resource, value] : chunk.amounts) {
      const uint64_t times = chunk.count;
      whole.amounts.push_back({resource, std::min(value, (limits::kAmount / times) + 1) * times});
      const uint64_t slots = resource == kCores ? chunk.slots.value_or(value) * times : 0;
      whole.slots = std::min<uint64_t>(*whole.slots + slots, limits::kCores + 1);
    }
    whole.properties.insert(whole.properties.end(), chunk.properties.begin(),
                            chunk.properties.end());
  }
  return whole;
}

Result<> apply_place(ResourceRequest& request, std::string_view text) {
  for (const std::string_view item : split(text, ':')) {
    if (is_one_of(item, "excl exclhost")) {
      request.is_exclusive = true;
    } else if (is_one_of(item, "scatter vscatter")) {
      std::ranges::for_each(request.chunks, [](Chunk& chunk) { chunk.may_share_node = false; });
    } else if (item == "pack" && !request.chunks.empty()) {
      request.chunks = {packed(request.chunks)};
    } else if (!is_one_of(item, "free pack shared")) {
      return fail(Fault::unsupported, "{} is not supported; remove it", quote(item));
    }
  }
  return {};
}

/// Applies a resource that modifies the chunks, such as place= or feature=. It must come after all
/// the chunks have been added.
Result<> apply_qualifier(const std::string& name, const std::string& value,
                         ResourceRequest& request) {
  if (name == "place") {
    return apply_place(request, value);
  }
  if (name == "naccesspolicy") {
    request.is_exclusive = lowercase(value) == "singlejob";
    return is_one_of(lowercase(value), "singlejob shared")
               ? Result<>{}
               : fail(Fault::unsupported, "{} is not supported; use singlejob or shared",
                      quote(value));
  }
  if (name == "hostlist" && value.find_first_of(":+,") != std::string::npos) {
    return fail(Fault::unsupported,
                "a list of hosts is not supported here; write it like nodes=n1+n2");
  }
  for (Chunk& chunk : request.as_chunks()) {
    for (const std::string_view property : split(value, ':')) {
      chunk.properties.push_back(is_one_of(name, "opsys arch") ? lowercase(property)
                                                               : std::string(property));
    }
  }
  return {};
}

/// Applies a resource that Torque only passes on to Maui or Moab.
Result<> apply_scheduler_resource(const std::string& name, const std::string& value,
                                  JobSpec& spec) {
  if (name == "signal") {
    DROVER_TRY(spec.warning,
               parse_warning(value.find('@') == std::string::npos ? value + "@60" : value));
  } else if (name == "deadline") {
    DROVER_TRY(spec.deadline, parse_moment(value, os::now()));
  } else if (name == "partition") {
    return lowercase(value) == "all" || lowercase(value) == "default" ? Result<>{}
                                                                      : unsupported("a partition");
  } else {
    (name == "qos" ? spec.qos : spec.reservation) = value;
  }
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

Result<> apply_limit(const std::string& name, const std::string& value, JobSpec& spec) {
  if (name == "file") {
    return parse_size(value).map([&](Bytes size) { spec.command.max_file_size = size; });
  }
  if (name == "nice") {
    constexpr uint32_t kTooNice = 20;
    spec.command.nice = parse_integer<uint32_t>(value).value_or(kTooNice);
    return spec.command.nice < kTooNice
               ? Result<>{}
               : fail(Fault::invalid, "{} is not from 0 to 19", quote(value));
  }
  DROVER_TRY(const Duration limit, parse_duration(value));
  if (limit == Duration(0)) {
    return fail(Fault::invalid,
                "a limit of zero would stop the job at once; raise it or leave it out");
  }
  auto& cpu_limit = name == "cput" ? spec.cpu_limit : spec.command.max_process_cpu;
  (name == "walltime" ? spec.time_limit : cpu_limit) = limit;
  return {};
}

Result<> apply_one(const std::string& name, const std::string& value, Draft& draft) {
  JobSpec& spec = draft.spec;
  if (is_one_of(name, "qos advres partition signal deadline")) {
    return apply_scheduler_resource(name, value, spec);
  }
  if (name == "nodes") {
    const auto [parts, suffix] = cut(value, '#');
    spec.resources.is_exclusive = spec.resources.is_exclusive || suffix == "excl";
    spec.resources.may_pack = true;
    return add_chunks(spec, suffix == "shared" || suffix == "excl" ? parts : value, node_chunk);
  }
  if (name == "select") {
    return add_chunks(spec, value, select_chunk);
  }
  if (name == "gres" || name == "software") {
    return add_generic(spec.resources, value);
  }
  if (name == "procs") {
    DROVER_TRY(const uint32_t count, parse_count(value));
    spec.resources.chunks.push_back(
        {.count = count, .amounts = {{std::string(kCores), 1}}, .may_share_node = true});
  } else if (name == "ncpus" || name == kGpus) {
    DROVER_TRY(const uint32_t count, parse_count(value, name == kGpus ? 0 : 1));
    spec.resources.job_wide.push_back({std::string(name == kGpus ? kGpus : kCores), count});
  } else if (is_one_of(name, "walltime cput pcput file nice")) {
    return apply_limit(name, value, spec);
  } else if (!is_one_of(name, kBuiltIn)) {
    DROVER_TRY(spec.resources.job_wide.emplace_back(), site_amount(name, value));
  }
  return {};
}

Result<> check_name(const std::string& name, std::string_view value) {
  if (is_one_of(name, kBuiltIn) || is_one_of(name, kQualifiers)) {
    return {};
  }
  if (name == "ppn") {
    return fail(Fault::unknown_resource,
                "ppn belongs to nodes; join them with a colon, as in nodes=1:ppn=4");
  }
  if (is_one_of(name, "prologue epilogue size nallocpolicy nodeset flags tpn minwclimit")) {
    return fail(Fault::unsupported, "the resource {} is not supported; remove it", name);
  }
  // Only the syntax is checked, since the server knows which resources the site has.
  DROVER_CHECK(site_amount(name, value));
  return {};
}

tl::unexpected<Error> bad_value(const std::string& place, const std::string& name, Error error) {
  error.fault = error.fault == Fault::invalid ? Fault::bad_resource : error.fault;
  return fail_at(fmt::format("{} {}", place, name), error);
}

}  // namespace

Result<> ResourceList::add(const Option& option) {
  for (const std::string_view item : split(option.value, ',')) {
    const auto [name, value] = cut(item, '=');
    if (item.empty()) {
      return fail(Fault::malformed,
                  "nothing follows a comma in {}; remove it, or the space after it",
                  quote(option.value));
    }
    if (lowercase(item).starts_with("ppn:")) {
      return fail(Fault::malformed, "{} is not name=value; write it like nodes=1:ppn=2",
                  quote(item));
    }
    if (trim(value.value_or("")).empty()) {
      return fail(
          Fault::malformed,
          "{} is not name=value; write it like nodes=1:ppn=4,walltime=1:00:00, with no spaces",
          quote(item));
    }
    const std::string written = lowercase(trim(name));
    const std::string known = written == "ngpus" ? std::string(kGpus) : written;
    DROVER_CHECK(check_name(known, trim(*value)));
    entries_[known] = {std::string(trim(*value)), option.place};
  }
  return {};
}

Result<> ResourceList::check_no_clash() const {
  constexpr std::array<std::pair<const char*, const char*>, 5> kClashes = {{{"nodes", "ncpus"},
                                                                            {"nodes", "select"},
                                                                            {"select", "ncpus"},
                                                                            {"select", "procs"},
                                                                            {"procs", "ncpus"}}};
  for (const auto& [one, other] : kClashes) {
    if (entries_.contains(one) && entries_.contains(other)) {
      return fail(Fault::conflict, "{}: {} and {} both say how many cores; keep one of them",
                  entries_.at(one).place + ", " + entries_.at(other).place, one, other);
    }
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
      remove_resource(request, lowercase(item.substr(0, item.find_first_of(":+"))));
    }
  }
  std::erase_if(spec.labels, [&](const Label& label) {
    const auto [group, name] = cut(label.name, '.');
    return group == "Resource_List" && name &&
           (entries_.contains(std::string(*name)) || (has_shape && is_one_of(*name, kShapes)) ||
            (has_memory && is_one_of(*name, kMemories)));
  });
}

Result<> ResourceList::apply_all_but_memory(Draft& draft) const {
  DROVER_CHECK(check_no_clash());
  remove_replaced(draft.spec);
  for (const bool qualifies : {false, true}) {
    for (const auto& [name, entry] : entries_) {
      if (is_one_of(name, kQualifiers) != qualifies) {
        continue;
      }
      const Result<> applied = qualifies ? apply_qualifier(name, entry.value, draft.spec.resources)
                                         : apply_one(name, entry.value, draft);
      if (!applied) {
        return bad_value(entry.place, name, applied.error());
      }
      draft.spec.labels.push_back({"Resource_List." + name, entry.value});
    }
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
Result<> ResourceList::apply_memory(JobSpec& spec, std::vector<std::string>& warnings) const {
  const uint64_t cores =
      std::min<uint64_t>(spec.resources.total(kCores).value_or(1), limits::kCores);
  std::optional<uint64_t> total = spec.resources.total(kMemory);
  bool has_real = total.has_value();
  for (const std::string name : {"mem", "pmem", "vmem", "pvmem"}) {
    DROVER_TRY(const auto asked, size(name));
    if (!asked) {
      continue;
    }
    const auto& [value, place] = entries_.at(name);
    const bool is_virtual = name.ends_with("vmem");
    if (is_virtual && has_real) {
      warnings.push_back(
          fmt::format("{}: {} has no effect; only real memory is limited", place, name));
      continue;
    }
    if (*asked < mebibytes(1) && asked->count > 0 && parse_integer<uint64_t>(value)) {
      warnings.push_back(
          fmt::format("{0}: {1}={2} means bytes; add a unit, as in {2}mb", place, name, value));
    }
    has_real = has_real || !is_virtual;
    const uint64_t times = name.starts_with('p') ? cores : 1;
    total =
        std::max(total.value_or(0), std::min(asked->count, (limits::kAmount / times) + 1) * times);
    spec.resources.set_total(kMemory, *total);
  }
  return {};
}

}  // namespace drover::frontend::pbs
