#pragma once

#include <string>

#include "client/connection/client.hpp"

// The subjects of "scontrol show".

namespace drover::frontend::slurm {

struct ShowRequest {
  std::string which;  ///< The ids or names that were given. Empty means all.
  bool is_one_line = false;
  bool has_details = false;
};

Result<> show_jobs(Client& client, const ShowRequest& request);
Result<> show_steps(Client& client, const ShowRequest& request);

Result<> show_nodes(Client& client, const ShowRequest& request);
Result<> show_partitions(Client& client, const ShowRequest& request);
Result<> show_reservations(Client& client, const ShowRequest& request);
Result<> show_licences(Client& client, const ShowRequest& request);
Result<> show_configuration(Client& client, const ShowRequest& request);
/// Prints what "scontrol ping" does.
Result<> show_server(Client& client);

}  // namespace drover::frontend::slurm
