#include "core/protocol/agent_protocol.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(FromAgent);
DROVER_WIRE_TYPE(ToAgent);
DROVER_WIRE_TYPE(std::vector<StepRecord>);

}  // namespace drover
