#include "client/steps/step_messages.hpp"

#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(steps::Message);

}  // namespace drover
