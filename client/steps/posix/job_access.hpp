#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "client/steps/step_messages.hpp"
#include "os/message_socket.hpp"

namespace drover::steps {

/// A way to the coordinator of a job's steps, through a socket on this host. Outside the job, a
/// forwarder process serves that socket for as long as this object lives.
class JobAccess {
 public:
  // The forwarder reads the job's exit code from its standard input, and starts with these too.
  static constexpr int kListenerDescriptor = 3;
  static constexpr int kParentDescriptor = 4;

  /// The program of a job that is submitted in order to be held. It is a template.
  static std::vector<std::string> waiting_program() { return {"{programs}/drover-stepd", "wait"}; }

  /// For the job that this process is in, or whose holder has started it.
  static Result<JobAccess> inherit();
  /// For any running job of this user.
  static Result<JobAccess> join(const JobId& job) { return forward(job, "join"); }
  /// For an interactive job that runs waiting_program(), and may still be queued. The server
  /// cancels it if this process goes before release().
  static Result<JobAccess> hold(const JobId& job) { return forward(job, "hold"); }

  /// Each step needs a connection of its own.
  [[nodiscard]] Result<os::MessageSocket> connect();
  [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
  /// Why a connection has closed unexpectedly.
  Error why_closed();

  /// It becomes readable when a held job has ended.
  [[nodiscard]] int descriptor() const { return forwarder_ ? forwarder_->descriptor() : -1; }
  /// Ends a held job with this exit code, and waits for that.
  void release(int exit_code);

 private:
  static Result<JobAccess> forward(const JobId& job, const char* verb);

  std::string socket_name_;
  std::optional<os::MessageSocket> forwarder_;
  os::Fd exit_code_;
};

/// Takes the answer to a question. An Error from the coordinator becomes the result's error.
template <class Expected>
Result<Expected> expect(std::optional<Message> message, JobAccess& access) {
  if (auto* expected = message ? std::get_if<Expected>(&*message) : nullptr) {
    return std::move(*expected);
  }
  auto* error = message ? std::get_if<Error>(&*message) : nullptr;
  return tl::unexpected(error != nullptr ? std::move(*error) : access.why_closed());
}

}  // namespace drover::steps
