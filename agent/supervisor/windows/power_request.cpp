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
    // A job is worth running even where this fails, which the self-test shows.
    (keeps_awake ? ::PowerSetRequest : ::PowerClearRequest)(request_.get(),
                                                            PowerRequestSystemRequired);
  }
}

}  // namespace drover
