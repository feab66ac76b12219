#include "agent/supervisor/windows/power_request.hpp"

#include <string>
#include <utility>

namespace drover {

PowerRequest::PowerRequest() {
  std::wstring reason = L"Drover is running a job";
  REASON_CONTEXT context{.Version = POWER_REQUEST_CONTEXT_VERSION,
                         .Flags = POWER_REQUEST_CONTEXT_SIMPLE_STRING,
                         .Reason = {.SimpleReasonString = reason.data()}};
  request_ = os::Handle(::PowerCreateRequest(&context));
}

void PowerRequest::set(bool keeps_awake) {
  if (std::exchange(keeps_awake_, keeps_awake) != keeps_awake) {
    // A failure is ignored, because the job is still worth running. The self-test reports it.
    (keeps_awake ? ::PowerSetRequest : ::PowerClearRequest)(request_.get(),
                                                            PowerRequestSystemRequired);
  }
}

}  // namespace drover
