#include "client/streams/protocol.hpp"
#include "core/base/framing.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "tests/fuzz/admission.hpp"

namespace drover::test {
namespace {

/// Whatever decodes must be unchanged after it is encoded and decoded again.
template <class Message>
Result<Message> decode_stably(std::string_view bytes) {
  Result<Message> message = decode<Message>(bytes);
  if (message) {
    const std::string canonical = encode(*message);
    const Result<Message> again = decode<Message>(canonical);
    check_invariant(again && encode(*again) == canonical);
  }
  return message;
}

template <class... Messages>
void decode_as(std::string_view bytes) {
  ((void)decode_stably<Messages>(bytes), ...);
}

void fuzz(std::string_view bytes) {
  decode_as<Call, ToClient, Response, FromDoor, ToDoor, ToAgent, frontend::TaskRequest,
            frontend::FileRequest, frontend::HelperReply>(bytes);
  (void)decode_stably<FromAgent>(bytes).and_then(
      [](const FromAgent& message) { return validate(message); });
  (void)decode_stably<Environment>(bytes).and_then(
      [](const Environment& variables) { return validate(variables); });
  if (Result<Request> request = decode_stably<Request>(bytes);
      request && std::holds_alternative<Submit>(*request)) {
    for (JobSpec& spec : std::get<Submit>(*request).jobs) {
      // Without valid values here, the fuzzer would seldom get past the first checks.
      spec.name += "job";
      spec.command.arguments.emplace_back("true");
      spec.command.directory += "/";
      spec.command.output += "/";
      admit(spec);
    }
  }
  FrameReader frames(kibibytes(1));
  frames.feed(bytes);
  while (frames.next().value_or(std::nullopt)) {
  }
}

}  // namespace

}  // namespace drover::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  drover::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
