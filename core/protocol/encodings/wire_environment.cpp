#include "core/model/job/environment.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(Environment);

}  // namespace drover
