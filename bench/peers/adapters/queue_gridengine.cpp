// Queues separate jobs through DRMAA, which saves starting qsub for each.
#include <drmaa.h>

#include <stdexcept>
#include <string>

#include "queue_jobs.h"

namespace {

// Every DRMAA function ends with a buffer for its diagnosis.
template <typename Function, typename... Args>
void Call(Function function, Args... args) {
  char diagnosis[DRMAA_ERROR_STRING_BUFFER] = {};
  if (function(args..., diagnosis, sizeof diagnosis - 1) != DRMAA_ERRNO_SUCCESS) {
    throw std::runtime_error(diagnosis);
  }
}

class DrmaaClient {
 public:
  explicit DrmaaClient(const std::string& script_path) {
    Call(drmaa_init, nullptr);
    Call(drmaa_allocate_job_template, &job_);
    Set(DRMAA_REMOTE_COMMAND, script_path);
    Set(DRMAA_OUTPUT_PATH, ":/dev/null");
    Set(DRMAA_ERROR_PATH, ":/dev/null");
  }
  DrmaaClient(const DrmaaClient&) = delete;
  DrmaaClient& operator=(const DrmaaClient&) = delete;
  ~DrmaaClient() {
    drmaa_delete_job_template(job_, nullptr, 0);
    drmaa_exit(nullptr, 0);
  }

  void Submit(peers::Shape shape) {
    // "-w n" skips the trial scheduling that DRMAA, unlike qsub, asks for by default.
    Set(DRMAA_NATIVE_SPECIFICATION, "-w n -pe smp " + std::to_string(shape.cores) +
                                        " -l h_rt=" + std::to_string(shape.minutes * 60));
    char id[DRMAA_JOBNAME_BUFFER];
    Call(drmaa_run_job, id, sizeof id - 1, job_);
  }

 private:
  void Set(const char* name, const std::string& value) {
    Call(drmaa_set_attribute, job_, name, value.c_str());
  }

  drmaa_job_template_t* job_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) { return peers::QueueJobs<DrmaaClient>(argc, argv); }
