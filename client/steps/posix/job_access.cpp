#include "client/steps/posix/job_access.hpp"

#include <unistd.h>

#include <tuple>

#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::steps {

Result<JobAccess> JobAccess::inherit() {
  JobAccess access;
  access.socket_name_ = os::variable(kSocketVariable).value_or("");
  if (access.socket_name_.empty()) {
    return fail(Fault::wrong_state,
                "{} is not set; either the script has removed it, or the job started before its "
                "node was upgraded and must be requeued",
                kSocketVariable);
  }
  return access;
}

Result<JobAccess> JobAccess::forward(const JobId& job, const char* verb) {
  DROVER_TRY(const os::Fd listener, os::listen_locally());
  DROVER_TRY(auto lifeline, os::socket_pair());
  DROVER_TRY(auto exit_code, os::socket_pair());
  static_assert(kListenerDescriptor == 3 && kParentDescriptor == 4);
  std::error_code ignored;
  DROVER_CHECK(os::spawn({.arguments = {os::sibling_program("drover-stepd"), verb, to_string(job)},
                          .descriptors = {exit_code.second.get(), -1, STDERR_FILENO, listener.get(),
                                          lifeline.second.get()},
                          .directory = std::filesystem::current_path(ignored) / "."}));
  JobAccess access;
  access.socket_name_ = os::local_name(listener);
  access.forwarder_.emplace(std::move(lifeline.first));
  access.exit_code_ = std::move(exit_code.first);
  return access;
}

Result<os::MessageSocket> JobAccess::connect() {
  Result<os::Fd> socket = os::connect_locally(socket_name_);
  if (!socket) {
    return tl::unexpected(why_closed());
  }
  return os::MessageSocket(std::move(*socket));
}

Error JobAccess::why_closed() {
  constexpr Duration kLongestWait = std::chrono::seconds(1);
  auto message =
      forwarder_ ? forwarder_->await<Message>(os::steady_now() + kLongestWait) : std::nullopt;
  auto* error = message ? std::get_if<Error>(&*message) : nullptr;
  return error != nullptr
             ? std::move(*error)
             : Error{Fault::wrong_state, "the job has ended, or its step manager was killed"};
}

void JobAccess::release(int exit_code) {
  os::BufferedSocket input(std::move(exit_code_));
  input.write(std::to_string(exit_code));
  input.flush();
  input = os::BufferedSocket(os::Fd());
  std::ignore = forwarder_.value().await<Message>();
}

}  // namespace drover::steps
