#include "core/agent_protocol.hpp"
#include "core/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(FromAgent);
DROVER_WIRE_TYPE(ToAgent);

}  // namespace drover
