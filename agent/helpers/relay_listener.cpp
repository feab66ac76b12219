#include "agent/helpers/relay_listener.hpp"

#include <utility>

namespace drover::frontend {

Result<std::optional<Relayed>> RelayListener::next() {
  std::erase_if(responses_, [this](CallTag tag) { return client_->take(tag).has_value(); });
  std::optional<Relayed> question;
  if (listening_) {
    auto response = client_->take(*listening_);
    if (!response) {
      return std::nullopt;
    }
    DROVER_TRY(question, Client::expect<Relayed>(std::move(*response)));
  }
  DROVER_TRY(listening_, client_->send(listen_));
  return question;
}

void RelayListener::respond(const RequestKey& ticket, const HelperReply& reply) {
  respond_with(ticket, encode(reply));
}

void RelayListener::respond_with(const RequestKey& ticket, std::string body) {
  responses_.push_back(client_->send(Respond{ticket, std::move(body)}).value());
}

}  // namespace drover::frontend
