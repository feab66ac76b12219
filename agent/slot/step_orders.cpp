#include "agent/slot/step_orders.hpp"

#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(ToStepManager);
DROVER_WIRE_TYPE(StepDevices);
DROVER_WIRE_TYPE(StepReport);

}  // namespace drover
