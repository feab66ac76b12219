#include "cli/pbs/layouts.hpp"

#include <fmt/printf.h>
#include <pugixml.hpp>

#include <iostream>

#include "cli/dates.hpp"
#include "cli/pbs/attributes.hpp"
#include "cli/pbs/program.hpp"
#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kMissing = " -- ";

std::string id_of(const JobView& job, const std::string& server) {
  return full_id(job.id, is_whole_array(job), server);
}

template <class T, class Format>
std::string or_missing(const std::optional<T>& value, Format format) {
  return value ? format(*value) : std::string(kMissing);
}

class Brief final : public JobLayout {
 public:
  void add(const JobView& job, const std::string& server) override {
    constexpr size_t kLongestName = 16;
    constexpr size_t kNameTail = 13;
    if (!std::exchange(has_header_, true)) {
      print(
          "Job ID                    Name             User            Time Use S Queue\n"
          "------------------------- ---------------- --------------- -------- - -----\n");
    }
    std::string name = job_name(job);
    if (name.size() > kLongestName) {
      name = "..." + name.substr(name.size() - kNameTail);
    }
    const auto& used = job.status.outcome.usage;
    print(fmt::sprintf("%-26.29s %-16s %-15s %8s %c %-15s\n", id_of(job, server), name,
                       job.definition.owner, used ? format_clock(used->cpu) : "0",
                       state_letter(job), job.definition.spec.queue));
  }

 private:
  bool has_header_ = false;
};

class Wide final : public JobLayout {
 public:
  explicit Wide(Hosts hosts) : hosts_(hosts) {}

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
                       id_of(job, server), job.definition.owner, spec.queue, job_name(job),
                       kMissing, spec.resources.nodes().value_or(1), spec.resources.totals().cores,
                       or_missing(spec.resources.total(kMemory),
                                  [](uint64_t bytes) { return size_text({bytes}); }),
                       or_missing(spec.time_limit, format_clock), state_letter(job),
                       or_missing(ran, format_clock)));
    if (hosts_ != Hosts::hidden) {
      print((hosts_ == Hosts::below ? "\n   " : "   ") +
            exec_host(job.status).value_or(std::string(kMissing)));
    }
    print("\n");
  }

 private:
  Hosts hosts_;
  Time now_ = os::now();
  bool has_header_ = false;
};

/// Breaks a value at its commas, and within a piece where that is still too long. Readers undo it
/// by deleting each newline and tab.
std::string wrapped(std::string_view value, size_t column) {
  constexpr size_t kLastColumn = 77;
  constexpr size_t kAfterTab = 9;
  std::string text;
  while (!value.empty()) {
    const std::string_view piece = value.substr(0, std::min(value.find(','), value.size() - 1) + 1);
    if (!text.empty() && column + piece.size() >= kLastColumn) {
      text += "\n\t";
      column = kAfterTab;
    }
    for (const char c : piece) {
      if (column++ > kLastColumn) {
        text += "\n\t";
        column = kAfterTab + 1;
      }
      text += c;
    }
    value.remove_prefix(piece.size());
  }
  return text;
}

class Full final : public JobLayout {
 public:
  explicit Full(bool wraps) : wraps_(wraps) {}

  void add(const JobView& job, const std::string& server) override {
    print(fmt::format("Job Id: {}\n", id_of(job, server)));
    for (const auto& [name, value] : attributes_of(job, server, now_)) {
      const std::string label = fmt::format("    {} = ", name);
      const auto* time = std::get_if<Time>(&value);
      const std::string text = time != nullptr ? format_local(*time, "%a %b %e %H:%M:%S %Y")
                                               : printable(std::get<std::string>(value));
      print(label + (wraps_ ? wrapped(text, label.size()) : text) + "\n");
    }
    print("\n");
  }

 private:
  bool wraps_;
  Time now_ = os::now();
};

class Xml final : public JobLayout {
 public:
  void add(const JobView& job, const std::string& server) override {
    open();
    pugi::xml_document document;
    pugi::xml_node element = document.append_child("Job");
    element.append_child("Job_Id").text() = id_of(job, server).c_str();
    for (const auto& [name, value] : attributes_of(job, server, now_)) {
      pugi::xml_node node = element;
      for (const std::string_view part : split(name, '.')) {
        const std::string tag(part);
        node = node.child(tag.c_str()).empty() ? node.append_child(tag.c_str())
                                               : node.child(tag.c_str());
      }
      const auto* time = std::get_if<Time>(&value);
      node.text() = (time != nullptr ? std::to_string(whole_seconds(time->time_since_epoch()))
                                     : printable(std::get<std::string>(value)))
                        .c_str();
    }
    element.print(std::cout, "", pugi::format_raw);
  }

  void close() override {
    open();
    print("</Data>\n");
  }

 private:
  void open() {
    if (!std::exchange(is_open_, true)) {
      print("<?xml version=\"1.0\"?>\n<Data>");
    }
  }

  Time now_ = os::now();
  bool is_open_ = false;
};

bool accepts_jobs(const QueueConfig& queue) { return queue.max_jobs != 0; }
bool runs_jobs(const QueueConfig& queue) { return queue.max_running() != 0; }

}  // namespace

std::unique_ptr<JobLayout> brief_layout() { return std::make_unique<Brief>(); }
std::unique_ptr<JobLayout> wide_layout(Hosts hosts) { return std::make_unique<Wide>(hosts); }
std::unique_ptr<JobLayout> full_layout(bool wraps) { return std::make_unique<Full>(wraps); }
std::unique_ptr<JobLayout> xml_layout() { return std::make_unique<Xml>(); }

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
        jobs[State::running], jobs[State::held], jobs[State::waiting], 0, jobs[State::exiting], "E",
        jobs.ended());
  }
}

void print_queue_limits(const std::vector<QueueView>& queues, const std::string& server) {
  print(
      fmt::format("\nserver: {}\n\n"
                  "Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n"
                  "---------------- ------ -------- -------- ----  --- --- --  -----\n",
                  server));
  Census all;
  for (const auto& [config, is_default, jobs] : queues) {
    print(fmt::sprintf("%-16.16s %6s %8s %8s %5s %3d %3d %2s   %c %c\n", config.name,
                       or_missing(config.max_memory, size_text), kMissing,
                       or_missing(config.max_time, format_clock), kMissing, jobs.on_nodes(),
                       jobs.live() - jobs.on_nodes(),
                       config.max_running() ? std::to_string(*config.max_running()) : "--",
                       accepts_jobs(config) ? 'E' : 'D', runs_jobs(config) ? 'R' : 'S'));
    all += jobs;
  }
  print(fmt::format("{0:47}----- -----\n{0:47}{1:5} {2:5}\n", "", all.on_nodes(),
                    all.live() - all.on_nodes()));
}

}  // namespace drover::cli::pbs
