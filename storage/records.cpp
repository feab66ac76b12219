#include "storage/records.hpp"

#include "core/model/common/web_token.hpp"
#include "core/model/policy/demand.hpp"
#include "core/protocol/codec/wire_impl.hpp"
#include "core/protocol/messages/messages.hpp"

namespace drover {

DROVER_WIRE_TYPE(StoreMeta);
DROVER_WIRE_TYPE(QueueCounts);
DROVER_WIRE_TYPE(CampaignRecord);
DROVER_WIRE_TYPE(DailyUsage);
DROVER_WIRE_TYPE(KnownAccount);
DROVER_WIRE_TYPE(UserRecord);
DROVER_WIRE_TYPE(Event);
DROVER_WIRE_TYPE(StepRecord);
DROVER_WIRE_TYPE(AuditEntry);
DROVER_WIRE_TYPE(MetricsSample);
DROVER_WIRE_TYPE(WebToken);
DROVER_WIRE_TYPE(NodeRecord);
DROVER_WIRE_TYPE(UsageRecord);
DROVER_WIRE_TYPE(RunRecord);
DROVER_WIRE_TYPE(std::vector<Reservation>);
DROVER_WIRE_TYPE(std::vector<Override>);
DROVER_WIRE_TYPE(JobNumber);
DROVER_WIRE_TYPE(Time);
DROVER_WIRE_TYPE(std::string);

}  // namespace drover
