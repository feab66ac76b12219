#include "core/model/job/job_spec.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(Environment);

}  // namespace drover
