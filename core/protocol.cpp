#include "core/agent_protocol.hpp"

namespace drover {

Result<JobView> JobRow::unpack() const {
  JobView job{id};
  DROVER_TRY(job.definition, definition.unpack());
  DROVER_TRY(job.status, status.unpack());
  return job;
}

Result<> check_version(uint32_t version) {
  if (version != kProtocolVersion) {
    return fail(
        Fault::unsupported,
        "one side speaks protocol version {} and the other {}; run the same release on both",
        version, kProtocolVersion);
  }
  return {};
}

Result<> check_lineage(const AgentHello& hello, const Welcome& welcome) {
  if (hello.cluster && *hello.cluster != welcome.cluster) {
    return fail(Fault::forbidden,
                "node {} belongs to another cluster; remove its spool folder to join this one",
                hello.node);
  }
  if (hello.epoch > welcome.epoch) {
    return fail(
        Fault::forbidden,
        "node {} has seen server start {} but this is start {}, so the server's store is an "
        "old copy; put the current one back, or remove the node's spool folder",
        hello.node, value_of(hello.epoch), value_of(welcome.epoch));
  }
  return {};
}

}  // namespace drover
