#include "cli/job_listing.hpp"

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
  if (spec.start_after > now || spec.dependencies.empty()) {
    return "until " + format_local(spec.start_after.value_or(now));
  }
  return "for " + (spec.dependencies.size() == 1 ? to_string(spec.dependencies.front())
                                                 : counted(spec.dependencies.size(), "job"));
}

/// The text of the NOTE column.
std::string note_on(const JobView& job, Time now) {
  const JobStatus& status = job.status;
  if (is_whole_array(job)) {
    return fmt::format("array: {}", describe(status.state_counts()));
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

}  // namespace

JobListing::JobListing(Format format)
    : format_(format),
      table_({{"ID"},
              {.title = "NAME", .may_shorten = true},
              {"USER"},
              {"QUEUE"},
              {"STATE"},
              {"CORES", kRightAligned},
              {"MEM", kRightAligned},
              {"LIMIT", kRightAligned},
              {"RAN", kRightAligned},
              {"NOTE"}}) {}

void JobListing::add(const JobView& job, const std::string& server) {
  if (format_ == Format::json) {
    list_.add(json::job(job, server));
    return;
  }
  const JobSpec& spec = job.definition.spec;
  const Resources asked = spec.resources.totals();
  const auto ran = job.status.run_time(now_);
  const auto limit = job.status.time_limit(spec);
  table_.add({{to_string(job.id)},
              {shortened(spec.name)},
              {job.definition.owner},
              {spec.other_queues.empty() || job.status.state_counts().on_nodes() > 0 ||
                       has_ended(job.status.state)
                   ? spec.queue
                   : join(spec.queue_names(), ",")},
              {std::string(to_string(job.status.state)), colour_of(job.status.state)},
              {std::to_string(asked.cores)},
              {asked.memory.count == 0 ? "-" : format_size(asked.memory)},
              {limit ? format_duration(*limit) : "-"},
              {ran ? format_duration(*ran) : "-"},
              {note_on(job, now_)}});
}

void JobListing::close() const { format_ == Format::json ? list_.close() : table_.print(); }

}  // namespace drover::frontend
