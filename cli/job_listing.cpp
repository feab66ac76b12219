#include "cli/job_listing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/member_text.hpp"
#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

std::string note_on_end(const JobStatus& status) {
  std::string note = status.state == State::succeeded ? "" : describe(status.outcome);
  if (status.attempts > 1 && status.started) {
    note += fmt::format("{}on attempt {}", note.empty() ? "" : ", ", status.attempts);
  }
  if (status.outcome.undelivered) {
    note += fmt::format("{}output not delivered", note.empty() ? "" : "; ");
  }
  return note;
}

std::string note_on_nodes(const JobStatus& status) {
  const std::vector<NodeShare>& shares = status.allocation.value().shares;
  return "on " + shares.front().node +
         (shares.size() > 1 ? fmt::format(" and {} more", shares.size() - 1) : "") +
         (status.attempts > 1 ? fmt::format(", attempt {}", status.attempts) : "");
}

std::string note_on_wait(const JobSpec& spec, const JobStatus& status, Time now) {
  if (status.retry_at) {
    return "until " + format_local(*status.retry_at);
  }
  if (status.has_impossible_dependency) {
    return "for what cannot happen";
  }
  if (spec.expected_dependencies > 0) {
    return "for " + counted(spec.dependencies.size() + spec.expected_dependencies, "job");
  }
  if (spec.throttle && spec.dependencies.empty()) {
    return "for its turn";
  }
  if (spec.start_after > now || spec.dependencies.empty()) {
    return "until " + format_local(spec.start_after.value_or(now));
  }
  return "for " + (spec.dependencies.size() == 1 ? to_string(spec.dependencies.front())
                                                 : counted(spec.dependencies.size(), "job"));
}

std::string note_on_state(const JobView& job, Time now) {
  const JobStatus& status = job.status;
  if (is_whole_array(job)) {
    return fmt::format("array: {}{}", describe(status.state_counts()),
                       status.array.value().is_held_for_failures && !has_ended(status.state)
                           ? "; too many failures"
                           : "");
  }
  switch (status.state) {
    case State::queued:
    case State::held:
      return status.attempts > 0
                 ? fmt::format("attempt {} {}", status.attempts, describe(status.outcome))
                 : "";
    case State::waiting:
      return note_on_wait(job.definition.spec, status, now);
    case State::running:
    case State::suspended:
    case State::exiting:
      return note_on_nodes(status);
    case State::succeeded:
    case State::failed:
    case State::cancelled:
      return note_on_end(status);
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Shortens a job's name, since one long name would push every other column off the screen.
std::string shortened(const std::string& name) {
  size_t length = 40;
  if (name.size() <= length) {
    return name;
  }
  while ((static_cast<unsigned char>(name[length - 3]) & 0xC0U) == 0x80U && length > 3) {
    --length;  // Do not cut in the middle of a UTF-8 character.
  }
  return name.substr(0, length - 3) + "...";
}

/// The text of the NOTE column.
std::string note_on(const JobView& job, Time now) {
  constexpr size_t kWidestRow = 60;
  std::string note = note_on_state(job, now);
  if (const auto& use = job.status.present_use) {
    note += "; using " + describe(*use);
  }
  return job.status.row.empty()
             ? note
             : clipped(printable(row_text(job)), kWidestRow) + (note.empty() ? "" : "; " + note);
}

std::string queues_of(const JobView& job) {
  const JobSpec& spec = job.definition.spec;
  return spec.other_queues.empty() || job.status.state_counts().on_nodes() > 0 ||
                 has_ended(job.status.state)
             ? spec.queue
             : join(spec.queue_names(), ",");
}

using Number = std::optional<double>;

Number number_in(std::optional<Duration> span) {
  return span ? Number(span->count()) : std::nullopt;
}
Number number_in(std::optional<Time> time) {
  return time ? number_in(time->time_since_epoch()) : std::nullopt;
}
Number number_in(Bytes size) { return size.count > 0 ? Number(size.count) : std::nullopt; }

std::string as_count(double value) { return std::to_string(std::llround(value)); }
std::string as_size(double value) { return format_size({static_cast<uint64_t>(value)}); }
std::string as_span(double value) { return format_duration(Duration(std::llround(value))); }
std::string as_time(double value) { return format_local(Time(Duration(std::llround(value)))); }

}  // namespace

/// A column, which has either a text or a number for each job.
struct JobListing::Field {
  std::string_view title;
  std::string (*text)(const JobView&, Time) = nullptr;
  Number (*number)(const JobView&, Time) = nullptr;
  std::string (*format)(double) = nullptr;

  [[nodiscard]] Table::Cell cell_of(const JobView& job, Time now) const {
    if (text != nullptr) {
      return {text(job, now), title == "STATE" ? colour_of(job.status.state) : Colour::none};
    }
    const Number value = number(job, now);
    return {value ? format(*value) : "-"};
  }

  [[nodiscard]] SortKey key_of(const JobView& job, Time now) const {
    if (text != nullptr) {
      return title == "ID" ? SortKey(job.id) : text(job, now);
    }
    const Number value = number(job, now);
    return value ? SortKey(*value) : SortKey();
  }
};

std::span<const JobListing::Field> JobListing::all_fields() {
  using J = const JobView&;
  // clang-format off
  static constexpr auto kFields = std::to_array<Field>({
      {"ID", [](J j, Time) { return to_string(j.id); }},
      {"NAME", [](J j, Time) { return shortened(j.definition.spec.name); }},
      {"USER", [](J j, Time) { return j.definition.owner; }},
      {"QUEUE", [](J j, Time) { return queues_of(j); }},
      {"STATE", [](J j, Time) { return std::string(to_string(j.status.state)); }},
      {"CORES", nullptr, [](J j, Time) { return Number(j.definition.spec.resources.totals().cores); }, as_count},
      {"MEM", nullptr, [](J j, Time) { return number_in(j.definition.spec.resources.totals().memory); }, as_size},
      {"LIMIT", nullptr, [](J j, Time) { return number_in(j.status.time_limit(j.definition.spec)); }, as_span},
      {"RAN", nullptr, [](J j, Time now) { return number_in(j.status.run_time(now)); }, as_span},
      {"NOTE", note_on},
      {"CAMPAIGN", [](J j, Time) { return j.definition.spec.campaign; }},
      {"STEP", [](J j, Time) { return j.definition.spec.step; }},
      {"ROW", [](J j, Time) { return row_text(j); }},
      {"NODE", [](J j, Time) { return j.status.allocation ? j.status.allocation->shares.front().node : ""; }},
      {"REASON", [](J j, Time) { return std::string(has_ended(j.status.state) ? to_string(j.status.outcome.reason) : ""); }},
      {"EXIT", nullptr, [](J j, Time) { return has_ended(j.status.state) ? Number(j.status.outcome.exit_code) : std::nullopt; }, as_count},
      {"ATTEMPTS", nullptr, [](J j, Time) { return Number(j.status.attempts); }, as_count},
      {"PRIORITY", nullptr, [](J j, Time) { return Number(j.definition.spec.priority); }, as_count},
      {"CPU_NOW", nullptr, [](J j, Time) { return j.status.present_use ? Number(j.status.present_use->cores) : std::nullopt; },
       [](double cores) { return fmt::format("{:.2f}", cores); }},
      {"MEM_NOW", nullptr, [](J j, Time) { return number_in(j.status.present_use.value_or(PresentUse{}).memory); }, as_size},
      {"CPU_TIME", nullptr, [](J j, Time) { return j.status.outcome.usage ? number_in(j.status.outcome.usage->cpu) : std::nullopt; }, as_span},
      {"PEAK", nullptr, [](J j, Time) { return number_in(j.status.outcome.usage.value_or(Usage{}).peak_memory); }, as_size},
      {"SUBMITTED", nullptr, [](J j, Time) { return number_in(std::optional(j.definition.submitted)); }, as_time},
      {"STARTED", nullptr, [](J j, Time) { return number_in(j.status.started); }, as_time},
      {"ENDED", nullptr, [](J j, Time) { return number_in(j.status.ended); }, as_time},
  });
  // clang-format on
  return kFields;
}

std::string JobListing::column_names() {
  std::vector<std::string> names;
  std::ranges::transform(all_fields(), std::back_inserter(names),
                         [](const Field& field) { return lowercase(field.title); });
  return join(names, ", ");
}

Result<const JobListing::Field*> JobListing::field_named(std::string_view name) {
  const std::span<const Field> all = all_fields();
  const auto found = std::ranges::find(all, uppercase(trim(name)), &Field::title);
  return found == all.end() ? fail(Fault::invalid, "there is no column {}; there are {}",
                                   quote(name), column_names())
                            : Result<const Field*>(&*found);
}

Result<JobListing> JobListing::create(Format format, const ListingArgs& args) {
  const std::string columns =
      args.only_ids ? "id"
                    : args.columns.value_or("id,name,user,queue,state,cores,mem,limit,ran,note");
  Fields fields;
  for (const std::string_view name : split(columns, ',')) {
    DROVER_TRY(fields.emplace_back(), field_named(name));
  }
  std::vector<std::pair<const Field*, bool>> order;
  for (const std::string_view name :
       args.sort ? split(*args.sort, ',') : std::vector<std::string_view>{}) {
    DROVER_TRY(const Field* field, field_named(name.substr(name.starts_with('-') ? 1 : 0)));
    order.emplace_back(field, name.starts_with('-'));
  }
  return JobListing(format, args.only_ids, std::move(fields), std::move(order));
}

JobListing::JobListing(Format format, bool only_ids, Fields fields,
                       std::vector<std::pair<const Field*, bool>> order)
    : format_(format),
      only_ids_(only_ids),
      fields_(std::move(fields)),
      order_(std::move(order)),
      table_([this] {
        std::vector<Table::Column> columns;
        for (const Field* field : fields_) {
          columns.push_back({field->title,
                             field->text == nullptr ? kRightAligned : Table::Align::left,
                             field->title == "NAME"});
        }
        return columns;
      }()) {}

void JobListing::add(const JobView& job, const std::string& server) {
  cells_.clear();
  if (format_ == Format::json) {
    cells_.push_back({json::job(job, server)});
  } else {
    for (const Field* field : fields_) {
      cells_.push_back(field->cell_of(job, now_));
    }
  }
  if (order_.empty()) {
    emit(cells_);
    return;
  }
  Row& row = unsorted_.emplace_back(Row{.cells = cells_});
  for (const auto& [field, is_reversed] : order_) {
    row.keys.push_back(field->key_of(job, now_));
  }
}

void JobListing::emit(const std::vector<Table::Cell>& cells) {
  if (format_ == Format::json) {
    list_.add(cells.front().text);
  } else {
    only_ids_ ? print(cells.front().text + "\n") : table_.add(cells);
  }
}

void JobListing::close() {
  std::vector<size_t> positions(unsorted_.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, [&](size_t one, size_t other) {
    const std::vector<SortKey>& keys = unsorted_[one].keys;
    const auto [own, others] = std::ranges::mismatch(keys, unsorted_[other].keys);
    return own == keys.end()
               ? one < other
               : (*own < *others) != order_[static_cast<size_t>(own - keys.begin())].second;
  });
  for (const size_t position : positions) {
    emit(unsorted_[position].cells);
  }
  if (format_ == Format::json) {
    list_.close();
  } else if (!only_ids_) {
    table_.print();
  }
}

}  // namespace drover::frontend
