#include "runtime/requests/request_handler.hpp"

#include <optional>

#include "runtime/requests/change_handler.hpp"
#include "runtime/requests/request_failure.hpp"
#include "runtime/requests/users.hpp"

namespace drover {

std::vector<NextStep> RequestHandler::serve(ClientRequest request, Time now) const {
  const RequestId id = request.caller.request;
  std::vector<NextStep> steps;
  // Nothing has changed until the steps are taken, so an exception need fail only this request.
  std::optional<Answer> failure = answer_if_it_throws(std::move(request), [&](ClientRequest call) {
    if (const Result<> served = add_steps(std::move(call), now, steps); !served) {
      steps.emplace_back(GatewayMessage(Answer{id, pack(Response(served.error()))}));
    }
  });
  if (failure) {
    steps.clear();
    steps.emplace_back(GatewayMessage(std::move(*failure)));
  }
  return steps;
}

Result<> RequestHandler::add_steps(ClientRequest call, Time now,
                                   std::vector<NextStep>& steps) const {
  Caller& caller = call.caller;
  const Reader reader(store_->latest());
  DROVER_TRY(const Recognition recognition, recognise(caller, reader, now));
  // A read-only store cannot record anything about an account.
  switch (server_.refusal ? Recognition::known : recognition) {
    case Recognition::known:
      break;
    case Recognition::first_seen:
      steps.emplace_back(JournalMessage(note_account(caller, now)));
      break;
    case Recognition::uid_changed:
      // The client is told to repeat its request, which is served once the change is recorded.
      steps.push_back(steps_of(note_new_uid(caller, reader, now), caller, steps));
      return {};
  }
  const Bytes size{call.request.bytes.size()};
  DROVER_TRY(Request request, std::exchange(call.request, {}).unpack());
  if (rules_of(request).is_change()) {
    return prepare_change(std::move(request), size, std::move(caller), *store_, *config_, server_,
                          now, steps);
  }
  DROVER_TRY(auto answer, answer_query(request, caller, call.sample, Reader(store_->snapshot()),
                                       *config_->get(), server_, now));
  std::visit([&](auto& message) { steps.emplace_back(std::move(message)); }, answer);
  return {};
}

}  // namespace drover
