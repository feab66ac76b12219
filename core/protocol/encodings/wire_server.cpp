#include "core/protocol/codec/wire_impl.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

DROVER_WIRE_TYPE(RequestMessage);
DROVER_WIRE_TYPE(QueueMessage);
DROVER_WIRE_TYPE(JobMessage);
DROVER_WIRE_TYPE(PlannerMessage);
DROVER_WIRE_TYPE(NodeMessage);
DROVER_WIRE_TYPE(DependencyMessage);
DROVER_WIRE_TYPE(JournalMessage);

}  // namespace drover
