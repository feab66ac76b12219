#include "cli/pbs/resource_list.hpp"

#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kGpus = "gpus";

bool is_among(std::string_view word, std::string_view blank_separated) {
  return std::ranges::count(split(blank_separated, ' '), word) > 0;
}

Result<uint32_t> count_of(std::string_view text, uint32_t least = 1) {
  const auto count = parse_integer<uint32_t>(text);
  if (!count || *count < least || *count > limits::kCores) {
    return fail(Fault::invalid, "{} is not a count from {} to {}", quote(text), least,
                limits::kCores);
  }
  return *count;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// One part of nodes=, such as "2:ppn=8:gpus=1:fast".
Result<Chunk> node_chunk(std::string_view part) {
  Chunk chunk;
  uint32_t cores = 1;
  const std::vector<std::string_view> items = split(part, ':');
  for (const std::string_view& item : items) {
    const auto [written_key, value] = cut(item, '=');
    const std::string key = lowercase(written_key);
    if (&item == items.data() && starts_with_digit(item)) {
      DROVER_TRY(chunk.count, count_of(item));
    } else if (key == "ppn" && value) {
      DROVER_TRY(cores, count_of(*value));
    } else if ((key == kGpus || key == "mics") && value) {
      DROVER_TRY(const uint32_t devices, count_of(*value, 0));
      chunk.amounts.push_back({key, devices});
    } else if (value || item.empty() || key == "ppn") {
      return fail(Fault::invalid, "{} cannot stand here; write it like nodes=1:ppn=4,mem=2gb",
                  quote(item));
    } else {
      chunk.properties.emplace_back(item);
    }
  }
  chunk.amounts.push_back({std::string(kCores), cores});
  return chunk;
}

/// One part of PBS Pro's select=, such as "2:ncpus=8:mem=4gb".
Result<Chunk> select_chunk(std::string_view part, Environment& environment) {
  Chunk chunk;
  uint32_t cores = 1;
  std::optional<uint32_t> ranks;
  const std::vector<std::string_view> items = split(part, ':');
  for (const std::string_view& item : items) {
    const auto [written_key, value] = cut(item, '=');
    const std::string key = lowercase(written_key);
    if (&item == items.data() && !value) {
      DROVER_TRY(chunk.count, count_of(item));
    } else if (key == "ncpus" && value) {
      DROVER_TRY(cores, count_of(*value));
    } else if (key == "mpiprocs" && value) {
      DROVER_TRY(ranks, count_of(*value));
    } else if (key == "ompthreads" && value) {
      DROVER_TRY(const uint32_t threads, count_of(*value));
      environment.variables.push_back({"OMP_NUM_THREADS", std::to_string(threads)});
    } else if (key == "mem" && value) {
      DROVER_TRY(const Bytes size, parse_size(*value));
      chunk.amounts.push_back({std::string(kMemory), size.count});
    } else if (key == "ngpus" && value) {
      DROVER_TRY(const uint32_t devices, count_of(*value, 0));
      chunk.amounts.push_back({std::string(kGpus), devices});
    } else {
      return fail(Fault::unsupported,
                  "{} is not supported in a chunk; use ncpus= and mem=", quote(item));
    }
  }
  if (ranks.value_or(cores) != cores) {  // The node file has a line for each core.
    return fail(Fault::unsupported, "mpiprocs other than ncpus is not supported; make them equal");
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

Result<> check_place(std::string_view text) {
  for (const std::string_view item : split(text, ':')) {
    if (!is_among(item, "free pack scatter vscatter shared")) {  // All the same on one node.
      return fail(Fault::unsupported, "{} is not supported; remove it", quote(item));
    }
  }
  return {};
}

Result<> apply_one(const std::string& name, const std::string& value, Draft& draft) {
  JobSpec& spec = draft.spec;
  if (name == "nodes") {
    const auto [parts, suffix] = cut(value, '#');  // Nodes are always shared.
    return add_chunks(spec, suffix == "shared" ? parts : value, node_chunk);
  }
  if (name == "select") {
    return add_chunks(spec, value,
                      [&](std::string_view part) { return select_chunk(part, draft.added); });
  }
  if (name == "place") {
    return check_place(value);
  }
  if (name == "ncpus" || name == "procs" || name == kGpus) {
    DROVER_TRY(const uint32_t count, count_of(value, name == kGpus ? 0 : 1));
    spec.resources.job_wide.push_back({std::string(name == kGpus ? kGpus : kCores), count});
  } else if (name == "walltime" || name == "cput" || name == "pcput") {
    DROVER_TRY(const Duration limit, parse_duration(value));
    if (limit == Duration(0)) {
      return fail(Fault::invalid,
                  "a limit of zero would stop the job at once; raise it or leave it out");
    }
    auto& cpu_limit = name == "cput" ? spec.cpu_limit : spec.command.max_process_cpu;
    (name == "walltime" ? spec.time_limit : cpu_limit) = limit;
  } else if (name == "file") {
    DROVER_TRY(spec.command.max_file_size, parse_size(value));
  } else if (name == "nice") {
    DROVER_TRY(spec.command.nice, count_of(value, 0));
  }
  return {};
}

Result<> check_name(const std::string& name) {
  if (is_among(name,
               "nodes select place ncpus procs gpus walltime cput pcput file nice other mem vmem "
               "pmem pvmem")) {
    return {};
  }
  if (name == "ppn") {
    return fail(Fault::unknown_resource,
                "ppn belongs to nodes; join them with a colon, as in nodes=1:ppn=4");
  }
  if (is_among(name,
               "arch opsys host software prologue epilogue size feature qos partition advres "
               "hostlist gres "
               "naccesspolicy nallocpolicy nodeset flags tpn signal deadline minwclimit")) {
    return fail(Fault::unsupported, "the resource {} is not supported; remove it", name);
  }
  return fail(Fault::unknown_resource,
              "{} is not a resource; the usual ones are nodes, ncpus, mem and walltime",
              quote(name));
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
    if (trim(value.value_or("")).empty()) {
      return fail(
          Fault::malformed,
          "{} is not name=value; write it like nodes=1:ppn=4,walltime=1:00:00, with no spaces",
          quote(item));
    }
    const std::string known = lowercase(trim(name));
    DROVER_CHECK(check_name(known));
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
                  entries_.at(other).place, one, other);
    }
  }
  return {};
}

Result<> ResourceList::apply_all_but_memory(Draft& draft) const {
  DROVER_CHECK(check_no_clash());
  for (const auto& [name, entry] : entries_) {
    if (const Result<> applied = apply_one(name, entry.value, draft); !applied) {
      return bad_value(entry.place, name, applied.error());
    }
    draft.spec.labels.push_back({"Resource_List." + name, entry.value});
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

/// The larger of the figure for the whole job and that per core, as Maui has it. Virtual sizes
/// count only where no real one is given.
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

}  // namespace drover::cli::pbs
