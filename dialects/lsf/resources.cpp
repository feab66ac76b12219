#include "dialects/lsf/resources.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/lsf/selection.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

constexpr std::string_view kSections = "select span rusage affinity order same cu";
constexpr size_t kMostTerms = 100;

/// Splits a section into its items, which have no blanks.
std::vector<std::string> items_of(std::string_view section) {
  const std::string list =
      replace_all(replace_all(replace_all(section, "&&", ","), ":", ","), " ", "");
  std::vector<std::string> items;
  for (const std::string_view item : split(list, ',')) {
    if (!item.empty()) {
      items.emplace_back(item);
    }
  }
  return items;
}

/// LSF takes the first alternative that it can meet, and Drover always the first.
std::string_view first_alternative(std::string_view text, std::string_view mark,
                                   const std::string& place, Warnings& warnings) {
  const size_t end = text.find(mark);
  if (end != std::string_view::npos) {
    warnings.push_back(place + ": the job gets the first of the alternatives");
  }
  return text.substr(0, end);
}

}  // namespace

Result<> ResourceOptions::apply(const Option& option) {
  const auto& [letter, text, place, name] = option;
  if (name == "n") {
    DROVER_TRY(shape_.tasks, parse_count(trim(cut(text, ',').first)));
  } else if (name == "nnodes") {
    DROVER_TRY(shape_.nodes, parse_count(text));
  } else if (name == "R") {
    return text.find('{') == std::string::npos ? add_requirement(option) : add_terms(option);
  } else if (name == "M" || name == "cn_mem") {
    limits_memory_ = true;
    return add_memory(replace_all(text, "!", ""), false);
  } else if (name == "gpu") {
    return set_gpus(text, place);
  } else if (name == "m") {
    hosts_ = host_constraint(text);
  }
  shape_.request.is_exclusive = shape_.request.is_exclusive || name == "x" || name == "nnodes";
  return {};
}

/// Reads a compound requirement, as in "1*{select[big]} + 8*{span[ptile=4]}".
Result<> ResourceOptions::add_terms(const Option& option) {
  const std::string text = replace_all(option.value, "} ||", "}||");
  const std::string chosen =
      fmt::format("{}}}", first_alternative(text, "}||", option.place, *warnings_));
  terms_.clear();
  for (const std::string_view term : split(chosen, '}')) {
    const size_t open = term.rfind('{');
    if (open == std::string_view::npos) {
      continue;
    }
    const std::string count =
        replace_all(replace_all(replace_all(term.substr(0, open), "+", ""), "{", ""), "*", "");
    Term& added =
        terms_.emplace_back(Term{{}, {0, std::string(term.substr(open + 1)), option.place, "R"}});
    if (!trim(count).empty()) {
      DROVER_TRY(added.slots, parse_count(trim(count)));
    }
  }
  if (terms_.size() > kMostTerms) {
    return fail(Fault::over_limit, "a requirement may have {} terms; merge some", kMostTerms);
  }
  return {};
}

/// Reads a simple requirement, as in "fast span[hosts=1] rusage[mem=4000]". Text outside the
/// brackets is a selection.
Result<> ResourceOptions::add_requirement(const Option& option) {
  for (std::string_view rest = trim(option.value); !rest.empty();) {
    const auto [before, opened] = cut(rest, '[');
    if (!opened) {
      return add_selection(before, option.place);
    }
    const auto [inside, after] = cut(*opened, ']');
    if (!after) {
      return fail(Fault::invalid, "a [ is never closed; put the whole value in quotes");
    }
    const std::string_view head = trim(before);
    const size_t start = head.find_last_of(" \t,&") + 1;
    const std::string_view selection = head.substr(0, start);
    if (const size_t first = selection.find_first_not_of(" \t,&");
        first != std::string_view::npos) {
      DROVER_CHECK(add_selection(selection.substr(first), option.place));
    }
    DROVER_CHECK(add_section(head.substr(start), inside, option.place));
    rest = trim(*after);
  }
  return {};
}

Result<> ResourceOptions::add_section(std::string_view name, std::string_view inside,
                                      const std::string& place) {
  DROVER_CHECK(check_choice(name, kSections));
  if (name == "select") {
    return add_selection(inside, place);
  }
  if (name == "affinity") {
    return add_affinity(inside, place);
  }
  if (name != "span" && name != "rusage") {
    warnings_->push_back(fmt::format("{}: {} has no effect", place, name));
    return {};
  }
  if (name == "span" && inside.find("'!',") != std::string_view::npos) {
    warnings_->push_back(place + ": ptile for each type of host has no effect");
    return {};
  }
  for (const std::string& item : items_of(first_alternative(inside, "||", place, *warnings_))) {
    DROVER_CHECK(name == "span" ? add_span(item) : add_usage(item, place));
  }
  return {};
}

Result<> ResourceOptions::add_selection(std::string_view text, const std::string& place) {
  DROVER_TRY(Selection selection, parse_selection(text, *submitter_));
  std::ranges::move(selection.constraints, std::back_inserter(shape_.properties));
  memory_per_node_ = std::max(memory_per_node_, selection.free_memory);
  has_bare_memory_ = has_bare_memory_ || selection.free_memory.has_value();
  for (const std::string& term : selection.ignored) {
    warnings_->push_back(fmt::format("{}: {} has no effect", place, quote(term)));
  }
  return {};
}

Result<> ResourceOptions::add_span(std::string_view item) {
  const auto [key, given] = cut(item, '=');
  const std::string_view text = unquoted(given.value_or(""));
  DROVER_CHECK(check_choice(key, "hosts host ptile block stripe gtile"));
  // These leave it to the scheduler where the tasks go.
  if (is_one_of(key, "stripe gtile") || is_one_of(text, "-1 !")) {
    return {};
  }
  DROVER_TRY((key.starts_with("host") ? shape_.nodes : shape_.tasks_per_node), parse_count(text));
  return {};
}

Result<> ResourceOptions::add_usage(std::string_view item, const std::string& place) {
  const auto [written, given] = cut(item, '=');
  const std::string key = lowercase(written);
  const auto [text, scope] = cut(given.value_or(""), '/');
  if (key == "mem") {
    return add_memory(given.value_or(""), true);
  }
  if (key.starts_with("ngpus")) {
    // A number of shares stands for a part of one GPU.
    const std::string_view count = key == "ngpus_shared" ? "1" : cut(text, '.').first;
    return set_gpus(fmt::format("num={}/{}", count, scope.value_or("host")), place);
  }
  if (is_one_of(key, "duration decay swp swap ut r15s r1m r15m pg io")) {
    warnings_->push_back(fmt::format("{}: {} has no effect", place, key));
    return {};
  }
  DROVER_CHECK(validate_plain_name(key));
  const bool names_disk = is_one_of(key, "tmp scratch");
  DROVER_TRY(const bool is_counted, names_disk ? cluster_->counts(key) : true);
  DROVER_TRY(const Bytes amount, is_counted ? parse_size(text) : parse_amount(text, *submitter_));
  if (!is_counted) {
    shape_.properties.push_back(disk_constraint(amount));
  } else if (scope == "host") {
    shape_.set_per_node({key, amount.count});
  } else {
    (scope == "task" ? shape_.per_task : shape_.request.job_wide).push_back({key, amount.count});
  }
  return {};
}

/// Reads the cores for each task, as in "core(4):cpubind=core" or "thread*8". The rest is about
/// binding, which the node does in its own way.
Result<> ResourceOptions::add_affinity(std::string_view text, const std::string& place) {
  const std::string unit = replace_all(text.substr(0, text.find(':')), " ", "");
  if (!unit.starts_with("core") && !unit.starts_with("thread")) {
    warnings_->push_back(place + ": affinity has no effect, except for cores and threads");
    return {};
  }
  const std::string_view inside = cut(unit, '(').second.value_or("1");
  DROVER_TRY(const uint32_t each, parse_count(inside.substr(0, inside.find_first_of(",)"))));
  DROVER_TRY(const uint32_t times, parse_count(cut(unit, '*').second.value_or("1")));
  DROVER_TRY(const uint32_t cores, parse_count(std::to_string(uint64_t{each} * times)));
  shape_.cores_per_task = cores > 1 ? std::optional(cores) : std::nullopt;
  return {};
}

Result<> ResourceOptions::add_memory(std::string_view text, bool is_usage) {
  const auto [written, scope] = cut(text, '/');
  DROVER_CHECK(check_choice(scope.value_or("host"), "host task job"));
  DROVER_TRY(const Bytes size, parse_amount(written, *submitter_));
  has_bare_memory_ =
      has_bare_memory_ || written.find_first_not_of("0123456789. ") == std::string_view::npos;
  const bool is_per_task =
      scope ? scope == "task"
            : is_usage &&
                  lowercase(submitter_->variable("RESOURCE_RESERVE_PER_TASK").value_or("")) == "y";
  std::optional<Bytes>& memory = is_per_task ? memory_per_task_ : memory_per_node_;
  memory = size.count == 0 ? memory : std::max<std::optional<Bytes>>(memory, size);
  return {};
}

/// Reads -gpu, as in "num=2:mode=exclusive_process". The mode changes nothing, since a job always
/// has its GPUs to itself.
Result<> ResourceOptions::set_gpus(std::string_view text, const std::string& place) {
  gpus_ = gpus_.value_or(Amount{std::string(kGpus), 1});
  for (const std::string& item : items_of(text == "-" ? "" : text)) {
    const auto [key, given] = cut(item, '=');
    const std::string_view value = given.value_or("");
    if (key == "num") {
      DROVER_TRY(gpus_->value, parse_count(cut(value, '/').first, 0));
      are_gpus_per_task_ = value.ends_with("/task");
    } else if (key == "gmodel") {
      gpus_->resource = std::string(kGpuTypePrefix) + lowercase(value);
    } else if (key == "gmem") {
      DROVER_TRY(const Bytes least, parse_amount(value, *submitter_));
      DROVER_TRY(const bool is_known, cluster_->describes("gmem"));
      is_known ? shape_.properties.push_back(fmt::format("gmem>={}", least.count))
               : warnings_->push_back(place +
                                      ": gmem has no effect unless nodes have a property "
                                      "such as gmem=40G; choose GPUs with gmodel");
    } else if (is_one_of(key, "mps aff block gpack glink nvlink gtile tile gvendor mig")) {
      if (value != "no") {
        warnings_->push_back(fmt::format("{}: {} has no effect", place, key));
      }
    } else if (given || !is_one_of(key, "share shared nocvd")) {  // These three qualify mps.
      DROVER_CHECK(check_choice(key, "num gmodel gmem mode j_exclusive"));
    }
  }
  return {};
}

Result<ResourceRequest> ResourceOptions::simple_request() const {
  TaskShape shape = shape_;
  if (!hosts_.empty()) {
    shape.properties.push_back(hosts_);
  }
  // To LSF, ptile is only the most that a node may have.
  if (shape.tasks_per_node && !shape.tasks && !shape.request.is_exclusive) {
    shape.tasks = 1;
  }
  if (memory_per_task_) {
    shape.per_task.push_back({std::string(kMemory), memory_per_task_->count});
  } else if (memory_per_node_) {
    shape.set_per_node({std::string(kMemory), memory_per_node_->count});
  }
  if (gpus_ && gpus_->value > 0) {
    are_gpus_per_task_ ? shape.per_task.push_back(*gpus_) : shape.set_per_node(*gpus_);
  }
  const Bytes memory = memory_per_task_.value_or(memory_per_node_.value_or(Bytes{}));
  if (memory.count > 0 && !limits_memory_) {
    shape.request.memory_rule = MemoryRule::reservation;
  }
  // Sites count a bare number in kilobytes, megabytes or gigabytes, so an odd amount is a hint.
  const bool is_unit_known = submitter_->variable("LSF_UNIT_FOR_LIMITS").has_value();
  const uint32_t sharers = memory_per_task_ ? 1 : std::min(shape.tasks.value_or(1), 10U);
  if (has_bare_memory_ && !is_unit_known && memory >= mebibytes(1'000'000)) {
    warnings_->push_back(fmt::format(
        "the job asks for {} of memory; if your site counts in kilobytes, add KB after the number "
        "or set LSF_UNIT_FOR_LIMITS=KB",
        format_size(memory)));
  } else if (has_bare_memory_ && !is_unit_known && memory.count > 0 &&
             memory < mebibytes(uint64_t{100} * sharers)) {
    warnings_->push_back(fmt::format(
        "the job gets only {} of memory; if your site counts in gigabytes, add GB after the number "
        "or set LSF_UNIT_FOR_LIMITS=GB",
        format_size(memory)));
  }
  if (!memory_per_task_ && memory_per_node_ && shape.tasks > 1) {
    warnings_->push_back(
        fmt::format("{} is taken as the memory for each node; if your site counts it for each "
                    "core, write /task after it or set RESOURCE_RESERVE_PER_TASK=Y",
                    format_size(memory)));
  }
  return request_for(shape, *submitter_);
}

Result<ResourceRequest> ResourceOptions::request() const {
  if (terms_.empty()) {
    return simple_request();
  }
  std::optional<ResourceRequest> whole;
  uint32_t left = shape_.tasks.value_or(1);
  for (const auto& [slots, requirement] : terms_) {
    ResourceOptions part = *this;
    part.shape_.tasks = slots.value_or(std::max(left, 1U));
    left -= std::min(left, *part.shape_.tasks);
    DROVER_CHECK(
        apply_each({requirement}, [&](const Option& one) { return part.add_requirement(one); }));
    DROVER_TRY(ResourceRequest request, part.simple_request());
    if (!whole) {
      whole = std::move(request);
    } else {
      std::ranges::move(request.chunks, std::back_inserter(whole->chunks));
      for (const auto& [resource, value] : request.job_wide) {
        whole->set_total(resource, std::max(value, whole->total(resource).value_or(0)));
      }
    }
  }
  return std::move(*whole);
}

}  // namespace drover::frontend::lsf
