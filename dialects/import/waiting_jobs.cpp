#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "client/connection/local_host.hpp"
#include "client/submission/submission_builder.hpp"
#include "core/base/text.hpp"
#include "dialects/import/output_check.hpp"
#include "dialects/import/sources.hpp"
#include "dialects/import/torque_job.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::import {
namespace {

namespace fs = std::filesystem;

/// Finds the jobs' scripts, which Torque gives names such as 123.head.SC.
Result<std::map<JobNumber, os::Path>> find_scripts(const std::string& folder) {
  std::map<JobNumber, os::Path> scripts;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (const auto number =
            parse_integer<uint64_t>(name.substr(0, name.find_first_not_of("0123456789")));
        number && name.ends_with(".SC")) {
      scripts[JobNumber{*number}] = entry.path();
    }
  }
  if (error) {
    return os::failure("read", folder, error.value());
  }
  return scripts;
}

/// Submits Torque's waiting jobs in their owners' names, with their numbers, dependencies and
/// holds.
class JobImporter {
 public:
  JobImporter(std::map<JobNumber, TorqueJob> jobs, std::map<JobNumber, os::Path> scripts,
              std::vector<HostKeys> hosts, Client* client, ImportReport& import_report)
      : jobs_(std::move(jobs)),
        scripts_(std::move(scripts)),
        hosts_(std::move(hosts)),
        client_(client),
        import_report_(&import_report) {}

  bool run() && {
    for (const auto& [number, job] : jobs_) {
      read_dependencies(job);
    }
    // Each job is submitted after the jobs that it depends on. Torque's numbers are usually in that
    // order already.
    std::set<JobNumber> visited;
    for (const auto& [number, job] : jobs_) {
      for (std::vector ahead = visited.insert(number).second ? std::vector{number}
                                                             : std::vector<JobNumber>{};
           !ahead.empty();) {
        const std::vector<Dependency>& parents = parents_[ahead.back()];
        const auto next = std::ranges::find_if(parents, [&](const Dependency& one) {
          return jobs_.contains(one.parent.number) && visited.insert(one.parent.number).second;
        });
        if (next == parents.end()) {
          import_job(jobs_.at(ahead.back()));
          ahead.pop_back();
        } else {
          ahead.push_back(next->parent.number);
        }
      }
    }
    return left_behind_.empty();
  }

 private:
  /// Torque records a dependency on the earlier job, as "before...", and usually on the later job
  /// too. So both forms are read, and duplicates are dropped.
  void read_dependencies(const TorqueJob& job) {
    const std::string list = job.get("depend");
    for (const std::string_view clause :
         list.empty() ? std::vector<std::string_view>{} : split(list, ',')) {
      const auto [type, ids] = cut(clause, ':');
      for (const std::string_view id :
           type == "on" ? std::vector<std::string_view>{} : split(ids.value_or(""), ':')) {
        const auto read = pbs::parse_depend(fmt::format(
            "{}:{}", replace_all(type, "before", "after"), id.substr(0, id.find_first_of(".@"))));
        if (!read) {
          unreadable_[job.number] = read.error().message;
        } else if (const Dependency& one = read->after.front(); type.starts_with("before")) {
          add_parent(one.parent.number, {one.condition, {job.number}});
        } else {
          add_parent(job.number, one);
        }
      }
    }
  }

  void add_parent(JobNumber child, const Dependency& dependency) {
    if (edges_.emplace(child, dependency.parent.number, dependency.condition).second ||
        dependency.parent.index) {
      parents_[child].push_back(dependency);
    }
  }

  void import_job(const TorqueJob& job) {
    const std::string text = fmt::format("{} of {}", job.get("Job_Name"), job.get("Job_Owner"));
    const std::string place = fmt::format("job {}", value_of(job.number));
    if (job.get("interactive") == "True") {
      import_report_->add(place, text, without_effect("it is interactive, and stays with Torque"));
    } else if (job.is_waiting()) {
      const Result<ImportResult> result = submit(job);
      if (!result) {
        left_behind_.insert(job.number);
      }
      import_report_->add(place, text, result);
    } else if (job.is_array && job.members_listed == 0 && job.get("job_state") != "C") {
      left_behind_.insert(job.number);
      import_report_->add(
          place, text,
          fail(Fault::invalid,
               "some of its members have started; list them all, with qstat -f -t -x"));
    } else {
      import_report_->add(place, text,
                          without_effect("it has started or ended, and stays with Torque"));
    }
  }

  /// Adds the dependencies on jobs that have been imported. For each that cannot be carried over
  /// and is not yet met, it returns a reason to hold the job.
  Warnings add_dependencies(const TorqueJob& job, JobSpec& spec) {
    Warnings hold_reasons;
    for (Dependency one : parents_[job.number]) {
      const auto parent = jobs_.find(one.parent.number);
      const bool is_listed = parent != jobs_.end();
      const bool is_whole =
          is_listed &&
          (one.parent.index
               ? parent->second.members_listed == 0 ||
                     parent->second.waiting_members.contains(*one.parent.index)
               : parent->second.members_listed == parent->second.waiting_members.size());
      if (numbers_.contains(one.parent.number) && is_whole) {
        one.parent.number = numbers_.at(one.parent.number);
        spec.dependencies.push_back(one);
      } else if (!is_listed || !is_met(one.condition, parent->second)) {
        hold_reasons.push_back("held, since it waits for " + to_string(one) +
                               " under Torque: release it then");
      }
    }
    if (unreadable_.contains(job.number) ||
        (job.get("depend").find("on:") != std::string::npos && parents_[job.number].empty())) {
      hold_reasons.push_back("held, since its dependency cannot be carried over: " +
                             job.get("depend"));
    }
    return hold_reasons;
  }

  static bool is_met(Condition condition, const TorqueJob& parent) {
    if (parent.is_waiting() || parent.is_array) {
      return false;
    }
    const bool has_succeeded = parent.get("exit_status") == "0";
    return condition == Condition::started ||
           (parent.get("job_state") == "C" &&
            (condition == Condition::ended ||
             has_succeeded == (condition == Condition::succeeded)));
  }

  /// Chooses the job's submit host, which takes delivery of output that a node cannot write itself.
  /// If the original host has not joined the cluster, this host takes its place.
  [[nodiscard]] std::string host_for(const std::string& name) const {
    const auto found = std::ranges::find_if(hosts_, [&](const HostKeys& host) {
      return lowercase(cut(host.name, '.').first) == lowercase(cut(name, '.').first);
    });
    return found == hosts_.end() ? local_host_settings().name : found->name;
  }

  Result<ImportResult> submit(const TorqueJob& job) {
    if (!scripts_.contains(job.number)) {
      return fail(Fault::invalid, "its script, {}.*.SC, is not there", value_of(job.number));
    }
    for (const Dependency& one : parents_[job.number]) {
      if (left_behind_.contains(one.parent.number)) {
        return fail(Fault::invalid, "it waits for job {}, which is left behind",
                    to_string(one.parent));
      }
    }
    DROVER_TRY(const Script script, read_script(scripts_.at(job.number)));
    const Submitter submitter = submitter_of(job);
    Warnings notes;
    DROVER_TRY(Draft draft, draft_of(job, script, submitter, notes));
    Warnings hold_reasons = add_dependencies(job, draft.spec);
    if (job.has_unlike_members) {
      hold_reasons.emplace_back(
          "held, since its members asked for different things and now have the first one's "
          "request");
    }
    // A job that cannot write its output would fail as it starts, and so would the jobs that depend
    // on it.
    const Result<> can_write = check_output_as_owner(draft.spec.command, submitter);
    if (!can_write) {
      hold_reasons.push_back("held, since " + can_write.error().message);
    }
    if (!hold_reasons.empty()) {
      // The reason may name one of the job's paths, which other users must not see.
      draft.spec.labels.push_back(
          {.name = "hold_reason", .value = join(hold_reasons, "; "), .is_private = !can_write});
    }
    notes.insert(notes.end(), hold_reasons.begin(), hold_reasons.end());
    draft.spec.hold = !hold_reasons.empty() || !job.hold().empty() || !job.held_members.empty();
    SubmissionBuilder builder(submitter);
    DROVER_CHECK(builder.add(std::move(draft)));
    Submit request = builder.take();
    const auto seconds =
        parse_integer<uint32_t>(job.get(job.get("qtime").empty() ? "ctime" : "qtime"));
    request.provenance = {job.number, submitter.account.name,
                          seconds ? Time(std::chrono::seconds(*seconds)) : submitter.now,
                          host_for(submitter.host)};
    DROVER_TRY(const Submitted submitted,
               client_ == nullptr ? Submitted{job.number} : client_->call<Submitted>(request));
    numbers_[job.number] = submitted.first;
    if (submitted.was_there) {
      return without_effect(
          fmt::format("it was imported before, as job {}", value_of(submitted.first)));
    }
    DROVER_CHECK(client_ == nullptr ? Result<>{}
                                    : apply_holds(job, submitted.first, !hold_reasons.empty()));
    if (submitted.first != job.number) {
      notes.push_back(
          fmt::format("as job {}, since its number is taken", value_of(submitted.first)));
    }
    if (job.is_array && job.members_listed == 0) {
      notes.emplace_back("with all its members; if any has run, list the jobs with -t");
    }
    return carried_over(join(notes, "; "));
  }

  /// Gives the job and its members the kinds of hold that they should have. The job was submitted
  /// with a user's hold on all of it, so that it could not start in between.
  Result<> apply_holds(const TorqueJob& job, JobNumber number, bool awaits_operator) {
    const auto change = [&](Action action, HoldKinds kinds, std::optional<IndexSet> members = {}) {
      return client_->call<Done>(Control{
          .action = action, .job = {number}, .members = std::move(members), .holds = kinds});
    };
    if (job.hold() == "o" || awaits_operator) {
      DROVER_CHECK(change(Action::hold, {.by_operator = true}));
      if (job.get("Hold_Types").find('u') == std::string::npos &&
          (job.hold() == "o" || job.held_members.empty())) {
        DROVER_CHECK(change(Action::release, {.by_user = true}));
      }
    }
    std::vector<MemberIndex> free;
    std::ranges::set_difference(job.waiting_members, job.held_members, std::back_inserter(free));
    if (!job.held_members.empty() && !free.empty() && !(awaits_operator && job.hold() == "o")) {
      DROVER_TRY(const ArraySpec members, parse_array(fmt::to_string(fmt::join(free, ","))));
      DROVER_CHECK(change(Action::release, {true, !awaits_operator}, members.indexes));
    }
    return {};
  }

  std::map<JobNumber, TorqueJob> jobs_;
  std::map<JobNumber, os::Path> scripts_;
  std::vector<HostKeys> hosts_;
  Client* client_;
  ImportReport* import_report_;
  std::map<JobNumber, std::vector<Dependency>> parents_;
  std::set<std::tuple<JobNumber, JobNumber, Condition>> edges_;
  std::map<JobNumber, std::string> unreadable_;
  /// Drover's number for each imported job, by Torque's number.
  std::map<JobNumber, JobNumber> numbers_;
  std::set<JobNumber> left_behind_;
};

}  // namespace

Result<bool> import_jobs(const std::string& listing, const std::string& scripts, Client* client,
                         ImportReport& import_report) {
  DROVER_TRY(auto jobs, read_listing(listing));
  DROVER_TRY(auto paths, find_scripts(scripts));
  DROVER_TRY(KeyList keys, client == nullptr || !local_host_settings().is_shared()
                               ? KeyList{}
                               : client->call<KeyList>(ManageKeys{}));
  return JobImporter(std::move(jobs), std::move(paths), std::move(keys.hosts), client,
                     import_report)
      .run();
}

}  // namespace drover::frontend::import
