#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "client/connection/client.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend::pbs {

/// Fetches the variables of the jobs in a listing, and passes the jobs on in the same order. The
/// server gives variables only to the owner of a live job, and only on a login host.
///
/// Consecutive jobs often share them, so the last set is kept. Where they do not, it asks for those
/// of several jobs at once.
class VariableFetcher {
 public:
  using Visitor = std::function<void(const JobView&, VariableList&)>;

  VariableFetcher(Client& client, Visitor visit) : client_(&client), visit_(std::move(visit)) {}

  void add(const JobView& job);
  /// Passes on the jobs that still wait for their variables.
  void flush();

 private:
  /// One of the two attachments that a job's variables may be in.
  struct Part {
    std::optional<Digest> last_asked;
    Environment last_received;
  };
  /// The call that fetches a part, or no call if the part is empty.
  using Fetch = std::optional<CallTag>;
  struct WaitingJob {
    JobView job;
    std::optional<Fetch> shared;  ///< Each is absent if it is the same as for the job before.
    std::optional<Fetch> added;
  };

  std::optional<Fetch> ask(Part& part, const std::optional<Digest>& digest);
  void receive(Part& part, const std::optional<Fetch>& fetch);
  void pass_on(const JobView& job);
  void pass_on_first();

  Client* client_;
  Visitor visit_;
  std::deque<WaitingJob> waiting_;
  Part shared_;
  Part added_;
  VariableList current_;
  VariableList hidden_;
};

}  // namespace drover::frontend::pbs
