#include "core/model/job/job_spec.hpp"
#include "core/protocol/codec/wire_impl.hpp"

// On its own, because it is all that the supervisor needs from here.
namespace drover {

DROVER_WIRE_TYPE(Environment);

}  // namespace drover
