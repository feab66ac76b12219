// Queues separate jobs through libslurm, which saves starting sbatch for each.
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include "queue_jobs.h"

namespace {

class SlurmClient {
 public:
  explicit SlurmClient(const std::string& script_path) {
    std::ifstream file(script_path);
    if (!file) {
      throw std::runtime_error("cannot read " + script_path);
    }
    script_.assign(std::istreambuf_iterator<char>(file), {});
    slurm_init(nullptr);
  }
  SlurmClient(const SlurmClient&) = delete;
  SlurmClient& operator=(const SlurmClient&) = delete;
  ~SlurmClient() { slurm_fini(); }

  void Submit(peers::Shape shape) {
    char name[] = "queued";
    char root[] = "/";
    char null_device[] = "/dev/null";
    char path[] = "PATH=/usr/bin:/bin";
    char* environment[] = {path, nullptr};

    job_desc_msg_t job;
    slurm_init_job_desc_msg(&job);
    job.name = name;
    job.script = script_.data();
    job.work_dir = root;
    job.std_out = job.std_err = null_device;
    job.environment = environment;
    job.env_size = 1;
    job.user_id = getuid();
    job.group_id = getgid();
    job.min_cpus = shape.cores;
    job.cpus_per_task = job.pn_min_cpus = static_cast<uint16_t>(shape.cores);
    job.time_limit = shape.minutes;

    submit_response_msg_t* response = nullptr;
    if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
      throw std::runtime_error(slurm_strerror(slurm_get_errno()));
    }
    slurm_free_submit_response_response_msg(response);
  }

 private:
  std::string script_;
};

}  // namespace

int main(int argc, char** argv) { return peers::QueueJobs<SlurmClient>(argc, argv); }
