#include "dialects/lsf/commands/job_fields.hpp"

#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/suggestion.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/lsf/commands/job_filter.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

using R = const JobRow&;

constexpr size_t kMostColumns = 200;
constexpr size_t kWidestColumn = 4096;

const JobSpec& spec_of(R row) { return row.job->definition.spec; }
const JobStatus& status_of(R row) { return row.job->status; }

std::vector<NodeShare> shares_of(const JobStatus& status) {
  return status.started ? status.allocation.value().shares : std::vector<NodeShare>{};
}

std::string unless_zero(uint64_t number) { return number == 0 ? "" : std::to_string(number); }

std::string slots_given(R row) {
  uint64_t slots = 0;
  for (const NodeShare& share : shares_of(status_of(row))) {
    slots += share.slots;
  }
  return unless_zero(slots);
}

std::string slots_asked(R row) {
  uint64_t slots = 0;
  for (const Part& part : footprint_of(spec_of(row).resources).parts) {
    slots += uint64_t{part.count} * part.slots;
  }
  return unless_zero(slots);
}

std::string path_text(R row, const std::string& path) {
  return path.empty() ? "" : resolve_path(*row.job, path, std::string(row.server));
}

std::string megabytes_text(Bytes size) {
  return size.count == 0 ? "" : fmt::format("{} Mbytes", size.count / mebibytes(1).count);
}

/// The time limit of a job that is on its nodes.
std::optional<Duration> running_limit(R row) {
  const JobStatus& status = status_of(row);
  return status.started && !has_ended(status.state) ? status.allocation.value().time_limit
                                                    : std::nullopt;
}

Duration run_time_of(R row) { return status_of(row).run_time(row.now).value_or(Duration{}); }

// An L after a value says that it follows from the time limit.

std::string finish_time(R row) {
  const std::optional<Duration> limit = running_limit(row);
  return limit ? time_text(row.now + *limit - run_time_of(row)) + " L"
               : time_text(has_ended(status_of(row).state) ? status_of(row).ended : std::nullopt);
}

std::string time_left(R row) {
  const std::optional<Duration> limit = running_limit(row);
  const int64_t minutes =
      limit ? std::max<int64_t>(whole_seconds(*limit - run_time_of(row)), 0) / 60 : 0;
  return limit ? fmt::format("{}:{} L", minutes / 60, minutes % 60) : "";
}

std::string share_complete(R row) {
  const std::optional<Duration> limit = running_limit(row);
  return limit ? fmt::format("{:.2f}% L", 100.0 * static_cast<double>(run_time_of(row).count()) /
                                              static_cast<double>(limit->count()))
               : "";
}

std::string exit_code(R row) {
  const JobStatus& status = status_of(row);
  const int32_t code = has_ended(status.state) ? status.outcome.exit_code.value_or(0) : 0;
  return code == 0 ? "" : std::to_string(code);
}

std::string exit_reason(R row) {
  constexpr auto kReasons = std::to_array<std::pair<Reason, std::string_view>>({
      {Reason::time_limit, "TERM_RUNLIMIT: job killed after reaching LSF run time limit"},
      {Reason::memory_limit, "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit"},
      {Reason::cpu_limit, "TERM_CPULIMIT: job killed after reaching LSF CPU usage limit"},
      {Reason::cancelled, "TERM_OWNER: job killed by owner"},
      {Reason::dependency, "TERM_ORPHAN_SYSTEM: orphaned job killed automatically by LSF"},
  });
  const auto* found = std::ranges::find(kReasons, status_of(row).outcome.reason,
                                        &decltype(kReasons)::value_type::first);
  return found != kReasons.end() && has_ended(status_of(row).state) ? std::string(found->second)
                                                                    : "";
}

std::string pending_reason(R row) {
  const JobStatus& status = status_of(row);
  if (status.state == State::held) {
    return "Job was suspended by the user while pending;";
  }
  if (status.state == State::waiting) {
    return status.awaits_dependencies ? "Job dependency condition not satisfied;"
                                      : "The job has a specified start time;";
  }
  return status.state == State::queued ? "New job is waiting for scheduling;" : "";
}

std::string dependency_text(R row) {
  constexpr std::array kNames = {"started", "done", "exit", "ended"};
  std::string text;
  uint32_t group = 0;
  for (const Dependency& one : spec_of(row).dependencies) {
    const bool goes_on = group != 0 && one.group == group;
    text += group != 0 && !goes_on ? ")" : "";
    text += text.empty() ? "" : std::string(goes_on ? " || " : " && ");
    text += fmt::format("{}{}({})", one.group != 0 && !goes_on ? "(" : "",
                        kNames.at(value_of(one.condition)), to_string(one.parent));
    group = one.group;
  }
  return text + (group != 0 ? ")" : "");
}

std::string cpu_used(R row) {
  const std::optional<Usage>& usage = status_of(row).outcome.usage;
  return usage ? fmt::format("{:.1f} second(s)", static_cast<double>(usage->cpu.count()) / 1000)
               : "";
}

std::string no_value(R /*row*/) { return ""; }

constexpr auto kFields = std::to_array<Field>({
    {"jobid id", 7, [](R r) { return to_string(JobId{r.job->id.number}); }},
    {"jobindex", 8, [](R r) { return std::to_string(r.job->id.index.value_or(0)); }},
    {"stat", 5, [](R r) { return std::string(state_of(status_of(r))); }},
    {"user", 7, [](R r) { return r.job->definition.owner; }},
    {"user_group ugroup", 15, [](R r) { return spec_of(r).group; }},
    {"queue", 10, [](R r) { return spec_of(r).queue; }},
    {"job_name name", 10, [](R r) { return name_of(*r.job); }},
    {"proj_name proj project", 11,
     [](R r) { return spec_of(r).account.empty() ? "default" : spec_of(r).account; }},
    {"job_priority priority", 12,
     [](R r) { return spec_of(r).priority == 0 ? "" : std::to_string(spec_of(r).priority); }},
    {"rsvid", 40, [](R r) { return spec_of(r).reservation; }},
    {"dependency", 15, dependency_text},
    {"pend_reason", 11, pending_reason},
    {"exit_code", 10, exit_code},
    {"exit_reason", 50, exit_reason},
    {"from_host", 11, [](R r) { return r.job->definition.submit_host; }},
    {"first_host", 11,
     [](R r) { return status_of(r).started ? shares_of(status_of(r)).at(0).node : ""; }},
    {"exec_host", 11, [](R r) { return hosts_of(status_of(r)); }},
    {"alloc_slot", 20, [](R r) { return hosts_of(status_of(r)); }},
    {"nexec_host", 10, [](R r) { return unless_zero(shares_of(status_of(r)).size()); }},
    {"slots", 5, slots_given},
    {"nalloc_slot", 10, slots_given},
    {"nreq_slot", 10, slots_asked},
    {"min_req_proc", 12, slots_asked},
    {"max_req_proc", 12, slots_asked},
    {"submit_time", 15, [](R r) { return time_text(r.job->definition.submitted); }},
    {"start_time", 15, [](R r) { return time_text(status_of(r).started); }},
    {"specified_start_time sstart_time", 20, [](R r) { return time_text(spec_of(r).start_after); }},
    {"finish_time", 16, finish_time},
    {"time_left", 11, time_left},
    {"%complete", 11, share_complete},
    {"run_time", 15,
     [](R r) { return fmt::format("{} second(s)", whole_seconds(run_time_of(r))); }},
    {"pend_time", 11,
     [](R r) {
       const JobStatus& status = status_of(r);
       return std::to_string(whole_seconds(status.started.value_or(status.ended.value_or(r.now)) -
                                           r.job->definition.submitted));
     }},
    {"runtimelimit rtlimit", 12,
     [](R r) {
       return spec_of(r).time_limit
                  ? fmt::format("{:.1f}",
                                static_cast<double>(whole_seconds(*spec_of(r).time_limit)) / 60)
                  : "";
     }},
    {"cpu_used", 10, cpu_used},
    {"max_mem", 10,
     [](R r) { return megabytes_text(status_of(r).outcome.usage.value_or(Usage{}).peak_memory); }},
    {"memlimit", 10,
     [](R r) {
       const uint64_t megabytes =
           spec_of(r).resources.total(kMemory).value_or(0) / mebibytes(1).count;
       return megabytes == 0 ? "" : fmt::format("{} M", megabytes);
     }},
    {"input_file", 10, [](R r) { return path_text(r, spec_of(r).command.input); }},
    {"output_file", 11, [](R r) { return path_text(r, spec_of(r).command.output); }},
    {"error_file", 10, [](R r) { return path_text(r, spec_of(r).command.error.value_or("")); }},
    {"exec_cwd", 10,
     [](R r) { return status_of(r).started ? path_text(r, spec_of(r).command.directory) : ""; }},
    {"sub_cwd", 10, [](R r) { return spec_of(r).label(kSubmitDirectoryLabel).value_or(""); }},
    {"job_group group", 10, [](R r) { return spec_of(r).label(kGroupLabel).value_or(""); }},
    {"job_description description", 17,
     [](R r) { return spec_of(r).label(kDescriptionLabel).value_or(""); }},
    // Drover keeps none of these, and LSF too shows a dash for a field that it lacks.
    {"command cmd", 15, no_value},
    {"application app", 13, no_value},
    {"service_class sla", 13, no_value},
    {"mem", 10, no_value},
    {"avg_mem", 10, no_value},
    {"swap", 10, no_value},
    {"pids", 20, no_value},
    {"estimated_start_time estart_time", 20, no_value},
    {"combined_resreq cresreq", 20, no_value},
    {"effective_resreq eresreq", 20, no_value},
});

std::string_view own_name(const Field& field) { return cut(field.names, ' ').first; }

Result<Column> parse_column(std::string_view text) {
  const auto [written, rest] = cut(text, ':');
  const std::string name = lowercase(written);
  const auto* field =
      std::ranges::find_if(kFields, [&](const Field& one) { return is_one_of(name, one.names); });
  if (field == kFields.end()) {
    std::vector<std::string> names;
    std::ranges::transform(kFields, std::back_inserter(names),
                           [](const Field& one) { return std::string(own_name(one)); });
    return fail(Fault::invalid, "{} is not a valid field name{}", quote(written),
                suggestion(name, names));
  }
  Column column{field, 0, rest.value_or("").starts_with('-')};
  const std::string_view digits = rest.value_or("0").substr(column.is_right_aligned ? 1 : 0);
  column.width = digits.empty() ? field->width : parse_integer<size_t>(digits).value_or(SIZE_MAX);
  if (column.width > kWidestColumn) {
    return fail(Fault::invalid, "{} has no width from 0 to {}; write it like name:-20", quote(text),
                kWidestColumn);
  }
  return column;
}

/// Cuts or pads the text to the column's width. A name keeps its end, which has an array's index.
std::string fitted(std::string text, const Column& column, bool keeps_end) {
  if (column.width > 0 && text.size() > column.width) {
    text = keeps_end ? "*" + text.substr(text.size() - column.width + 1)
                     : text.substr(0, column.width);
  }
  return column.is_right_aligned ? fmt::format("{:>{}}", text, column.width)
                                 : fmt::format("{:<{}}", text, column.width);
}

}  // namespace

std::string_view state_of(const JobStatus& status) {
  switch (status.state) {
    case State::queued:
    case State::waiting:
      return "PEND";
    case State::held:
      return "PSUSP";
    case State::running:
    case State::exiting:
      return "RUN";
    case State::suspended:
      return status.is_paused ? "USUSP" : "SSUSP";
    case State::succeeded:
      return "DONE";
    case State::failed:
    case State::cancelled:
      return "EXIT";
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string hosts_of(const JobStatus& status) {
  std::vector<std::string> hosts;
  for (const NodeShare& share : shares_of(status)) {
    hosts.push_back(share.slots > 1 ? fmt::format("{}*{}", share.slots, share.node) : share.node);
  }
  return join(hosts, ":");
}

std::string time_text(std::optional<Time> time) {
  return time ? format_local(*time, "%b %e %H:%M") : "";
}

std::string Column::heading() const { return uppercase(own_name(*field)); }

std::string Format::heading_line() const {
  std::vector<std::string> cells;
  std::ranges::transform(columns, std::back_inserter(cells), [](const Column& column) {
    return fitted(column.heading(), column, false);
  });
  return join(cells, delimiter) + "\n";
}

std::string Format::line(const JobRow& row) const {
  std::vector<std::string> cells;
  for (const Column& column : columns) {
    const std::string value = printable(column.field->value(row));
    cells.push_back(
        fitted(value.empty() ? "-" : value, column, own_name(*column.field) == "job_name"));
  }
  return join(cells, delimiter) + "\n";
}

Result<Format> parse_format(std::string_view text) {
  constexpr std::string_view kDelimiter = "delimiter=";
  Format format;
  std::string fields(text);
  if (const size_t start = lowercase(text).find(kDelimiter); start != std::string::npos) {
    const std::string_view rest = text.substr(start + kDelimiter.size());
    const size_t end = rest.starts_with('\'') || rest.starts_with('"') ? rest.find(rest.front(), 1)
                                                                       : std::string_view::npos;
    if (end == std::string_view::npos) {
      return fail(Fault::invalid, "the delimiter needs quotes, as in delimiter=';'");
    }
    format.delimiter = rest.substr(1, end - 1);
    fields = fmt::format("{} {}", text.substr(0, start), rest.substr(end + 1));
  }
  const std::vector<std::string_view> words = words_of(fields);
  if (words.empty() || words.size() > kMostColumns) {
    return fail(Fault::invalid, "a format needs from 1 to {} fields, as in -o 'jobid stat'",
                kMostColumns);
  }
  for (const std::string_view word : words) {
    DROVER_TRY(const Column column, parse_column(word));
    format.columns.push_back(column);
  }
  return format;
}

}  // namespace drover::frontend::lsf
