#include "runtime/hook/job_fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {
namespace {

using Spec = const JobSpec&;
using Context = const HookContext&;
using Value = const HookValue&;

template <class Number>
HookValue number(const std::optional<Number>& value) {
  return value ? HookValue(static_cast<double>(*value)) : HookValue();
}

HookValue text(const std::string& value) {
  return value.empty() ? HookValue() : HookValue(std::string_view(value));
}

template <std::string JobSpec::* Field>
constexpr HookField text_field(std::string_view name) {
  return {name, [](Spec job, Context) { return text(job.*Field); },
          [](JobSpec& job, Value value) {
            const auto* given = std::get_if<std::string_view>(&value);
            job.*Field = given == nullptr ? "" : *given;
            return given != nullptr || std::holds_alternative<std::monostate>(value);
          },
          "text or nil"};
}

template <bool JobSpec::* Field>
constexpr HookField flag_field(std::string_view name, bool is_alterable) {
  return {name, [](Spec job, Context) { return HookValue(job.*Field); },
          [](JobSpec& job, Value value) {
            job.*Field = value == HookValue(true);
            return std::holds_alternative<bool>(value);
          },
          "true or false", is_alterable};
}

/// Returns the value as a whole number, if it is a number within the bounds.
std::optional<int64_t> within(Value value, double least, double most) {
  const auto* given = std::get_if<double>(&value);
  return given != nullptr && *given >= least && *given <= most ? std::optional(std::llround(*given))
                                                               : std::nullopt;
}

bool set_total(JobSpec& job, std::string_view resource, std::optional<int64_t> amount) {
  if (amount) {
    job.resources.set_total(resource, static_cast<uint64_t>(*amount));
  }
  return amount.has_value();
}

HookValue cores_of(Spec job, Context context) {
  const QueueConfig* queue = context.config->policy.queue(cut(job.queue, ',').first);
  return number(std::optional(job.resources.total(kCores).value_or(
      (queue == nullptr ? 1 : queue->default_cores) * job.resources.nodes().value_or(1))));
}

HookValue gpus_of(Spec job, Context /*context*/) {
  return static_cast<double>(job.resources.total(kGpus).value_or(0)) +
         (static_cast<double>(job.resources.total(kGpuShare).value_or(0)) / kWholeGpu);
}

bool set_time(JobSpec& job, Value value) {
  const auto seconds = within(value, 1, static_cast<double>(whole_seconds(limits::kDuration)));
  job.time_limit =
      seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : job.time_limit;
  return seconds.has_value();
}

bool set_priority(JobSpec& job, Value value) {
  const auto priority = within(value, limits::kLowestPriority, limits::kHighestPriority);
  job.priority = static_cast<int32_t>(priority.value_or(job.priority));
  return priority.has_value();
}

HookValue properties_of(Spec job, Context /*context*/) {
  std::vector<std::string> all;
  for (const Chunk& chunk : job.resources.chunks) {
    std::ranges::copy_if(chunk.properties, std::back_inserter(all),
                         [&](const std::string& one) { return std::ranges::count(all, one) == 0; });
  }
  return all;
}

bool add_property(JobSpec& job, Value value) {
  const auto* constraint = std::get_if<std::string_view>(&value);
  if (constraint != nullptr) {
    job.resources.add_property(*constraint);
  }
  return constraint != nullptr;
}

bool set_container(JobSpec& job, Value value) {
  const auto* image = std::get_if<std::string_view>(&value);
  if (std::optional<Container>& container = job.command.container; image != nullptr) {
    container = container.value_or(Container{});
    container->image = *image;
  }
  return image != nullptr;
}

constexpr auto kFields = std::to_array<HookField>({
    {"cores", cores_of,
     [](JobSpec& job, Value value) {
       return set_total(job, kCores, within(value, 1, limits::kCores));
     },
     "a number of cores"},
    {"memory", [](Spec job, Context) { return number(job.resources.total(kMemory)); },
     [](JobSpec& job, Value value) {
       return set_total(job, kMemory, within(value, 1, limits::kAmount));
     },
     "a number of bytes, such as 4 * GiB"},
    {"time",
     [](Spec job, Context) {
       return job.time_limit ? HookValue(static_cast<double>(whole_seconds(*job.time_limit)))
                             : HookValue();
     },
     set_time, "a number of seconds, such as 2 * hours"},
    {"gpus", gpus_of,
     [](JobSpec& job, Value value) {
       return set_total(job, kGpus, within(value, 0, limits::kCores));
     },
     "a number of GPUs"},
    text_field<&JobSpec::queue>("queue"),
    text_field<&JobSpec::account>("account"),
    text_field<&JobSpec::qos>("qos"),
    text_field<&JobSpec::name>("name"),
    text_field<&JobSpec::reservation>("reservation"),
    flag_field<&JobSpec::hold>("hold", false),
    flag_field<&JobSpec::rerunnable>("rerunnable", true),
    {"priority", [](Spec job, Context) { return number(std::optional(job.priority)); },
     set_priority, "a number from -1024 to 1023"},
    {"requires", [](Spec, Context) { return HookValue(); }, add_property,
     "a property or a constraint"},
    {"container",
     [](Spec job, Context) {
       return job.command.container ? text(job.command.container->image) : HookValue();
     },
     set_container, "an image", false},
    {"properties", properties_of},
    {"nodes",
     [](Spec job, Context) {
       return number(std::optional(load_of(footprint_of(job.resources))[LimitedResource::nodes]));
     }},
    {"size", [](Spec job, Context) { return number(std::optional(job.size())); }},
    {"exclusive", [](Spec job, Context) { return HookValue(job.resources.is_exclusive); }},
    {"interactive", [](Spec job, Context) { return HookValue(job.command.is_interactive); }},
    {"campaign", [](Spec job, Context) { return text(job.campaign); }},
    {"directory", [](Spec job, Context) { return text(job.command.directory); }},
    {"arguments", [](Spec job, Context) { return HookValue(job.command.arguments); }},
    {"script",
     [](Spec job, Context context) {
       return job.command.script ? HookValue(context.script(*job.command.script)) : HookValue();
     }},
    {"user", [](Spec, Context context) { return text(context.owner->user); }},
    {"groups", [](Spec, Context context) { return HookValue(context.owner->groups); }},
    {"host", [](Spec, Context context) { return text(context.caller->host); }},
    {"by_operator", [](Spec, Context context) { return HookValue(context.caller->is_staff()); }},
    {"now",
     [](Spec, Context context) {
       return number(std::optional(whole_seconds(context.now.time_since_epoch())));
     }},
});

}  // namespace

const HookField* find_hook_field(std::string_view name) {
  const auto* found = std::ranges::find(kFields, name, &HookField::name);
  return found == kFields.end() ? nullptr : found;
}

std::string describe(const HookValue& value) {
  return std::visit(Overloaded{[](std::monostate /*nil*/) { return std::string("nil"); },
                               [](const std::vector<std::string>& list) { return join(list, ","); },
                               [](const auto& plain) { return fmt::format("{}", plain); }},
                    value);
}

}  // namespace drover
