#include "agent/helpers/relay_listener.hpp"

#include <utility>

namespace drover::frontend {

Result<std::optional<Relayed>> RelayListener::next() {
  std::erase_if(responses_, [this](CallTag tag) { return client_->take(tag).has_value(); });
  std::optional<Relayed> question;
  for (const CallTag tag : listening_) {
    if (auto response = client_->take(tag)) {
      DROVER_TRY(question, Client::expect<Relayed>(std::move(*response)));
      std::erase(listening_, tag);
      break;
    }
  }
  while (listening_.size() < depth_) {
    DROVER_TRY(const CallTag tag, client_->send(listen_));
    listening_.push_back(tag);
  }
  return question;
}

void RelayListener::respond(const RequestKey& ticket, const HelperReply& reply) {
  respond_with(ticket, encode(reply));
}

void RelayListener::respond_with(const RequestKey& ticket, std::string body) {
  responses_.push_back(client_->send(Respond{ticket, std::move(body)}).value());
}

}  // namespace drover::frontend
