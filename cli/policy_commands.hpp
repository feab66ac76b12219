#pragma once

#include <optional>

#include "cli/commands.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

// The subcommands of `drover` that show or change the scheduling policy.

struct ReserveArgs {
  Reserve request;
  std::optional<Time> start;
  std::optional<std::string> end;  ///< A time of day or a delay counts from the start.
  std::optional<Duration> duration;
};

Result<Exit> fairshare(Format format);
Result<Exit> available(const Credentials& who, Format format);
Result<Exit> reservations(Format format);
Result<Exit> reserve(ReserveArgs args, Format format);
Result<Exit> unreserve(const std::string& name, Format format);
Result<Exit> reload(Format format);
/// Shows the whole configuration, or only what is under `key` if that is not empty.
Result<Exit> show_settings(const std::string& key, Format format);
/// Overrides a key. With no `value`, the server acts as if drover.toml did not have the key.
Result<Exit> change_setting(const std::string& key, const std::optional<std::string>& value,
                            Format format);
/// Removes the overrides under `key`, or all of them if it is empty.
Result<Exit> reset_settings(const std::string& key, Format format);

}  // namespace drover::frontend
