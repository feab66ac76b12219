#include "client/streams/job_connection.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace drover::frontend {

Result<Client> connect_from_job() {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  return Client(folder, {.waits_for_door = true});
}

Result<AttemptId> own_attempt() {
  const auto job = parse_job_id(os::variable("DROVER_JOB_ID").value_or(""));
  const auto number = parse_integer<uint32_t>(os::variable("DROVER_ATTEMPT").value_or(""));
  if (!job || !number) {
    return fail(Fault::wrong_state, "this works only inside a job");
  }
  return AttemptId{*job, *number};
}

Duration ConnectedTime::elapsed() {
  // A longer gap between calls means that this process was frozen, and that time does not count.
  const Duration gap = os::steady_now() - last_poll_;
  last_poll_ += gap;
  return elapsed_ += client_->is_connected() ? std::min(gap, 2 * kPollInterval) : Duration(0);
}

void ConnectedTime::restart() {
  last_poll_ = os::steady_now();
  elapsed_ = {};
}

}  // namespace drover::frontend
