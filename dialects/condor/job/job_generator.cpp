#include "dialects/condor/job/job_generator.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

/// What HTCondor calls a cluster: consecutive queue statements with the same executable. Their jobs
/// share $(Cluster), and $(Process) counts them from 0.
struct JobCluster {
  std::span<const QueueStatement> statements;

  [[nodiscard]] uint64_t jobs() const {
    uint64_t sum = 0;
    for (const QueueStatement& queue : statements) {
      sum += queue.jobs();
    }
    return sum;
  }
  [[nodiscard]] bool may_be_array() const {
    return statements.size() == 1 && statements[0].count > 1 && statements[0].variables.empty();
  }
};

std::vector<JobCluster> find_clusters(std::span<const QueueStatement> statements) {
  std::vector<JobCluster> clusters;
  std::string_view executable;
  size_t first = 0;
  for (size_t at = 0; at < statements.size(); ++at) {
    const std::string_view before = executable;
    for (const auto& [name, definition] : statements[at].definitions) {
      executable = name == "executable" ? definition.value : executable;
    }
    if (clusters.empty() || executable != before) {
      clusters.emplace_back();
      first = at;
    }
    clusters.back().statements = statements.subspan(first, at + 1 - first);
  }
  return clusters;
}

void define_all(const QueueStatement& queue, Macros& macros) {
  for (const auto& [name, definition] : queue.definitions) {
    macros[name] = definition;
  }
}

/// Estimates the least that one job of this statement adds to the size of a request.
uint64_t bytes_per_job(const QueueStatement& queue, const Macros& macros,
                       const Submitter& submitter) {
  const QueueItem& shortest = *std::ranges::min_element(
      queue.items, {}, [](const QueueItem& item) { return item.text.size(); });
  const JobMacros own = job_macros(queue, shortest, macros, "", marker("index"), "");
  JobCommands commands(macros, own, submitter, 0);
  uint64_t bytes = 0;
  for (const std::string_view name :
       {"executable", "arguments", "output", "error", "initialdir", "environment",
        "transfer_input_files", "transfer_output_files"}) {
    const std::string value = commands.pattern(name).value_or("");
    // An environment that is the same for all jobs is sent only once.
    if (name != "environment" || has_marker(value)) {
      bytes += without_markers(value).size();
    }
  }
  return bytes;
}

/// Drafts no job, so that a file which would expand beyond the limits is refused quickly and in
/// little memory.
Result<> check_size(const std::vector<JobCluster>& clusters, Macros macros,
                    const Submitter& submitter) {
  uint64_t jobs = 0;
  uint64_t bytes = 0;
  for (const JobCluster& cluster : clusters) {
    for (const QueueStatement& queue : cluster.statements) {
      define_all(queue, macros);
      const uint64_t more = cluster.may_be_array() ? 1 : queue.jobs();
      jobs += more;
      bytes += more == 0 ? 0 : more * bytes_per_job(queue, macros, submitter);
      if (jobs > limits::kJobsPerSubmission || bytes > limits::kRequest.count) {
        return fail(Fault::over_limit,
                    "{}: the jobs so far pass the limit of {} jobs or {} for one submission; "
                    "submit in parts",
                    queue.place, limits::kJobsPerSubmission, format_size(limits::kRequest));
      }
    }
  }
  return {};
}

/// Makes the jobs of each cluster in turn, as an array where it can.
class JobGenerator {
 public:
  JobGenerator(Macros macros, JobTranslator& translator, const std::function<Result<>(Draft)>& add)
      : macros_(std::move(macros)), translator_(&translator), add_(&add) {}

  Result<> add(const JobCluster& cluster, Position position) {
    const uint64_t jobs = cluster.jobs();
    process_ = 0;
    for (const QueueStatement& queue : cluster.statements) {
      define_all(queue, macros_);
      if (cluster.may_be_array()) {
        const JobMacros own =
            job_macros(queue, {}, macros_, marker("job"), marker("index"), marker("index"));
        if (Result<Draft> array = translator_->translate(macros_, own, true);
            array && !array->spec.array) {
          array->spec.array = ArraySpec{{{{0, queue.count - 1}}}};
          return (*add_)(std::move(*array));
        }
      }
      if (jobs > 1 && position != Position::first && uses_cluster()) {
        return fail(Fault::unsupported, "{}: $(Cluster) would be the same as for {}", queue.place,
                    position == Position::in_dag
                        ? "other nodes, since these jobs are no array; use $(JOB) in its place"
                        : "the jobs before these; submit them apart, in a file of their own");
      }
      // Separate jobs each have their own number, so the number of the submission's first job
      // serves as their common $(Cluster).
      DROVER_CHECK(add_separately(queue, marker(jobs == 1 ? "job" : "batch")));
    }
    return {};
  }

 private:
  Result<> add_separately(const QueueStatement& queue, const std::string& cluster) {
    if (queue.jobs() > limits::kJobsPerSubmission) {
      return fail(Fault::over_limit,
                  "{}: jobs that differ like these pass the limit of {}; submit in parts",
                  queue.place, limits::kJobsPerSubmission);
    }
    for (const QueueItem& item : queue.items) {
      for (uint32_t step = 0; step < queue.count; ++step) {
        const JobMacros own = job_macros(queue, item, macros_, cluster, std::to_string(process_++),
                                         std::to_string(step));
        DROVER_CHECK(translator_->translate(macros_, own, false).and_then(*add_));
      }
    }
    return {};
  }

  [[nodiscard]] bool uses_cluster() const {
    return std::ranges::any_of(macros_, [](const auto& macro) {
      const std::string value = lowercase(macro.second.value);
      return !is_one_of(macro.first, "log jobid") && (value.find("(cluster") != std::string::npos ||
                                                      value.find("(jobid") != std::string::npos);
    });
  }

  Macros macros_;
  JobTranslator* translator_;
  const std::function<Result<>(Draft)>* add_;
  size_t process_ = 0;
};

}  // namespace

Result<> generate_jobs(const std::vector<QueueStatement>& statements, Macros predefined,
                       Position position, JobTranslator& translator,
                       const std::function<Result<>(Draft)>& add) {
  const std::vector<JobCluster> clusters = find_clusters(statements);
  if (JobCluster{statements}.jobs() > 1) {
    DROVER_CHECK(check_size(clusters, predefined, translator.submitter()));
  }
  JobGenerator generator(std::move(predefined), translator, add);
  for (const JobCluster& cluster : clusters) {
    DROVER_CHECK(generator.add(cluster, position));
    position = position == Position::first && cluster.jobs() > 0 ? Position::later : position;
  }
  return {};
}

}  // namespace drover::frontend::condor
