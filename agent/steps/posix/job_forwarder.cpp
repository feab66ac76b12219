#include "agent/steps/posix/job_forwarder.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "agent/steps/posix/tunnel_caller.hpp"
#include "client/connection/queries.hpp"
#include "client/steps/posix/job_access.hpp"
#include "client/streams/posix/remote_tasks.hpp"
#include "core/base/text.hpp"
#include "os/message_socket.hpp"
#include "os/process.hpp"

namespace drover::steps {
namespace {

using namespace std::chrono_literals;

class JobForwarder {
 public:
  JobForwarder(Client client, const JobId& job) : client_(std::move(client)), job_(job) {}

  /// Returns once the job has ended, or the parent has gone.
  Result<> run(bool holds, os::MessageSocket& parent) {
    std::optional<CallTag> end;
    if (holds) {
      DROVER_TRY(end, client_.send(Await{{job_}, true}));
      terminal_.emplace(client_, Helper{Service::terminal, job_},
                        frontend::StartTasks{.tasks = {0}, .has_input = true},
                        [](uint32_t /*task*/, int32_t /*exit_code*/) {});
    } else {
      caller_.emplace(client_, job_, "", 50ms);
    }
    while (true) {
      if (auto response = end ? client_.take(*end) : std::nullopt) {
        return Client::expect<Done>(std::move(*response)).map([](const Done& /*done*/) {});
      }
      parent.read();
      if (parent.is_closed()) {
        leave_at_ = std::min(leave_at_, os::steady_now() + 2s);
      }
      DROVER_CHECK(advance());
      // The server cancels a held job. In any other, the coordinator must hear of the closed links.
      if (parent.is_closed() && (holds || caller_->is_flushed() || os::steady_now() >= leave_at_)) {
        return {};
      }
      DROVER_CHECK(wait(parent));
    }
  }

  /// Lets the clients read the last of their output.
  void drain() {
    if (caller_) {
      Tunnel& tunnel = caller_->tunnel();
      for (tunnel.close_all(); tunnel.has_links(); tunnel.pump()) {
        pollfd item{tunnel.descriptor(), POLLIN, 0};
        ::poll(&item, 1, -1);
      }
    }
  }

 private:
  Result<> advance() {
    if (terminal_) {
      DROVER_CHECK(terminal_->advance());
      if (terminal_->has_started() && !caller_) {
        caller_.emplace(client_, job_, "", std::nullopt);
      }
    }
    if (!caller_ || is_job_gone_) {
      return {};
    }
    while (auto socket = os::accept_own_user(listener_)) {
      caller_->tunnel().add(std::move(*socket));
    }
    Result<> advanced = caller_->advance();
    if (advanced || !terminal_) {
      return advanced;
    }
    // A held job's end is the answer to its Await. Until then, its further steps need a tunnel.
    drain();
    is_job_gone_ = advanced.error().fault != Fault::conflict;
    if (!is_job_gone_) {
      return caller_.emplace(client_, job_, "", std::nullopt).advance();
    }
    return {};
  }

  Result<> wait(const os::MessageSocket& parent) {
    std::vector<pollfd> descriptors;
    os::SteadyTime deadline = std::min(leave_at_, terminal_ ? terminal_->next_ping() : leave_at_);
    const bool reads = terminal_ && terminal_->wants_input();
    if (reads) {
      descriptors.push_back({terminal_->input(), POLLIN, 0});
    }
    if (!parent.is_closed()) {
      descriptors.push_back({parent.descriptor(), POLLIN, 0});
    }
    if (caller_ && !is_job_gone_) {
      descriptors.push_back({listener_.get(), POLLIN, 0});
      caller_->add_descriptors(descriptors);
      deadline = std::min(deadline, caller_->deadline());
    }
    DROVER_CHECK(client_.wait(descriptors, deadline));
    // An end of the input together with the parent's would make the job fail, and not be cancelled.
    if (reads && descriptors[0].revents != 0 && descriptors[1].revents == 0) {
      terminal_->read_input();
    }
    return {};
  }

  Client client_;
  JobId job_;
  os::Fd listener_{JobAccess::kListenerDescriptor};
  std::optional<frontend::RemoteTasks> terminal_;
  std::optional<TunnelCaller> caller_;
  bool is_job_gone_ = false;
  os::SteadyTime leave_at_ = os::SteadyTime::max();
};

}  // namespace

int forward_to_job(const JobId& job, bool holds) {
  os::raise_open_file_limit();
  os::MessageSocket parent{os::Fd(JobAccess::kParentDescriptor)};
  const auto tell_parent = [&](const Result<>& result) {
    if (!result) {
      parent.send(Message(result.error()));
      parent.flush_all();
    }
    return result ? 0 : 1;
  };
  Result<Client> client = frontend::connect_to_wait();
  if (!client) {
    return tell_parent(tl::unexpected(client.error()));
  }
  JobForwarder forwarder(std::move(*client), job);
  const int status = tell_parent(forwarder.run(holds, parent));
  if (!parent.is_closed()) {
    forwarder.drain();
  }
  return status;
}

Result<int> wait_for_release() {
  // A connection makes the supervisor start the coordinator.
  DROVER_CHECK(os::connect_locally(os::variable(kSocketVariable).value_or("")));
  DROVER_TRY(const std::string code, os::read_all(STDIN_FILENO, "the exit code", kibibytes(1)));
  return parse_integer<int>(code).value_or(1);
}

}  // namespace drover::steps
