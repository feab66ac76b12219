#include <unistd.h>

#include <algorithm>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/listing/columns.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"
#include "os/accounts.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSacctHelp = R"(Usage: sacct [OPTIONS]
Lists jobs, ended ones too, as Slurm's sacct does: by default your own since midnight.
  -j ids   -u users   -a (all users)   -S time   -E time   -s states   -r partitions   -A accounts   --name
  -X (no line for the batch step)   -n (no header)   -p, -P (parsable)   -b   -o FIELD[%WIDTH],...
  -e lists the fields
)";

using enum Takes;
constexpr auto kSacctOptions = std::to_array<OptionSpec>({{"jobs", value, 'j'},
                                                          {"user", value, 'u'},
                                                          {"allusers", nothing, 'a'},
                                                          {"starttime", value, 'S'},
                                                          {"endtime", value, 'E'},
                                                          {"states", value, 's'},
                                                          {"partition", value, 'r'},
                                                          {"account", value, 'A'},
                                                          {"name"},
                                                          {"qos", value, 'q'},
                                                          {"nodelist", value, 'N'},
                                                          {"allocations", nothing, 'X'},
                                                          {"noheader", nothing, 'n'},
                                                          {"parsable", nothing, 'p'},
                                                          {"parsable2", nothing, 'P'},
                                                          {"delimiter"},
                                                          {"brief", nothing, 'b'},
                                                          {"format", value, 'o'},
                                                          {"helpformat", nothing, 'e'}});

using R = const Row&;

std::string plain(R row, std::string_view name) {
  const std::string text = field(row, name);
  return text == "(null)" ? "" : text;
}

std::string date_or_unknown(const std::optional<Time>& time) {
  return time ? format_date(*time) : "Unknown";
}

Duration core_time(R row) {
  return row.run_time() * parse_integer<int64_t>(field(row, "numcpus")).value_or(0);
}

std::string state(R row) {
  const auto [before, after] = cut(row.status().outcome.detail, ':');
  const auto canceller = row.status().outcome.reason == Reason::cancelled
                             ? os::find_identity(std::string(before.substr(before.rfind(' ') + 1)))
                             : std::nullopt;
  if (row.status().state == State::exiting) {
    return "RUNNING";
  }
  return field(row, "state") +
         (canceller && has_ended(row.status().state) ? fmt::format(" by {}", canceller->uid) : "");
}

std::string total_cpu(R row) {
  const Duration cpu = row.status().outcome.usage.value_or(Usage{}).cpu;
  return cpu < std::chrono::hours(1) && cpu > Duration(0)
             ? fmt::format("{}.{:03}", format_span(cpu, true).substr(3), cpu.count() % 1000)
             : format_span(cpu, true);
}

std::string peak_memory(R row) {
  const auto& usage = row.status().outcome.usage;
  return usage ? fmt::format("{}K", usage->peak_memory.count / kibibytes(1).count) : "";
}

std::string time_limit(R row) {
  const auto limit = row.time_limit();
  return limit ? format_span(*limit, true) : "UNLIMITED";
}

struct SacctField {
  std::string_view name;
  int width;  ///< A negative width aligns the column to the left.
  /// If it has no `value` function, the column of squeue's that supplies it.
  std::string_view shared;
  std::string (*value)(R) = nullptr;
};

constexpr auto kSacctFields = std::to_array<SacctField>(
    {{"Account", 10, "account"},
     {"AllocCPUS", 10, "numcpus"},
     {"AllocNodes", 10, "numnodes"},
     {"Comment", 14, "comment"},
     {"CPUTime", 10, "", [](R row) { return format_span(core_time(row), true); }},
     {"CPUTimeRAW", 10, "", [](R row) { return std::to_string(whole_seconds(core_time(row))); }},
     {"Elapsed", 10, "", [](R row) { return format_span(row.run_time(), true); }},
     {"ElapsedRaw", 10, "", [](R row) { return std::to_string(whole_seconds(row.run_time())); }},
     {"End", 19, "",
      [](R row) {
        return date_or_unknown(has_ended(row.status().state) ? row.status().ended : std::nullopt);
      }},
     {"ExitCode", 8, "exit_code"},
     {"Group", 9, "groupname"},
     {"JobID", -12, "jobarrayid"},
     {"JobIDRaw", -12, "jobid"},
     {"JobName", 10, "name"},
     {"MaxRSS", 10, "", peak_memory},
     {"NCPUS", 10, "numcpus"},
     {"NNodes", 8, "numnodes"},
     {"NodeList", 15, "",
      [](R row) { return row.status().started ? field(row, "nodelist") : "None assigned"; }},
     {"NTasks", 8, "numtasks"},
     {"Partition", 10, "partition"},
     {"QOS", 10, "qos"},
     {"Reason", 22, "reason"},
     {"ReqCPUS", 8, "numcpus"},
     {"ReqMem", 10, "", [](R row) { return format_size(row.spec().resources.totals().memory); }},
     {"Reservation", 20, "reservation"},
     {"Start", 19, "", [](R row) { return date_or_unknown(row.status().started); }},
     {"State", 10, "", state},
     {"Submit", 19, "submittime"},
     {"Timelimit", 10, "", time_limit},
     {"TotalCPU", 10, "", total_cpu},
     {"UID", 6, "userid"},
     {"User", 9, "username"},
     {"WCKey", 10, "wckey"},
     {"WorkDir", 20, "workdir"}});

class SacctReport {
 public:
  static Result<SacctReport> from(const ParsedArguments& words) {
    SacctReport report;
    if (words.has('p') || words.has('P')) {
      report.delimiter_ = words.value("delimiter").value_or("|");
    }
    report.ends_with_delimiter_ = !words.has('P');
    const std::string list = replace_all(
        words.value('o').value_or(
            words.has('b')
                ? "JobID,State,ExitCode"
                : os::variable("SACCT_FORMAT")
                      .value_or("JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode")),
        ",", " ");
    for (const std::string_view item : words_of(list)) {
      const auto [written, width] = cut(item, '%');
      const std::string name = lowercase(written);
      const auto* field = std::ranges::find_if(kSacctFields, [&](const SacctField& one) {
        return lowercase(one.name).starts_with(name);
      });
      if (field == kSacctFields.end() ||
          (width && parse_integer<int16_t>(*width).value_or(0) == 0)) {
        return fail(Fault::invalid, "Invalid field requested: {}; 'sacct --helpformat' lists them",
                    quote(item));
      }
      report.fields_.emplace_back(*field).width =
          width ? *parse_integer<int16_t>(*width) : field->width;
    }
    return report;
  }

  void print_header() const {
    print_line([](const SacctField& one) { return std::string(one.name); });
    if (!delimiter_) {
      print_line([](const SacctField& one) {
        return std::string(static_cast<size_t>(std::abs(one.width)), '-');
      });
    }
  }

  void print_job(R row) const {
    print_line([&](const SacctField& one) { return value_of_field(one, row); });
  }

  void print_batch_step(R row) const {
    print_line([&](const SacctField& one) -> std::string {
      if (one.name.starts_with("JobID") || one.name == "JobName") {
        return one.name == "JobName" ? "batch" : value_of_field(one, row) + ".batch";
      }
      if (one.name == "State") {
        return is_one_of(field(row, "statecompact"), "CA TO") ? "CANCELLED" : state(row);
      }
      return is_one_of(one.name,
                       "Comment Group Partition QOS Reason ReqMem Reservation Timelimit UID User "
                       "WCKey WorkDir")
                 ? ""
                 : value_of_field(one, row);
    });
  }

 private:
  static std::string value_of_field(const SacctField& one, R row) {
    return one.value == nullptr ? plain(row, one.shared) : one.value(row);
  }

  template <class Value>
  void print_line(const Value& text_of) const {
    std::vector<std::string> cells;
    for (const SacctField& one : fields_) {
      const std::string text = text_of(one);
      const auto width = static_cast<size_t>(std::abs(one.width));
      const Column column{.width = delimiter_ ? 0 : width, .is_right = one.width > 0};
      cells.push_back(
          column.cell(text.size() > width && !delimiter_
                          ? Column{.width = width - 1}.cell(text).substr(0, width - 1) + "+"
                          : text));
    }
    const std::string between = delimiter_.value_or(" ");
    print(join(cells, between) + (ends_with_delimiter_ ? between : "") + "\n");
  }

  std::vector<SacctField> fields_;
  std::optional<std::string> delimiter_;
  bool ends_with_delimiter_ = true;
};

Result<int> sacct(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_long_options(arguments, kSacctOptions, Operands::anywhere));
  DROVER_CHECK(words.operands.empty()
                   ? Result<>{}
                   : fail(Fault::invalid, "Unknown arguments: {}; name jobs with -j",
                          quote(words.operands.front())));
  if (words.has('e')) {
    for (const SacctField& one : kSacctFields) {
      print(fmt::format(
          "{:<20}{}", one.name,
          (&one - kSacctFields.data()) % 4 == 3 || &one == &kSacctFields.back() ? "\n" : ""));
    }
    return 0;
  }
  DROVER_TRY(JobFilter filter, JobFilter::from(words));
  if (filter.users.empty() && filter.ids.empty() && !words.has('a') && ::geteuid() != 0) {
    filter.users = {os::own_account().name};
  }
  DROVER_TRY(const SacctReport report, SacctReport::from(words));
  const Time now = os::now();
  DROVER_TRY(const Time since,
             parse_date(words.value('S').value_or(filter.ids.empty() ? "today" : "1970-01-02"), now,
                        false));
  DROVER_TRY(const Time until, words.has('E') ? parse_date(*words.value('E'), now, false) : kNever);
  ListJobs query = filter.query();
  query.ended_since = since;
  DROVER_TRY(Client client, connect());
  if (!words.has('n')) {
    report.print_header();
  }
  DROVER_CHECK(for_each_slurm_row(client, query, filter, Grouping::waiting_members, [&](R row) {
    if (row.job->definition.submitted <= until && row.status().ended.value_or(kNever) >= since) {
      report.print_job(row);
      row.status().started && !words.has('X') ? report.print_batch_step(row) : void();
    }
  }));
  return 0;
}

}  // namespace

constexpr Program kSacct{"sacct", kSacctHelp, sacct};

}  // namespace drover::frontend::slurm
