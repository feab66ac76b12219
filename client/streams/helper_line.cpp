#include "client/streams/helper_line.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace drover::cli {

Result<std::optional<Relayed>> HelperLine::next() {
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

void HelperLine::respond(const RequestKey& ticket, const HelperReply& reply) {
  responses_.push_back(client_->send(Respond{ticket, encode(reply)}).value());
}

Result<Client> connect_from_job() {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  return Client(folder, {.outwaits_door = true});
}

Result<AttemptId> own_attempt() {
  const auto job = parse_job_id(os::variable("DROVER_JOB_ID").value_or(""));
  const auto number = parse_integer<uint32_t>(os::variable("DROVER_ATTEMPT").value_or(""));
  if (!job || !number) {
    return fail(Fault::wrong_state, "this works only inside a job");
  }
  return AttemptId{*job, *number};
}

Duration ConnectedTime::elapsed() {
  // A longer gap means that this process was frozen.
  const Duration gap = os::steady_now() - last_look_;
  last_look_ += gap;
  return elapsed_ += client_->is_connected() ? std::min(gap, 2 * kGlance) : Duration(0);
}

void ConnectedTime::restart() {
  last_look_ = os::steady_now();
  elapsed_ = {};
}

}  // namespace drover::cli
