#include "actors/job/job_actor.hpp"

namespace drover {

void JobActor::handle(const JobMessage& message, Time now, Outbox& out) {
  if (!job_) {
    job_ = Job::load(*reader_, number_);
  }
  job_ ? job_->handle(message, now, out) : Job::handle_unknown(message, out);
  ++handled_;
  if (!job_ || !job_->is_active()) {
    // The next actor will load the job from the store, so the request waits behind the commits.
    out.to_journal(Passivate{number_, handled_}, kAtOnce);
  }
}

}  // namespace drover
