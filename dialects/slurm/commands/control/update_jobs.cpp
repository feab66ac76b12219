#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/slurm/commands/control/update.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/files.hpp"
#include "dialects/slurm/resources.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

/// A key of scontrol's, the fewest letters that it may be shortened to, and the option of sbatch's
/// that it stands for.
struct JobKey {
  std::string_view name;
  size_t shortest;
  std::string_view option;
};

constexpr auto kJobKeys = std::to_array<JobKey>({{"arraytaskthrottle", 10, "throttle"},
                                                 {"comment", 3, "comment"},
                                                 {"timelimit", 5, "time"},
                                                 {"nice", 2, "nice"},
                                                 {"cpuspertask", 9, "cpus-per-task"},
                                                 {"numcpus", 6, "cpus"},
                                                 {"numtasks", 8, "ntasks"},
                                                 {"requeue", 4, "requeue"},
                                                 {"numnodes", 8, "nodes"},
                                                 {"reqnodes", 8, "nodes"},
                                                 {"taskspernode", 2, "ntasks-per-node"},
                                                 {"mincpusnode", 4, "mincpus"},
                                                 {"minmemorynode", 10, "mem"},
                                                 {"minmemorycpu", 10, "mem-per-cpu"},
                                                 {"mintmpdisknode", 5, "tmp"},
                                                 {"partition", 2, "partition"},
                                                 {"qos", 2, "qos"},
                                                 {"reservationname", 3, "reservation"},
                                                 {"name", 2, "job-name"},
                                                 {"jobname", 4, "job-name"},
                                                 {"wckey", 1, "wckey"},
                                                 {"stdout", 6, "output"},
                                                 {"stderr", 6, "error"},
                                                 {"excnodelist", 3, "exclude"},
                                                 {"reqnodelist", 8, "nodelist"},
                                                 {"features", 1, "constraint"},
                                                 {"gres", 2, "gres"},
                                                 {"trespernode", 8, "gres"},
                                                 {"account", 1, "account"},
                                                 {"dependency", 1, "dependency"},
                                                 {"licenses", 1, "licenses"},
                                                 {"eligibletime", 2, "begin"},
                                                 {"starttime", 2, "begin"},
                                                 {"endtime", 2, "end"},
                                                 {"workdir", 2, "chdir"},
                                                 {"mailtype", 5, "mail-type"},
                                                 {"mailuser", 5, "mail-user"}});

constexpr std::string_view kResourceOptions =
    "cpus cpus-per-task ntasks nodes ntasks-per-node mincpus mem mem-per-cpu tmp exclude nodelist "
    "constraint gres licenses";

Result<Option> option_for(Assignment assignment) {
  const std::string place = printable(assignment.key);
  if (assignment.key.ends_with('+') || assignment.key.ends_with('-')) {  // As in "TimeLimit+=5".
    assignment.value.insert(0, 1, assignment.key.back());
    assignment.key.pop_back();
  }
  const auto* key = std::ranges::find_if(
      kJobKeys, [&](const JobKey& one) { return assignment.is(one.name, one.shortest); });
  if (key == kJobKeys.end()) {
    return fail(Fault::unsupported, "Update of this parameter is not supported: {}",
                quote(assignment.key));
  }
  return Option{0, assignment.value, place, key->option};
}

/// Applies options to a copy of a job's specification.
class JobEditor {
 public:
  JobEditor(const JobView& job, const Submitter& submitter)
      : job_(&job), submitter_(&submitter), spec_(job.definition.spec) {}

  Result<Alteration> edit(const std::vector<Option>& options) && {
    DROVER_CHECK(apply_each(options, [&](const Option& option) {
      return is_one_of(option.name, kResourceOptions) ? change_shape(option) : change(option);
    }));
    if (shape_) {
      DROVER_CHECK(shape_->check_counts());
      DROVER_TRY(spec_.resources, request_for(*shape_, *submitter_, spec_.queue));
    }
    const JobSpec& before = job_->definition.spec;
    Alteration change = difference(job_->id.number, before, spec_);
    change.queue = queue_;
    return change;
  }

 private:
  Result<> change(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "job-name") {
      spec_.name = text;
    } else if (name == "partition") {
      queue_ = spec_.queue = text;
    } else if (name == "account") {
      spec_.account = text;
    } else if (name == "qos") {
      spec_.qos = text;
    } else if (name == "reservation") {
      spec_.reservation = text;
    } else if (name == "comment" || name == "wckey") {
      set_label(name, text);
    } else if (name == "time") {
      return change_time_limit(text);
    } else if (name == "end") {
      return change_end(text);
    } else if (name == "throttle") {
      return change_throttle(text);
    } else {
      return change_parsed(option);
    }
    return {};
  }

  Result<> change_parsed(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "nice") {
      const auto nice = parse_integer<int32_t>(text);
      spec_.priority = priority_for_nice(nice.value_or(0));
      return nice ? Result<>{} : fail(Fault::invalid, "{} is not a whole number", quote(text));
    }
    if (name == "requeue") {
      spec_.rerunnable = text == "1";
      return check_choice(text, "0 1");
    }
    if (name == "dependency") {
      DROVER_TRY(spec_.dependencies,
                 parse_dependencies(text == "0" ? "" : text, spec_.name, *submitter_));
      // A singleton waits for the jobs of its name that came before it.
      if (lowercase(text).find("singleton") != std::string::npos) {
        std::erase_if(spec_.dependencies,
                      [&](const Dependency& one) { return one.parent.number >= job_->id.number; });
      }
    } else if (name == "begin") {
      DROVER_TRY(spec_.start_after, parse_date(text, submitter_->now, true));
    } else if (name == "chdir") {
      DROVER_TRY(spec_.command.directory, submitter_->existing_folder(text));
    } else if (name == "output") {
      DROVER_TRY(spec_.command.output, output_template(text, spec_));
    } else if (name == "error") {
      DROVER_TRY(spec_.command.error, output_template(text, spec_, ".err"));
    } else if (name == "mail-user") {
      DROVER_TRY(spec_.mail.to, parse_recipients(text));
    } else {
      spec_.mail = {.to = spec_.mail.to};
      return set_mail_types(spec_.mail, text);
    }
    return {};
  }

  /// A sign makes it an amount to add or take away.
  Result<> change_time_limit(std::string_view text) {
    const bool is_relative = text.starts_with('+') || (text.starts_with('-') && text != "-1");
    DROVER_TRY(std::optional<Duration> limit, parse_time_limit(text.substr(is_relative ? 1 : 0)));
    limit = limit ? std::chrono::ceil<std::chrono::minutes>(*limit) : limit;
    if (!is_relative) {
      spec_.time_limit = limit;
      return {};
    }
    if (!spec_.time_limit) {
      return fail(Fault::invalid, "the job has no time limit to change; give a whole one");
    }
    const Duration amount = limit.value_or(Duration(0));
    return set_time_limit(*spec_.time_limit + (text.starts_with('+') ? amount : -amount));
  }

  Result<> change_end(std::string_view text) {
    const JobStatus& status = job_->status;
    if (!status.started) {
      return fail(Fault::wrong_state, "the job has not started; change its TimeLimit");
    }
    DROVER_TRY(const Time end, parse_date(text, submitter_->now, true));
    return set_time_limit(
        std::chrono::round<std::chrono::minutes>(end - *status.started - status.suspended_for));
  }

  Result<> set_time_limit(Duration limit) {
    spec_.time_limit = limit;
    return limit > Duration(0) ? Result<>{} : fail(Fault::invalid, "that leaves the job no time");
  }

  Result<> change_throttle(std::string_view text) {
    if (!spec_.array) {
      return fail(Fault::invalid, "the job is not an array");
    }
    DROVER_TRY(const uint32_t most, parse_count(text, 0));
    spec_.array->max_running = most == 0 ? spec_.size() : most;
    return {};
  }

  void set_label(std::string_view name, const std::string& text) {
    std::erase_if(spec_.labels, [&](const Label& old) { return old.name == name; });
    if (!text.empty()) {
      spec_.labels.push_back({std::string(name), text});
    }
  }

  void mark_given(std::string_view option, bool is_given) {
    const std::string before = spec_.label(kGivenLabel).value_or("");
    std::vector<std::string_view> names = words_of(before);
    std::erase(names, option);
    if (is_given) {
      names.push_back(option);
    }
    set_label(kGivenLabel, join({names.begin(), names.end()}, " "));
  }

  /// The request is made afresh from its tasks, which must therefore describe all of it.
  Result<> start_shape() {
    shape_ = shape_of(spec_);
    DROVER_TRY(const ResourceRequest again, request_for(*shape_, *submitter_, spec_.queue));
    const auto essence = [](const ResourceRequest& request) {
      std::set<std::string> all;
      for (const Chunk& chunk : request.chunks) {
        all.insert(chunk.properties.begin(), chunk.properties.end());
      }
      all.erase(std::string(kCurrentAgent));
      return std::pair(request.totals(), all);
    };
    if (essence(again) != essence(spec_.resources)) {
      return fail(Fault::unsupported,
                  "the job's nodes are not all alike; change them with 'drover alter'");
    }
    return {};
  }

  /// Takes back what an option asked for before, where giving it again would add to that.
  void forget(std::string_view option) {
    TaskShape& shape = shape_.value();
    NodeDemands demands = demands_in(shape.properties);
    if (option == "constraint") {
      demands.features.clear();
    } else if (option == "exclude") {
      demands.excluded.clear();
    } else if (option == "tmp") {
      demands.disk = {};
    } else if (option == "gres") {
      std::erase_if(shape.per_node, [](const Amount& one) { return one.resource != kMemory; });
      std::erase_if(shape.per_task, counts_gpus);
      std::erase_if(shape.request.job_wide, counts_gpus);
      mark_given("gpus", false);
      mark_given("gpus-per-task", false);
    } else if (option == "ntasks-per-node" && shape.nodes) {
      shape.tasks.reset();
    }
    shape.properties = constraints_of(demands);
  }

  Result<> change_shape(const Option& option) {
    DROVER_CHECK(shape_ ? Result<>{} : start_shape());
    TaskShape& shape = *shape_;
    if (option.name == "gres" &&
        (was_given(spec_, "cpus-per-gpu") || was_given(spec_, "mem-per-gpu"))) {
      return fail(
          Fault::unsupported,
          "the job's cores or memory go by its GPUs; change all of them with 'drover alter'");
    }
    forget(option.name);
    if (option.name == "cpus") {
      DROVER_TRY(const uint32_t cores, parse_count(cut(option.value, '-').first));
      const uint32_t each = shape.cores_per_task.value_or(1);
      shape.tasks = (cores + each - 1) / each;
      return {};
    }
    DROVER_CHECK(apply_resource_option(option, shape));
    if (option.name == "nodes") {
      // As at submission, each node gets a task, or as many as were asked for on each.
      const uint32_t least = shape.nodes.value() * shape.tasks_per_node.value_or(1);
      shape.tasks = shape.tasks_per_node ? least : std::max(shape.tasks.value_or(1), least);
    }
    if (is_one_of(option.name, "nodes ntasks-per-node")) {
      mark_given(option.name, true);
    }
    mark_given("mem-per-cpu", shape.memory_per_core.has_value());
    return {};
  }

  const JobView* job_;
  const Submitter* submitter_;
  JobSpec spec_;
  std::optional<TaskShape> shape_;
  std::optional<std::string> queue_;
};

Result<> update_job(Client& client, const JobId& id, const std::vector<Option>& options,
                    const Submitter& submitter) {
  DROVER_TRY(const JobView job, find_job(client, id));
  if (job.id.index) {
    return fail(Fault::unsupported, "an array's members change together; name the array, {}",
                value_of(job.id.number));
  }
  if (has_ended(job.status.state)) {
    return fail(Fault::wrong_state, "Job has already finished for job {}", id_text(id));
  }
  DROVER_TRY(const Alteration change, JobEditor(job, submitter).edit(options));
  DROVER_TRY(const Done done, client.call<Done>(change));
  if (!done.note.empty()) {
    warn(done.note);
  }
  return {};
}

}  // namespace

Result<std::vector<JobId>> jobs_called(Client& client, const std::string& name) {
  std::vector<JobId> ids;
  DROVER_CHECK(
      for_each_job(client, {.user = cluster_user_name(), .names = {name}}, [&](const JobView& job) {
        if (job.definition.spec.name == name) {
          ids.push_back(job.id);
        }
      }));
  if (ids.empty()) {
    return fail(Fault::unknown_job, "you have no live job called {}", quote(name));
  }
  return ids;
}

Result<int> update_jobs(Client& client, const Assignments& assignments) {
  // Without a JobId, the JobName says which jobs to change.
  const bool has_id =
      std::ranges::any_of(assignments, [](const Assignment& one) { return one.is("jobid", 3); });
  std::vector<JobId> ids;
  std::vector<Option> options;
  for (const Assignment& one : assignments) {
    if (one.is("jobid", 3)) {
      DROVER_TRY(ids, parse_ids(one.value));
    } else if (!has_id && one.is("jobname", 4)) {
      DROVER_TRY(ids, jobs_called(client, one.value));
    } else {
      DROVER_TRY(options.emplace_back(), option_for(one));
    }
  }
  if (ids.empty() || options.empty()) {
    return fail(Fault::invalid, "No changes specified; write it like JobId=12 TimeLimit=30");
  }
  DROVER_TRY(Submitter submitter, Submitter::here());
  submitter.may_ask_server = true;
  int code = 0;
  for (const JobId& id : ids) {
    const Result<> updated = update_job(client, id, options, submitter);
    code = updated ? code : report_error(updated.error());
  }
  return code;
}

}  // namespace drover::frontend::slurm
