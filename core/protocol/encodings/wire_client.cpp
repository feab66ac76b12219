#include "core/protocol/client_protocol.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(Request);
DROVER_WIRE_TYPE(Response);
DROVER_WIRE_TYPE(JobDefinition);
DROVER_WIRE_TYPE(JobSpec);
DROVER_WIRE_TYPE(JobStatus);
DROVER_WIRE_TYPE(RowPage);
DROVER_WIRE_TYPE(KeyList);
DROVER_WIRE_TYPE(Call);
DROVER_WIRE_TYPE(ToClient);
DROVER_WIRE_TYPE(FromDoor);
DROVER_WIRE_TYPE(ToDoor);

template Result<> decode_into(std::string_view, JobDefinition&);
template Result<> decode_into(std::string_view, JobStatus&);
template Result<> decode_into(std::string_view, RowPage&);
template Result<JobOwnership> decode_start(std::string_view);

}  // namespace drover
