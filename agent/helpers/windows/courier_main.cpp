// drover-courier.exe stages a job's files for a supervisor, and serves this host's files to others.

#include "agent/helpers/file_server.hpp"
#include "agent/helpers/staging.hpp"
#include "client/text/terminal.hpp"
#include "config/host_settings.hpp"
#include "core/base/text.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"
#include "transport/leader_link.hpp"

namespace drover::frontend {
namespace {

Result<> start_file_helper(const ClusterFolder& folder, const std::string& user) {
  os::Launch helper = os::Launch::of_sibling("drover-courier", {"files"});
  helper.variables = os::Variables::of_system();
  helper.variables->set("DROVER_DIR", folder.path());
  helper.variables->set("USER", user);
  DROVER_CHECK(os::start(helper));
  return {};
}

/// On Windows each program has its own connection to the server. So the door's only task is to
/// start a file helper for a user when the server asks for one.
Result<int> run_door(const ClusterFolder& folder, const HostSettings& host) {
  DROVER_TRY(const os::PidFile lock, os::PidFile::acquire(folder.pid_file(Daemon::door)));
  DROVER_TRY(const ConnectionKeys connection_keys, load_connection_keys(folder, Port::door));
  zmq::context_t context;
  LeaderLink server(context, KnownServers(folder, host, Port::door), connection_keys);
  for (;; server.wait()) {
    while (const auto change = server.next_change()) {
      if (change == Uplink::Change::refused) {
        return tl::unexpected(key_refused());
      }
      if (change == Uplink::Change::connected) {
        server.send(encode(FromDoor(DoorHello{})));
      }
    }
    while (const auto bytes = server.receive()) {
      DROVER_TRY(const ToDoor message, decode<ToDoor>(bytes->to_string_view()));
      if (const auto* error = std::get_if<Error>(&message)) {
        return tl::unexpected(*error);
      }
      const auto* request = std::get_if<StartHelper>(&message);
      if (const Result<> started =
              request == nullptr ? Result<>{} : start_file_helper(folder, request->user);
          !started) {
        server.send(encode(FromDoor(HelperFailed{request->user, started.error()})));
      }
    }
  }
}

Result<int> run_courier(const std::vector<std::string>& words) {
  if (const auto token =
          parse_integer<uintptr_t>(os::variable(os::kJobTokenVariable).value_or(""))) {
    os::set_job_token(reinterpret_cast<HANDLE>(*token));  // NOLINT(performance-no-int-to-ptr)
  }
  const std::string verb = words.empty() ? "" : words.front();
  if (is_staging_verb(verb)) {
    return stage(words);
  }
  if (verb == "rescue" && words.size() == 2) {
    return rescue(words[1]);
  }
  if (verb != "files" && verb != "door") {
    return fail(Fault::invalid, "it is started by Drover's other programs, not by hand");
  }
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  return verb == "door" ? run_door(folder, host) : serve_files(!host.user);
}

}  // namespace
}  // namespace drover::frontend

int wmain(int argc, wchar_t** argv) {  // NOLINT(misc-use-internal-linkage)
  using namespace drover;
  return frontend::run_program([&] {
    return frontend::exit_code_or_report(frontend::run_courier(os::arguments_of(argc, argv)));
  });
}
