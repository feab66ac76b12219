#include "dialects/pbs/commands/layouts.hpp"

#include <fmt/printf.h>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kMissing = " -- ";

std::string id_of(const JobView& job, const std::string& server) {
  return full_id(job.id, is_whole_array(job), server);
}

template <class T, class Format>
std::string or_missing(const std::optional<T>& value, Format format) {
  return value ? format(*value) : std::string(kMissing);
}

class BriefLayout final : public JobLayout {
 public:
  explicit BriefLayout(Variant variant) : variant_(variant) {}

  void add(const JobView& job, const std::string& server) override {
    constexpr size_t kLongestName = 16;
    constexpr size_t kNameTail = 13;
    if (!std::exchange(has_header_, true)) {
      print(
          "Job ID                    Name             User            Time Use S Queue\n"
          "------------------------- ---------------- --------------- -------- - -----\n");
    }
    std::string name = escape_bytes(job_name(job));
    if (name.size() > kLongestName) {
      name = "..." + name.substr(name.size() - kNameTail);
      // Programs decode the whole listing as UTF-8, so the shortened name must not start in the
      // middle of a character.
      while (name.size() > 3 && !is_utf8(name)) {
        name.erase(3, 1);
      }
    }
    const auto& used = job.status.outcome.usage;
    print(fmt::sprintf("%-26.29s %-16s %-15s %8s %c %-15s\n", id_of(job, server), name,
                       job.definition.owner, used ? format_clock(used->cpu) : "0",
                       state_letter(job, variant_), job.definition.spec.queue));
  }

 private:
  Variant variant_;
  bool has_header_ = false;
};

class WideLayout final : public JobLayout {
 public:
  WideLayout(Variant variant, Hosts hosts, bool has_comments)
      : variant_(variant), hosts_(hosts), has_comments_(has_comments) {}

  void add(const JobView& job, const std::string& server) override {
    if (!std::exchange(has_header_, true)) {
      print(
          fmt::format("\n{}: \n{:82}Req'd       Req'd       Elap\n"
                      "Job ID                  Username    Queue    Jobname          SessID  NDS   "
                      "TSK   Memory      Time    S   Time\n"
                      "----------------------- ----------- -------- ---------------- ------ ----- "
                      "------ --------- --------- - ---------\n",
                      server, ""));
    }
    const JobSpec& spec = job.definition.spec;
    const auto ran = is_on_node(job.status.state) ? job.status.run_time(now_) : std::nullopt;
    print(fmt::sprintf("%-23.22s %-11.11s %-8.8s %-16.16s %6.6s %5d %6d %9.9s %9.9s %c %9.9s",
                       id_of(job, server), job.definition.owner, spec.queue,
                       escape_bytes(job_name(job)), kMissing, spec.resources.nodes().value_or(1),
                       spec.resources.totals().cores,
                       or_missing(spec.resources.total(kMemory),
                                  [](uint64_t bytes) { return size_text({bytes}); }),
                       or_missing(spec.time_limit, format_clock), state_letter(job, variant_),
                       or_missing(ran, format_clock)));
    if (hosts_ != Hosts::hidden) {
      print((hosts_ == Hosts::below ? "\n   " : "   ") +
            exec_host(job.status, variant_).value_or(std::string(kMissing)));
    }
    if (has_comments_) {
      print("\n   " + (has_ended(job.status.state) ? escape_bytes("Job " + describe_end(job.status))
                                                   : std::string(kMissing)));
    }
    print("\n");
  }

 private:
  Variant variant_;
  Hosts hosts_;
  bool has_comments_;
  Time now_ = os::now();
  bool has_header_ = false;
};

bool accepts_jobs(const QueueConfig& queue) { return queue.is_enabled && queue.max_jobs != 0; }
bool runs_jobs(const QueueConfig& queue) { return queue.is_started; }

}  // namespace

std::unique_ptr<JobLayout> brief_layout(Variant variant) {
  return std::make_unique<BriefLayout>(variant);
}

std::unique_ptr<JobLayout> wide_layout(Variant variant, Hosts hosts, bool has_comments) {
  return std::make_unique<WideLayout>(variant, hosts, has_comments);
}

std::vector<Attribute> count_attributes(const StateCounts& jobs) {
  return {{"total_jobs", std::to_string(jobs.live())},
          {"state_count",
           fmt::format("Transit:0 Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} Complete:{}",
                       jobs[State::queued], jobs[State::held], jobs[State::waiting],
                       jobs[State::running] + jobs[State::suspended], jobs[State::exiting],
                       jobs.ended())}};
}

void print_server_counts(const StateCounts& jobs, const std::string& server, bool is_scheduling) {
  const auto row = [](const auto&... cells) {
    print(fmt::format("{:<16} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:<10}\n",
                      cells...));
  };
  const char* dashes = "---";
  row("Server", "Max", "Tot", "Que", "Run", "Hld", "Wat", "Trn", "Ext", "Com", "Status");
  row("----------------", dashes, dashes, dashes, dashes, dashes, dashes, dashes, dashes, dashes,
      "----------");
  row(server, 0, jobs.live(), jobs[State::queued], jobs[State::running] + jobs[State::suspended],
      jobs[State::held], jobs[State::waiting], 0, jobs[State::exiting], jobs.ended(),
      is_scheduling ? "Active" : "Idle");
}

void print_queue_counts(const std::vector<QueueView>& queues) {
  const auto row = [](const auto&... cells) {
    print(fmt::format(
        "{:<16} {:>5} {:>6} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {} {:>5}\n", cells...));
  };
  const char* dashes = "---";
  row("Queue", "Max", "Tot", "Ena", "Str", "Que", "Run", "Hld", "Wat", "Trn", "Ext", "T", "Cpt");
  row("----------------", dashes, "----", "--", "--", dashes, dashes, dashes, dashes, dashes,
      dashes, "-", dashes);
  for (const auto& [config, is_default, jobs] : queues) {
    row(config.name, config.max_running().value_or(0), jobs.live(),
        accepts_jobs(config) ? "yes" : "no", runs_jobs(config) ? "yes" : "no", jobs[State::queued],
        jobs[State::running], jobs[State::held], jobs[State::waiting], 0, jobs[State::exiting],
        config.routes ? "R" : "E", jobs.ended());
  }
}

void print_queue_limits(const std::vector<QueueView>& queues, const std::string& server) {
  print(
      fmt::format("\nserver: {}\n\n"
                  "Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n"
                  "---------------- ------ -------- -------- ----  --- --- --  -----\n",
                  server));
  StateCounts all;
  for (const auto& [config, is_default, jobs] : queues) {
    print(fmt::sprintf(
        "%-16.16s %6s %8s %8s %5s %3d %3d %2s   %c %c\n", config.name,
        or_missing(config.max_memory, size_text), kMissing,
        or_missing(config.max_time, format_clock),
        or_missing(config.max_nodes, [](uint32_t nodes) { return std::to_string(nodes); }),
        jobs.on_nodes(), jobs.live() - jobs.on_nodes(),
        config.max_running() ? std::to_string(*config.max_running()) : "--",
        accepts_jobs(config) ? 'E' : 'D', runs_jobs(config) ? 'R' : 'S'));
    all += jobs;
  }
  print(fmt::format("{0:47}----- -----\n{0:47}{1:5} {2:5}\n", "", all.on_nodes(),
                    all.live() - all.on_nodes()));
}

}  // namespace drover::frontend::pbs
