#include "dialects/pbs/status/accounting.hpp"

#include <algorithm>

#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend::pbs {
namespace {

/// Builds the fields of a record. The format has no quoting, so blanks and semicolons are replaced,
/// or a user could forge a field with a job's name.
class Fields {
 public:
  void add(std::string_view key, std::string_view value) {
    if (!value.empty()) {
      words_.push_back(fmt::format("{}={}", replace_all(word(key), "=", "_"), word(value)));
    }
  }
  void add(std::string_view key, int64_t number) { add(key, std::to_string(number)); }
  void add(std::string_view key, Time time) { add(key, whole_seconds(time.time_since_epoch())); }

  void add_group(const JobView& job, std::string_view group) {
    for (const auto& [name, value] : attributes_of(job, "", {})) {
      if (name.starts_with(group)) {
        add(name, std::get<std::string>(value));
      }
    }
  }

  [[nodiscard]] std::string text() const { return join(words_, " "); }

 private:
  static std::string word(std::string_view text) {
    return replace_all(replace_all(escape_bytes(text), " ", "_"), ";", "_");
  }

  std::vector<std::string> words_;
};

Fields start_fields(const JobView& job) {
  const JobDefinition& definition = job.definition;
  Fields fields;
  fields.add("user", definition.owner);
  fields.add("group", definition.spec.group);
  fields.add("account", definition.spec.account);
  fields.add("jobname", job_name(job));
  fields.add("queue", definition.spec.queue);
  fields.add("ctime", definition.submitted);
  fields.add("qtime", definition.submitted);
  fields.add("etime", std::min(job.status.queued_since.value_or(definition.submitted),
                               job.status.started.value()));
  fields.add("start_count", job.status.attempts);
  fields.add("start", job.status.started.value());
  fields.add("owner", definition.owner + "@" + definition.submit_host);
  fields.add("exec_host", exec_host(job.status).value_or(""));
  fields.add_group(job, "Resource_List.");
  return fields;
}

/// The fields of an R record. They are those of an E record, for an attempt after which the job was
/// queued again.
std::string rerun_fields(JobView attempt) {
  if (!attempt.status.started || !attempt.status.ended) {
    return "";  // A notice that was stored in format 1 lacks the attempt's times.
  }
  attempt.status.state = State::failed;
  return end_fields(attempt);
}

}  // namespace

std::string end_fields(const JobView& job) {
  const std::vector<NodeShare>& shares = job.status.allocation.value().shares;
  int64_t cores = 0;
  std::ranges::for_each(shares, [&](const NodeShare& share) { cores += share.resources.cores; });
  Fields fields = start_fields(job);
  fields.add("session", 0);
  fields.add("total_execution_slots", cores);
  fields.add("unique_node_count", std::ssize(shares));
  fields.add("end", job.status.ended.value());
  fields.add("Exit_status", exit_status(job.status).value());
  fields.add_group(job, "resources_used.");
  return fields.text();
}

std::string accounting_lines(const Notice& notice, const JobDefinition& job,
                             const std::string& server) {
  const JobStatus& status = notice.status;
  const auto line = [&](char type, const std::string& text) {
    return fmt::format("{};{};{};{}\n", format_local(notice.time, kLogTime), type,
                       full_id(notice.job, status.array.has_value(), server), text);
  };
  if (notice.campaign_end) {
    return "";
  }
  if (!notice.was) {
    return line('Q', "queue=" + notice.queue);
  }
  // An array has no records of running, since each of its members has its own.
  const bool was_on_node = is_on_node(*notice.was) && !status.array;
  const JobView view{notice.job, job, status};
  if (!has_ended(status.state)) {
    if (status.array || was_on_node == is_on_node(status.state)) {
      return "";
    }
    return was_on_node ? line('R', rerun_fields(view)) : line('S', start_fields(view).text());
  }
  std::string lines;
  if (const Outcome& outcome = status.outcome; outcome.reason == Reason::cancelled) {
    const std::string_view who = cut(outcome.detail, ':').first;
    lines = line('D', fmt::format("requestor={}@{}", who.substr(who.rfind(' ') + 1), server));
  } else if (outcome.reason == Reason::dependency || outcome.reason == Reason::lost) {
    lines = line('A', "");
  }
  return was_on_node && status.started ? lines + line('E', end_fields(view)) : lines;
}

}  // namespace drover::frontend::pbs
