// `drover web`.

#include <sys/stat.h>

#include "cli/monitoring_commands.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "config/web_settings.hpp"
#include "core/base/text.hpp"
#include "os/network.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// Gives a personal cluster a dashboard on a free loopback port, and starts it. Such a cluster
/// opens no port until its owner asks for this.
Result<> open_personal_dashboard(Client& client) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(ClusterFolder::default_path()));
  DROVER_TRY(const auto configured, load_web_settings(folder));
  if (!configured) {
    DROVER_TRY(const os::Fd probe, os::listen_tcp("127.0.0.1", 0));
    const std::string address = fmt::format("127.0.0.1:{}", os::port_of(probe));
    DROVER_CHECK(
        change_settings(folder.server_config(), {{"web", toml_text(address)}}, S_IRUSR | S_IWUSR));
    DROVER_CHECK(client.call<Reloaded>(Reload{}));
    report(fmt::format("this cluster now listens on {}; remove web from {} to end that", address,
                       folder.server_config().string()));
  }
  return start_web(folder);
}

Result<std::string> find_dashboard(Client& client) {
  DROVER_TRY(CallerView caller, client.call<CallerView>(DescribeCaller{}));
  if (!local_host_settings().is_shared()) {
    DROVER_CHECK(open_personal_dashboard(client));
    DROVER_TRY(caller, client.call<CallerView>(DescribeCaller{}));
  }
  if (!caller.web_url) {
    return fail(Fault::unsupported,
                "this cluster has no dashboard or API; a manager sets web in drover.toml, and runs "
                "'drover reload'");
  }
  return *caller.web_url;
}

Result<std::pair<WebToken, std::string>> issue(Client& client, WebToken wanted, Duration lifetime) {
  const std::string secret = "drover_" + make_secret();
  wanted.digest = digest_of(secret);
  wanted.home = os::own_account().home;
  DROVER_TRY(const WebTokens issued,
             client.call<WebTokens>(IssueToken{std::move(wanted), lifetime}));
  return std::pair(issued.tokens.at(0), secret);
}

void print_json(const WebTokens& found) {
  json::List list;
  for (const WebToken& token : found.tokens) {
    list.add(json::web_token(token));
  }
  list.close();
}

}  // namespace

Result<Exit> web_link(Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const std::string url, find_dashboard(client));
  DROVER_TRY(const auto issued, issue(client, {.kind = WebToken::Kind::link}, {}));
  // A browser does not send what follows the #, so the secret cannot end up in a proxy's log.
  const std::string link = fmt::format("{}/#login={}", url, issued.second);
  print((format == Format::json ? json::texts({{"link", link}, {"url", url}}) : link) + "\n");
  if (format == Format::text) {
    report(fmt::format("this link logs {} in once, within five minutes",
                       printable(issued.first.user)));
  }
  return Exit::success;
}

Result<Exit> issue_web_token(const WebTokenArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const std::string url, find_dashboard(client));
  DROVER_TRY(
      const auto issued,
      issue(client, {.name = args.name, .is_read_only = args.is_read_only, .sender = args.sender},
            args.lifetime));
  const auto& [token, secret] = issued;
  print((format == Format::json ? json::web_token(token, secret) : secret) + "\n");
  if (format == Format::text) {
    report(fmt::format("until {}, this acts as {} at {}/api/v1; it is shown only now",
                       format_local(token.expires), printable(token.user), url));
  }
  return Exit::success;
}

Result<Exit> list_web_tokens(bool is_for_everyone, Format format) {
  DROVER_TRY(const WebTokens found, ask<WebTokens>(ListTokens{is_for_everyone}));
  Table table({{"NAME"}, {"USER"}, {"FROM"}, {"MAY"}, {"EXPIRES"}});
  for (const WebToken& token : found.tokens) {
    table.add({{token.name},
               {token.user},
               {token.host},
               {token.is_read_only ? "read" : "read and change"},
               {format_local(token.expires)}});
  }
  if (format == Format::json) {
    print_json(found);
  } else {
    table.empty() ? report("no tokens") : table.print();
  }
  return Exit::success;
}

Result<Exit> revoke_web_tokens(const RevokeTokens& request, Format format) {
  DROVER_TRY(const WebTokens revoked, ask<WebTokens>(request));
  format == Format::json
      ? print_json(revoked)
      : print(fmt::format("Revoked {}.\n", counted(revoked.tokens.size(), "token")));
  return Exit::success;
}

}  // namespace drover::frontend
