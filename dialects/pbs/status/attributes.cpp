#include "dialects/pbs/status/attributes.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "client/connection/queries.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr int32_t kSignalBase = 256;
constexpr int32_t kDeletedWhileQueued = 271;

class Attributes {
 public:
  explicit Attributes(const JobSpec& spec) : spec_(&spec) { list_.reserve(kUsualAttributes); }

  void add(std::string_view name, std::string value) {
    Attribute& added = list_.emplace_back();
    added.name = name;
    added.value = std::move(value);
  }
  void add_time(std::string_view name, const std::optional<Time>& time) {
    if (time) {
      list_.push_back({std::string(name), *time});
    }
  }
  void add_variables(SharedVariables variables) {
    list_.push_back({"Variable_List", std::move(variables)});
  }
  void add_if_set(std::string_view name, std::string value) {
    if (!value.empty()) {
      add(name, std::move(value));
    }
  }
  void add_label(std::string_view name, std::string_view otherwise = "") {
    add_if_set(name, label(name, otherwise));
  }

  [[nodiscard]] std::string label(std::string_view name, std::string_view otherwise) const {
    return spec_->label(name).value_or(std::string(otherwise));
  }

  std::vector<Attribute> take() { return std::move(list_); }

 private:
  static constexpr size_t kUsualAttributes = 48;

  const JobSpec* spec_;
  std::vector<Attribute> list_;
};

void add_resource_list(Attributes& attributes, const JobSpec& spec, Variant variant) {
  constexpr std::string_view kGroup = "Resource_List.";
  std::map<std::string, std::string> resources;
  for (const auto& [name, value, is_private] : spec.labels) {
    if (name.starts_with(kGroup)) {
      resources[name.substr(kGroup.size())] = value;
    }
  }
  const Resources asked = spec.resources.totals();
  if (std::ranges::none_of(std::array{"ncpus", "procs", "select", "size", "mppwidth"},
                           [&](const char* name) { return resources.contains(name); })) {
    const uint64_t nodes = spec.resources.nodes().value_or(1);
    resources.try_emplace("nodes", fmt::format("{}:ppn={}", nodes, asked.cores / nodes));
  }
  resources["nodect"] = std::to_string(spec.resources.nodes().value_or(1));
  if (variant == Variant::pro) {
    resources["ncpus"] = std::to_string(asked.cores);
  }
  if (asked.memory.count > 0) {
    resources["mem"] = size_text(asked.memory);
  }
  if (spec.time_limit) {
    resources["walltime"] = format_clock(*spec.time_limit);
  }
  if (spec.cpu_limit) {
    resources["cput"] = format_clock(*spec.cpu_limit);
  }
  for (const auto& [name, value] : resources) {
    attributes.add(std::string(kGroup) + name, value);
  }
}

void add_resources_used(Attributes& attributes, const JobStatus& status, Time now) {
  if (const auto& used = status.outcome.usage) {
    attributes.add("resources_used.cput", format_clock(used->cpu));
    attributes.add("resources_used.mem",
                   fmt::format("{}kb", used->peak_memory.count / kibibytes(1).count));
  }
  if (const auto ran = status.run_time(now)) {
    attributes.add("resources_used.walltime", format_clock(*ran));
  }
}

void add_progress(Attributes& all, const JobView& job, Time now, Variant variant) {
  const JobSpec& spec = job.definition.spec;
  const JobStatus& status = job.status;
  const bool is_pro = variant == Variant::pro;
  const auto code = exit_status(status, variant);
  if (const auto undelivered = describe_undelivered(job.id, status); code) {
    all.add("comment",
            "Job " + describe_end(status) + (undelivered ? ", but " + *undelivered : ""));
  } else if (status.is_held()) {
    all.add_label("hold_reason");
  }
  if (status.state != State::held && status.state != State::waiting) {
    all.add_time("etime", status.queued_since.value_or(job.definition.submitted));
  }
  all.add_if_set(is_pro ? "Exit_status" : "exit_status", code ? std::to_string(*code) : "");
  all.add_if_set(is_pro ? "array_index" : "job_array_id",
                 job.id.index ? std::to_string(*job.id.index) : "");
  all.add_if_set("array", is_pro && is_whole_array(job) ? "True" : "");
  all.add_if_set(is_pro ? "array_indices_submitted" : "job_array_request",
                 is_whole_array(job) ? to_string(spec.array.value()) : "");
  all.add_time(is_pro ? "stime" : "start_time", status.started);
  if (is_on_node(status.state) && spec.time_limit && !is_whole_array(job) && !is_pro) {
    all.add("Walltime.Remaining",
            std::to_string(whole_seconds(status.time_limit(spec).value_or(*spec.time_limit) -
                                         status.run_time(now).value_or(Duration(0)))));
  }
  all.add_if_set(is_pro ? "run_count" : "start_count",
                 status.attempts > 0 ? std::to_string(status.attempts) : "");
  all.add_time(is_pro ? "obittime" : "comp_time", status.ended);
}

}  // namespace

VariableList::VariableList(Environment stored) {
  for (auto& [name, value, is_template, is_unset_if_empty] : stored.variables) {
    is_template ? static_cast<void>(given_.erase(name))
                : static_cast<void>(given_.insert_or_assign(std::move(name), std::move(value)));
  }
}

SharedVariables VariableList::after(std::vector<Variable> origin) {
  const auto is_same = [](const Variable& one, const Variable& other) {
    return one.name == other.name && one.value == other.value;
  };
  if (shown_ && std::ranges::mismatch(origin, shown_->variables, is_same).in1 == origin.end()) {
    return shown_;
  }
  Environment shown{origin};
  shown.variables.reserve(origin.size() + given_.size());
  for (const auto& [name, value] : given_) {
    if (std::ranges::count(origin, name, &Variable::name) == 0) {
      shown.variables.push_back({name, value});
    }
  }
  return shown_ = std::make_shared<const Environment>(std::move(shown));
}

std::string full_id(const JobId& id, bool is_array, const std::string& server) {
  return fmt::format("{}{}.{}", to_string(id), is_array ? "[]" : "", server);
}

std::string hold_types(const JobStatus& status) {
  const std::string types = std::string(status.is_held_by_user ? "u" : "") +
                            (status.is_held_by_operator ? "o" : "") +
                            (status.awaits_dependencies || status.system_hold ? "s" : "");
  return types.empty() ? "n" : types;
}

char state_letter(const JobView& job, Variant variant) {
  const JobStatus& status = job.status;
  if (variant == Variant::pro && has_ended(status.state)) {
    return job.id.index ? 'X' : 'F';
  }
  if (variant == Variant::pro && status.array && status.started) {
    return 'B';
  }
  const bool awaits_time =
      job.id.index ? job.definition.spec.dependencies.empty() : status.awaits_time;
  switch (status.state) {
    case State::queued:
      return 'Q';
    case State::held:
      return 'H';
    case State::waiting:
      return awaits_time && !status.awaits_dependencies ? 'W' : 'H';
    case State::running:
      return 'R';
    case State::suspended:
      return 'S';
    case State::exiting:
      return 'E';
    case State::succeeded:
    case State::failed:
    case State::cancelled:
      return 'C';
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

StateSet states_for_letters(std::string_view letters) {
  using enum State;
  // An array that has begun may be in any live state.
  static constexpr auto kStatesByLetter =
      std::to_array<std::pair<char, StateSet>>({{'Q', {queued}},
                                                {'H', {held, waiting}},
                                                {'W', {waiting}},
                                                {'R', {running}},
                                                {'S', {suspended}},
                                                {'E', {exiting}},
                                                {'B', kLiveStates},
                                                {'C', kEndedStates},
                                                {'F', kEndedStates},
                                                {'X', kEndedStates}});
  StateSet states;
  for (const auto& [letter, meant] : kStatesByLetter) {
    states = letters.find(letter) == std::string_view::npos ? states : states | meant;
  }
  return states;
}

std::string job_name(const JobView& job) {
  std::string name = job.definition.spec.name;
  std::ranges::replace(name, ' ', '_');
  return job.id.index ? fmt::format("{}-{}", name, *job.id.index) : name;
}

std::optional<int32_t> exit_status(const JobStatus& status, Variant variant) {
  constexpr auto kCodes = std::to_array<std::pair<Reason, int32_t>>({{Reason::bad_directory, -2},
                                                                     {Reason::prologue, -2},
                                                                     {Reason::stage_in, -1},
                                                                     {Reason::stage_out, -2},
                                                                     {Reason::lost, -4},
                                                                     {Reason::bad_command, -8},
                                                                     {Reason::bad_output, -9},
                                                                     {Reason::memory_limit, -10},
                                                                     {Reason::time_limit, -11},
                                                                     {Reason::cpu_limit, -12}});
  const Outcome& outcome = status.outcome;
  if (!has_ended(status.state)) {
    return std::nullopt;
  }
  // PBS Pro has its own codes for the limits. Torque's -11 would mean a rerun there.
  constexpr auto kProCodes = std::to_array<std::pair<Reason, int32_t>>(
      {{Reason::memory_limit, -27}, {Reason::cpu_limit, -28}, {Reason::time_limit, -29}});
  for (const auto& [reason, code] : kProCodes) {
    if (outcome.reason == reason && variant == Variant::pro) {
      return code;
    }
  }
  for (const auto& [reason, code] : kCodes) {
    if (outcome.reason == reason) {
      return code;
    }
  }
  if (outcome.signal) {
    return kSignalBase + *outcome.signal;
  }
  // A deleted job that caught TERM and exited with 0 must not look like a success.
  const bool has_code = outcome.exit_code.value_or(0) != 0 || status.state == State::succeeded;
  return has_code ? outcome.exit_code : kDeletedWhileQueued;
}

std::optional<std::string> exec_host(const JobStatus& status, Variant variant) {
  if (!status.allocation || !status.started) {
    return std::nullopt;
  }
  std::vector<std::string> hosts;
  for (const NodeShare& share : status.allocation->shares) {
    const uint32_t cores = share.resources.cores;
    const std::string more =
        variant == Variant::pro ? fmt::format("*{}", cores) : fmt::format("-{}", cores - 1);
    hosts.push_back(share.node + "/0" + (cores <= 1 ? "" : more));
  }
  return join(hosts, "+");
}

std::string size_text(Bytes size) {
  constexpr std::array kUnits = {"b", "kb", "mb", "gb", "tb"};
  size_t unit = 0;
  for (; unit + 1 < kUnits.size() && size.count != 0 && size.count % 1024 == 0; ++unit) {
    size.count /= 1024;
  }
  return fmt::format("{}{}", size.count, kUnits.at(unit));
}

std::vector<Attribute> attributes_of(const JobView& job, const std::string& server, Time now,
                                     Variant variant, VariableList* variables) {
  const JobSpec& spec = job.definition.spec;
  const JobStatus& status = job.status;
  const Time submitted = job.definition.submitted;
  Attributes all(spec);
  const std::string host = all.label("submit_host", job.definition.submit_host);
  const std::string directory =
      all.label("init_work_dir", resolve_path(job, spec.command.directory, server));
  const auto path = [&](const std::string& pattern) {
    std::string filled = resolve_path(job, pattern, server);
    if (is_whole_array(job) && pattern.ends_with("{index}")) {
      filled.pop_back();  // A whole array has no index, so the separator before it goes too.
    }
    return is_redacted(job) ? "" : fmt::format("{}:{}", host, filled);
  };
  const std::string output = path(spec.command.output);

  all.add("Job_Name", job_name(job));
  all.add("Job_Owner", fmt::format("{}@{}", job.definition.owner, host));
  add_resources_used(all, status, now);
  all.add("job_state", std::string(1, state_letter(job, variant)));
  all.add("queue", spec.queue);
  all.add("server", server);
  all.add_if_set("Account_Name", spec.account);
  all.add_label("Checkpoint", "u");
  all.add_time("ctime", submitted);
  all.add_if_set("depend", format_depend(spec, server));
  all.add_if_set("Error_Path", spec.command.error ? path(*spec.command.error) : output);
  all.add_if_set("exec_host", exec_host(status, variant).value_or(""));
  all.add_time("Execution_Time", spec.start_after);
  all.add("Hold_Types", hold_types(status));
  all.add_if_set("interactive", spec.command.is_interactive ? "True" : "");
  all.add_label("Join_Path", spec.command.error ? "n" : "oe");
  all.add_label("Keep_Files", "n");
  all.add_label("Mail_Points", "a");
  all.add_label("Mail_Users");
  all.add_time("mtime", status.ended.value_or(status.started.value_or(submitted)));
  all.add_if_set("Output_Path", output);
  all.add("Priority", std::to_string(spec.priority));
  all.add_time("qtime", submitted);
  all.add("Rerunable", spec.rerunnable ? "True" : "False");
  add_resource_list(all, spec, variant);
  all.add_label("Shell_Path_List");
  if (!is_redacted(job)) {
    VariableList none;
    all.add_variables((variables == nullptr ? none : *variables)
                          .after({{"PBS_O_QUEUE", spec.queue},
                                  {"PBS_O_WORKDIR", directory},
                                  {"PBS_O_HOST", host},
                                  {"PBS_O_SERVER", server}}));
  }
  all.add("euser", job.definition.owner);
  all.add_if_set("egroup", spec.group);
  all.add("queue_type", "E");
  add_progress(all, job, now, variant);
  all.add_label("project");
  all.add_label("user_kill_delay");
  all.add_if_set("node_exclusive", spec.resources.is_exclusive ? "True" : "");
  all.add("submit_host", host);
  all.add_if_set("init_work_dir", directory);
  all.add_label("job_arguments");
  return all.take();
}

}  // namespace drover::frontend::pbs
