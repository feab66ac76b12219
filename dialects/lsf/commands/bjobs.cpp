#include <fmt/printf.h>

#include <algorithm>
#include <array>

#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/lsf/commands/job_fields.hpp"
#include "dialects/lsf/commands/job_filter.hpp"
#include "dialects/lsf/commands/program.hpp"
#include "os/host.hpp"

namespace drover::frontend::lsf {
namespace {

using enum Takes;

void print_row(const std::array<std::string, 8>& cells, bool is_wide) {
  const auto& [id, user, state, queue, from, hosts, name, time] = cells;
  constexpr size_t kNameWidth = 10;
  const std::string shown =
      is_wide || name.size() <= kNameWidth ? name : "*" + name.substr(name.size() - kNameWidth + 1);
  print(fmt::sprintf(is_wide ? "%-7s %-7s %-5s %-10s %-11s %-11s %-10s %s\n"
                             : "%-7s %-7.7s %-5s %-10.10s %-11.11s %-11.11s %-10s %s\n",
                     id, user, state, queue, from, hosts.empty() && is_wide ? "   -" : hosts,
                     escape_bytes(shown), time));
}

/// Prints the jobs as they come, in the form that the options ask for.
class Listing {
 public:
  Listing(const ParsedArguments& words, std::optional<Format> format)
      : format_(std::move(format)),
        has_heading_(!words.has("noheader")),
        is_wide_(words.has("w")),
        is_json_(words.has("json")) {}

  void add(const JobRow& row) {
    const bool needs_heading = rows_++ == 0 && has_heading_;
    if (is_json_) {
      json::Json& record = records_.emplace_back(json::Json::object());
      for (const Column& column : format_->columns) {
        record[column.heading()] = column.field->value(row);
      }
    } else if (format_) {
      print((needs_heading ? format_->heading_line() : "") + format_->line(row));
    } else {
      add_usual(*row.job, needs_heading);
    }
  }

  /// Reports the jobs that were not found, and returns the exit code.
  int finish(const std::vector<JobId>& unknown, bool with_ended) {
    for (const JobId& id : unknown) {
      const std::string message = fmt::format("Job <{}> is not found", to_string(id));
      if (is_json_) {
        records_.push_back({{"JOBID", to_string(id)}, {"ERROR", message}});
      } else {
        print_failure(message);
      }
    }
    if (is_json_) {
      const json::Json all = {
          {"COMMAND", "bjobs"}, {"JOBS", records_.size()}, {"RECORDS", records_}};
      print(all.dump(2, ' ', false, json::Json::error_handler_t::replace) + "\n");
    } else if (rows_ == 0 && unknown.empty()) {
      print_failure(with_ended ? "No job found" : "No unfinished job found");
    }
    return unknown.empty() ? 0 : kFailure;
  }

 private:
  void add_usual(const JobView& job, bool needs_heading) const {
    const JobDefinition& definition = job.definition;
    if (needs_heading) {
      print_row(
          {"JOBID", "USER", "STAT", "QUEUE", "FROM_HOST", "EXEC_HOST", "JOB_NAME", "SUBMIT_TIME"},
          true);
    }
    print_row({std::to_string(value_of(job.id.number)), definition.owner,
               std::string(state_of(job.status)), definition.spec.queue, definition.submit_host,
               hosts_of(job.status), name_of(job), time_text(definition.submitted)},
              is_wide_);
  }

  std::optional<Format> format_;
  bool has_heading_;
  bool is_wide_;
  bool is_json_;
  size_t rows_ = 0;
  json::Json records_ = json::Json::array();
};

Result<std::optional<Format>> format_of(const ParsedArguments& words) {
  std::optional<std::string> text = words.value("o");
  text = text || words.has("w") ? text : os::variable("LSB_BJOBS_FORMAT");
  if (!text && words.has("json")) {
    return fail(Fault::invalid, "-json needs -o, as in: bjobs -json -o 'jobid stat'");
  }
  if (!text) {
    return std::nullopt;
  }
  DROVER_TRY(Format format, parse_format(*text));
  return format;
}

Result<int> bjobs(const Arguments& arguments) {
  constexpr auto kOptions = std::to_array<OptionSpec>({{"a", nothing},
                                                       {"w", nothing},
                                                       {"r", nothing},
                                                       {"p", nothing},
                                                       {"d", nothing},
                                                       {"s", nothing},
                                                       {"noheader", nothing},
                                                       {"json", nothing},
                                                       {"o"},
                                                       {"u"},
                                                       {"q"},
                                                       {"J"},
                                                       {"P"},
                                                       {"g"}});
  DROVER_TRY(ParsedArguments words, parse_single_dash_options(arguments, kOptions));
  // Options may also follow the ids.
  const auto later = std::ranges::find_if(
      words.operands, [](const std::string& word) { return word.starts_with('-'); });
  DROVER_TRY(const ParsedArguments more,
             parse_single_dash_options({later, words.operands.end()}, kOptions));
  words.operands.erase(later, words.operands.end());
  std::ranges::copy(more.options, std::back_inserter(words.options));
  std::ranges::copy(more.operands, std::back_inserter(words.operands));
  DROVER_TRY(JobFilter filter, JobFilter::from(words));
  DROVER_TRY(std::optional<Format> format, format_of(words));
  std::string states;
  for (const auto& [option, names] : {std::pair("r", " RUN"),
                                      {"p", " PEND PSUSP"},
                                      {"s", " PSUSP SSUSP USUSP"},
                                      {"d", " DONE EXIT"}}) {
    states += words.has(option) ? names : "";
  }
  if (!states.empty()) {
    filter.query.states = StateSet::where(
        [&](State state) { return is_one_of(state_of(JobStatus{.state = state}), states); });
  }
  const Time now = os::now();
  const bool with_ended = words.has("a") || words.has("d") || !filter.query.ids.empty();
  filter.query.ended_since = with_ended ? std::optional(now - std::chrono::hours(1)) : std::nullopt;
  DROVER_TRY(Client client, connect());
  Listing listing(words, std::move(format));
  DROVER_TRY(const auto unknown, for_each_row(client, filter.query, true, [&](const JobView& job) {
               if (filter.admits(job) &&
                   (states.empty() || is_one_of(state_of(job.status), states)) &&
                   (with_ended || !has_ended(job.status.state))) {
                 listing.add({&job, client.server_name(), now});
               }
             }));
  return listing.finish(unknown, with_ended);
}

}  // namespace

constexpr Program kBjobs{
    "bjobs",
    R"(Usage: bjobs [-a | -r | -p | -s | -d] [-w] [-noheader] [-o FORMAT [-json]]
             [-u user|all] [-q queue] [-J name] [-P project] [-g group] [ID...]
Lists your jobs. -a adds those that ended in the last hour.

Example:
  bjobs -noheader -o "jobid:8 stat exit_code name:-20 delimiter=';'"
)",
    bjobs};

}  // namespace drover::frontend::lsf
