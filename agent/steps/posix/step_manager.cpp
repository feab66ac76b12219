#include "agent/steps/posix/step_manager.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "agent/steps/posix/poller.hpp"
#include "agent/steps/posix/tunnel_caller.hpp"
#include "agent/steps/posix/tunnel_server.hpp"
#include "agent/steps/step_coordinator.hpp"
#include "client/streams/job_connection.hpp"
#include "core/base/limits.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover::steps {
namespace {

using namespace std::chrono_literals;

/// While a limit is being timed, the coordinator wakes this often. A much longer gap means that it
/// was frozen.
constexpr Duration kTick = 1s;
/// Records go to the server at once, until they come faster than this for a few seconds.
constexpr Duration kReportInterval = 100ms;
constexpr Duration kReportBurst = 3s;
/// A runner is not read while this much of its output waits for the client.
constexpr Bytes kMostUnsent = kibibytes(512);

/// Connects a StepCoordinator to its peers, its supervisor and the clock.
class CoordinatorProcess final : private Outbox {
 public:
  explicit CoordinatorProcess(SupervisorLink& supervisor)
      : supervisor_(&supervisor),
        tunnels_(setup()),
        coordinator_({setup().attempt, setup().role.shares, setup().grace, os::own_environment(),
                      random_bits()},
                     setup().first_step, *this) {}

  void run() {
    while (true) {
      obey_supervisor();
      accept_clients();
      for (const uint64_t peer : poller_.ready()) {
        serve(PeerId{peer});
      }
      const std::optional<Duration> due = coordinator_.on_time(now());
      flush();
      if (supervisor_->is_done(coordinator_.is_idle(), is_flushed())) {
        report();
        return;
      }
      if (os::steady_now() >= report_at_) {
        report();
      }
      wait(due);
    }
  }

 private:
  struct Peer {
    os::MessageSocket socket;
    Poller::Interest interest = 0;
    bool is_paused = false;
    std::vector<PeerId> paused_writers;
  };

  [[nodiscard]] const StepManagerSetup& setup() const { return supervisor_->setup(); }
  [[nodiscard]] Moment now() const { return {os::now(), run_time_}; }

  void wait(std::optional<Duration> due) {
    os::SteadyTime deadline =
        std::min(supervisor_->deadline(), records_.empty() ? os::SteadyTime::max() : report_at_);
    if (due || tunnels_.has_clients()) {
      deadline = std::min(deadline, last_tick_ + std::min(kTick, due ? *due - run_time_ : kTick));
    }
    std::vector<pollfd> descriptors = supervisor_->descriptors();
    descriptors.push_back({supervisor_->listener().get(), POLLIN, 0});
    descriptors.push_back({poller_.descriptor(), POLLIN, 0});
    tunnels_.wait(std::move(descriptors), deadline);
    const Duration gap = os::steady_now() - last_tick_;
    last_tick_ += gap;
    run_time_ += std::min(gap, 2 * kTick);
    tunnels_.on_time(std::min(gap, 2 * kTick));
  }

  void obey_supervisor() {
    while (const auto order = supervisor_->next_order()) {
      if (const auto* signal = std::get_if<SignalOrder>(&*order)) {
        coordinator_.signal(signal->step, number_of(signal->signal), now());
      } else if (std::holds_alternative<JobIsEnding>(*order)) {
        coordinator_.on_job_ending(now());
      }
    }
  }

  void accept_clients() {
    while (auto socket = os::accept_own_user(supervisor_->listener())) {
      add_peer(std::move(*socket));
    }
    for (os::Fd& socket : tunnels_.take_opened()) {
      add_peer(std::move(socket));
    }
  }

  PeerId add_peer(os::Fd socket) {
    const PeerId id{++last_peer_};
    peers_.emplace(id, Peer{os::MessageSocket(std::move(socket))});
    touched_.insert(id);
    return id;
  }

  void serve(PeerId id) {
    const auto found = peers_.find(id);
    if (found == peers_.end()) {
      return;
    }
    Peer& peer = found->second;
    touched_.insert(id);
    sender_ = id;
    if (!peer.is_paused) {
      peer.socket.read();
    }
    while (auto message = peer.socket.next<Message>()) {
      if (std::holds_alternative<ClientTerminated>(*message)) {
        obey_supervisor();  // If the signal was the job's, word of that was sent before it.
      }
      coordinator_.on_message(id, std::move(*message), now());
    }
    if (peer.socket.is_closed()) {
      resume_writers(peer);
      peers_.erase(found);
      coordinator_.on_left(id, now());
    }
  }

  void resume_writers(Peer& reader) {
    for (const PeerId id : std::exchange(reader.paused_writers, {})) {
      if (const auto found = peers_.find(id); found != peers_.end()) {
        found->second.is_paused = false;
        touched_.insert(id);
      }
    }
  }

  void flush() {
    while (!touched_.empty()) {
      const PeerId id = touched_.extract(touched_.begin()).value();
      const auto found = peers_.find(id);
      if (found == peers_.end()) {
        coordinator_.on_left(id, now());  // It may be a runner that never had a socket.
        continue;
      }
      Peer& peer = found->second;
      peer.socket.flush();
      if (peer.socket.unsent() < kMostUnsent) {
        resume_writers(peer);
      }
      poller_.watch(peer.socket.descriptor(), value_of(id), peer.interest, !peer.is_paused,
                    peer.socket.unsent().count > 0);
    }
  }

  [[nodiscard]] bool is_flushed() const {
    return coordinator_.is_idle() && !tunnels_.has_client_links() &&
           std::ranges::all_of(
               peers_, [](const auto& entry) { return entry.second.socket.unsent().count == 0; });
  }

  void report() {
    if (!records_.empty()) {
      report_at_ = std::max(report_at_, os::steady_now() - kReportBurst) + kReportInterval;
    }
    while (!records_.empty()) {
      std::vector<StepRecord> batch;
      for (size_t nodes = 0; !records_.empty() && nodes < limits::kStepsPerReport;) {
        nodes +=
            batch.emplace_back(std::move(records_.extract(records_.begin()).mapped())).nodes.size();
      }
      supervisor_->report(batch);
    }
  }

  void send(PeerId id, const Message& message) override {
    const auto found = peers_.find(id);
    if (found == peers_.end()) {
      return;
    }
    Peer& peer = found->second;
    peer.socket.send(message);
    touched_.insert(id);
    if (std::holds_alternative<Output>(message) && peer.socket.unsent() >= kMostUnsent &&
        !std::exchange(peers_.at(sender_).is_paused, true)) {
      peer.paused_writers.push_back(sender_);
    }
  }

  PeerId start_runner(uint32_t node) override {
    auto ends = os::socket_pair();
    if (!ends) {
      return *touched_.insert(PeerId{++last_peer_}).first;
    }
    node == 0 ? supervisor_->start_runner(std::move(ends->second))
              : tunnels_.connect_to(setup().role.shares.at(node).node, std::move(ends->second));
    return add_peer(std::move(ends->first));
  }

  void record(const StepRecord& record) override { records_[record.number] = record; }

  SupervisorLink* supervisor_;
  TunnelServer tunnels_;
  StepCoordinator coordinator_;
  Poller poller_;
  std::map<PeerId, Peer> peers_;
  uint64_t last_peer_ = 0;
  PeerId sender_{};  ///< The peer whose message is being handled.
  /// The peers that have something to flush, or that may need to be watched differently.
  std::set<PeerId> touched_;
  std::map<uint32_t, StepRecord> records_;
  os::SteadyTime report_at_;
  os::SteadyTime last_tick_ = os::steady_now();
  Duration run_time_{};
};

}  // namespace

void coordinate_steps(SupervisorLink& supervisor) { CoordinatorProcess(supervisor).run(); }

Result<> serve_coordinator(SupervisorLink& supervisor) {
  const StepManagerSetup& setup = supervisor.setup();
  DROVER_TRY(Client client, frontend::connect_from_job());
  TunnelCaller caller(client, setup.attempt.job, setup.role.own().node, 1s);
  while (true) {
    while (supervisor.next_order()) {
      // The coordinator gets the same orders, and passes them on to the runners.
    }
    while (auto socket = os::accept_own_user(supervisor.listener())) {
      caller.tunnel().add(std::move(*socket));
    }
    if (Result<> advanced = caller.advance(); !advanced) {
      // It is no failure if the job has left its first node.
      return advanced.error().fault == Fault::wrong_state ? Result<>{} : advanced;
    }
    for (os::Fd& socket : caller.tunnel().take_opened()) {
      supervisor.start_runner(std::move(socket));
    }
    if (supervisor.is_done(!caller.tunnel().has_links(), caller.is_flushed())) {
      return {};
    }
    std::vector<pollfd> descriptors = supervisor.descriptors();
    descriptors.push_back({supervisor.listener().get(), POLLIN, 0});
    caller.add_descriptors(descriptors);
    DROVER_CHECK(client.wait(descriptors, std::min(caller.deadline(), supervisor.deadline())));
  }
}

}  // namespace drover::steps
