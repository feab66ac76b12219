#include "client/streams/protocol.hpp"

#include "client/connection/client.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(frontend::TaskRequest);
DROVER_WIRE_TYPE(frontend::FileRequest);
DROVER_WIRE_TYPE(frontend::HelperReply);

Result<frontend::HelperReply> frontend::helper_reply_in(Response response) {
  DROVER_TRY(const Relayed relayed, Client::expect<Relayed>(std::move(response)));
  DROVER_TRY(HelperReply reply, decode<HelperReply>(relayed.body));
  if (auto* error = std::get_if<Error>(&reply)) {
    return tl::unexpected(std::move(*error));
  }
  return reply;
}

}  // namespace drover
