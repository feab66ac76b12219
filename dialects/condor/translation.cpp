#include "dialects/condor/translation.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/condor/checks.hpp"
#include "dialects/condor/job_translation.hpp"
#include "dialects/condor/submit_file.hpp"

namespace drover::frontend::condor {
namespace {

/// What HTCondor calls a cluster: consecutive queue statements with the same executable. Their jobs
/// share $(Cluster), and $(Process) counts them from 0.
struct JobCluster {
  std::string executable;
  size_t statements = 0;
  uint64_t jobs = 0;
  uint64_t bytes = 0;  ///< A lower bound on the size of its jobs in a request.
  bool is_array = false;
};

/// Estimates the least that one job of this statement adds to the size of a request.
uint64_t bytes_per_job(const QueueStatement& queue) {
  auto builtins = builtin_macros("", "{index}", "", 0);
  add_items(builtins, queue,
            std::ranges::min(queue.rows, {}, [](const auto& row) { return join(row, "").size(); }));
  uint64_t bytes = 0;
  for (const std::string name : {"arguments", "output", "error", "initialdir", "environment",
                                 "transfer_input_files", "transfer_output_files"}) {
    const std::string value = expand("$(" + name + ")", queue.macros, builtins).value_or("");
    // An environment that is the same for all jobs is sent only once.
    if (name != "environment" || uses_placeholder(value, "index")) {
      bytes += with_placeholder(value, "index", "").size();
    }
  }
  return bytes;
}

/// Checks the file and finds its clusters. It drafts no job, so that a file which would expand
/// beyond the limits is refused quickly and in little memory.
Result<std::vector<JobCluster>> find_clusters(const Script& file, Warnings& warnings) {
  const std::string text = lowercase(*file.text);
  std::vector<JobCluster> clusters;
  std::set<std::string> seen;
  JobCluster all;
  DROVER_CHECK(for_each_queue_statement(file, [&](const QueueStatement& queue) -> Result<> {
    DROVER_CHECK(check_macros(queue, seen, warnings));
    DROVER_CHECK(check_commands(text, queue, warnings));
    std::string executable = expand("$(executable)", queue.macros, {}).value_or("");
    if (clusters.empty() || clusters.back().executable != executable) {
      clusters.push_back({std::move(executable)});
    }
    JobCluster& cluster = clusters.back();
    // With a second statement the cluster cannot be an array, so its earlier jobs count one by one.
    if (cluster.is_array) {
      all.jobs += cluster.jobs;
      all.bytes += cluster.bytes;
    }
    const uint64_t jobs = queue.count * queue.rows.size();
    const uint64_t bytes = jobs == 0 ? 0 : jobs * bytes_per_job(queue);
    cluster.is_array = ++cluster.statements == 1 && queue.count > 1 && queue.variables.empty();
    cluster.jobs += jobs;
    cluster.bytes += bytes;
    all.jobs += cluster.is_array ? 0 : jobs;
    all.bytes += cluster.executable.size() + (cluster.is_array ? bytes / jobs : bytes);
    if (all.jobs > limits::kJobsPerSubmission || all.bytes > limits::kRequest.count) {
      return fail(
          Fault::over_limit,
          "{}: the jobs so far pass the limit of {} jobs or {} for one submission; submit in parts",
          queue.place, limits::kJobsPerSubmission, format_size(limits::kRequest));
    }
    return {};
  }));
  return clusters;
}

/// Makes the jobs of each queue statement in turn, as an array where it can.
class JobGenerator {
 public:
  JobGenerator(std::vector<JobCluster> clusters, bool starts_submission, const Submitter& submitter,
               const AdjustDraft& adjust, const std::function<Result<>(Draft)>& add)
      : clusters_(std::move(clusters)),
        starts_submission_(starts_submission),
        submitter_(&submitter),
        adjust_(&adjust),
        add_(&add) {}

  Result<> add(const QueueStatement& queue) {
    const JobCluster& cluster = clusters_.at(current_);
    DROVER_CHECK(add_jobs(queue, cluster));
    if (++statements_done_ == cluster.statements) {
      starts_submission_ = starts_submission_ && cluster.jobs == 0;
      ++current_;
      statements_done_ = process_ = 0;
    }
    return {};
  }

 private:
  Result<> add_jobs(const QueueStatement& queue, const JobCluster& cluster) {
    if (cluster.is_array) {
      if (Result<Draft> array = draft(queue, builtin_macros("{job}", "{index}", "{index}", 0));
          array && !array->spec.array) {
        array->spec.array = ArraySpec{{{{0, queue.count - 1}}}};
        return (*add_)(std::move(*array));
      }
    }
    // Separate jobs each have their own number, so the number of the submission's first job serves
    // as their common $(Cluster).
    const std::string number = cluster.jobs == 1 ? "{job}" : "{batch}";
    if (cluster.jobs > 1 && !starts_submission_ && uses_cluster(queue)) {
      return fail(
          Fault::unsupported,
          "{}: $(Cluster) would be the same as for the jobs before these; submit them apart, "
          "in a file of their own",
          queue.place);
    }
    for (size_t row = 0; row < queue.rows.size(); ++row) {
      for (uint32_t step = 0; step < queue.count; ++step) {
        auto builtins =
            builtin_macros(number, std::to_string(process_++), std::to_string(step), row);
        add_items(builtins, queue, queue.rows[row]);
        DROVER_CHECK(draft(queue, std::move(builtins)).and_then(*add_));
      }
    }
    return {};
  }

  [[nodiscard]] Result<Draft> draft(const QueueStatement& queue, Builtins builtins) const {
    return translate_job(queue.macros, std::move(builtins), *submitter_, *adjust_);
  }

  static bool uses_cluster(const QueueStatement& queue) {
    return std::ranges::any_of(queue.macros, [](const auto& macro) {
      return macro.first != "log" &&
             lowercase(macro.second.value).find("$(cluster") != std::string::npos;
    });
  }

  std::vector<JobCluster> clusters_;
  bool starts_submission_;
  const Submitter* submitter_;
  const AdjustDraft* adjust_;
  const std::function<Result<>(Draft)>* add_;
  size_t current_ = 0;
  size_t statements_done_ = 0;
  size_t process_ = 0;
};

}  // namespace

Result<> translate(const Script& file, bool starts_submission, const Submitter& submitter,
                   Warnings& warnings, const AdjustDraft& adjust,
                   const std::function<Result<>(Draft)>& add) {
  DROVER_TRY(std::vector<JobCluster> clusters, find_clusters(file, warnings));
  if (std::ranges::all_of(clusters, [](const JobCluster& cluster) { return cluster.jobs == 0; })) {
    return fail(Fault::invalid,
                "{} queues no job; it needs a line such as 'queue 1', with something in its list",
                quote(file.path));
  }
  JobGenerator generator(std::move(clusters), starts_submission, submitter, adjust, add);
  return for_each_queue_statement(
      file, [&](const QueueStatement& queue) { return generator.add(queue); });
}

}  // namespace drover::frontend::condor
