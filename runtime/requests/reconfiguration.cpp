#include "runtime/requests/reconfiguration.hpp"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "config/server/overrides.hpp"
#include "core/base/text.hpp"
#include "runtime/hook/hook.hpp"
#include "runtime/requests/submit_hosts.hpp"

namespace drover {
namespace {

Result<Reconfiguration> build_configuration(const Caller& caller, std::string_view text,
                                            std::vector<Override> overrides, const LiveConfig& live,
                                            const Reader& reader, Time now) {
  DROVER_TRY(ServerConfig config, parse_config(text, live.path(), std::move(overrides)));
  DROVER_CHECK(check_host_patterns(live.get()->hosts, config.hosts, live.path().parent_path()));
  for (const Reservation& booked : reader.bookings()) {
    if (booked.end > now &&
        std::ranges::count(config.policy.reservations, booked.name, &Reservation::name) > 0) {
      return fail(Fault::conflict,
                  "an operator has made a reservation {0} too; rename the file's, or run 'drover "
                  "unreserve {0}'",
                  booked.name);
    }
  }
  config.hook = live.get()->hook;
  config.awaiting_restart = keep_fixed_settings(*live.get(), config);
  std::vector<NodeRecord> nodes = reader.nodes();
  std::ranges::transform(config.policy.nodes, std::back_inserter(nodes), expected_node);
  std::vector<std::string> warnings = policy_warnings(config.policy, nodes);
  std::ranges::move(edits_hidden_by_overrides(*live.get(), config), std::back_inserter(warnings));
  const Response response = Reloaded{config.awaiting_restart, std::move(warnings)};
  return Reconfiguration{std::move(config), {caller, pack(response)}};
}

}  // namespace

Result<Reconfiguration> prepare_reload(const Caller& caller, const LiveConfig& live,
                                       const Reader& reader, Time now) {
  DROVER_CHECK(check_authority(caller, Authority::manager, "reload the configuration"));
  // The file must also be valid without the overrides, since a starting server reads it before it
  // opens the store.
  DROVER_TRY(const ServerConfig file, load_config(live.path()));
  DROVER_TRY(Reconfiguration change,
             build_configuration(caller, file.text, live.get()->overrides, live, reader, now));
  DROVER_TRY(change.config.hook, read_hook(live.path().parent_path()));
  return change;
}

Result<Reconfiguration> prepare_overrides(const Caller& caller, const Configure& request,
                                          const LiveConfig& live, const Reader& reader, Time now) {
  const auto opens_or_closes = [](const Override& change) {
    const SettingKey& key = change.key;
    return key == SettingKey{"scheduling"} ||
           (key.size() == 3 && key[0] == "queues" && is_one_of(key[2], "enabled started"));
  };
  const std::shared_ptr<const ServerConfig> config = live.get();
  const auto names_no_new_queue = [&](const Override& change) {
    return change.key.size() < 2 || config->policy.queue(change.key[1]) != nullptr;
  };
  DROVER_CHECK(
      request.resets.empty() && std::ranges::all_of(request.changes, opens_or_closes) &&
              std::ranges::all_of(request.changes, names_no_new_queue)
          ? check_authority(caller, Authority::site_operator, "open, close, start or stop a queue")
          : check_authority(caller, Authority::manager, "change the configuration"));
  DROVER_TRY(std::vector<Override> overrides,
             overrides_after(request, config->overrides, caller.user, now));
  return build_configuration(caller, config->text, std::move(overrides), live, reader, now);
}

}  // namespace drover
