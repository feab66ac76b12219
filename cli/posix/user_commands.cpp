#include "cli/posix/user_commands.hpp"

#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

Result<Exit> manage_user(const ManageUser& request, Format format) {
  DROVER_TRY(Client client, connect());
  const bool retires = request.action == UserAction::retire;
  DROVER_TRY(const Done done, client.call<Done>(request));
  if (retires && done.note.empty()) {
    // The server already refuses the user's keys and tokens. Revoking them also takes them off the
    // list and closes their connections.
    DROVER_TRY(const KeyList keys, client.call<KeyList>(ManageKeys{}));
    for (const HostKeys& host : keys.hosts) {
      if (host.holder.user == request.user) {
        DROVER_CHECK(client.call<KeyList>(ManageKeys{.revoke = host.name}));
      }
    }
    for (const Invitation& token : keys.invitations) {
      if (token.holder.user == request.user) {
        DROVER_CHECK(client.call<KeyList>(ManageKeys{.revoke = fingerprint(token.key)}));
      }
    }
  }
  if (format == Format::json) {
    print(json::Object().add("name", request.user).text() + "\n");
  } else if (!done.note.empty()) {
    print(fmt::format("Retired the earlier {}; {}.\n", printable(request.user), done.note));
  } else if (retires) {
    print(
        fmt::format("Retired {}: their jobs are cancelled, and their tokens and keys have ended.\n",
                    printable(request.user)));
  } else {
    print(fmt::format("The earlier jobs of {} are theirs again.\n", printable(request.user)));
  }
  return Exit::success;
}

}  // namespace drover::frontend
