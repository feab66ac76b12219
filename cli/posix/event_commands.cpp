// `drover events` and `drover audit`.

#include <thread>

#include "cli/monitoring_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// A follower polls, so that the server keeps no state for it and a slow one holds nothing up.
constexpr Duration kEventPollInterval{200};

std::string line_of(const EventRow& row) {
  const Event& event = row.event;
  std::string line = fmt::format(
      "{}  {}  {:>8}  {}  {}  {}", row.number, format_local(event.time), to_string(event.job),
      paint(fmt::format("{:9}", to_string(event.state)), colour_of(event.state)),
      printable(row.user), printable(row.name));
  if (event.reason != Reason::none && event.state != State::succeeded) {
    line += fmt::format("  ({})", to_string(event.reason));
  }
  return event.note.empty() ? line : line + "  " + printable(event.note);
}

}  // namespace

Result<Exit> events(const EventsArgs& args, Format format) {
  DROVER_TRY(Client client, args.follows ? connect_to_wait() : connect());
  DROVER_TRY(const uint64_t latest, latest_event_cursor(client));
  // A plain listing shows whatever is left of the history. Only a reader with a cursor, or one that
  // follows, is promised that there are no gaps.
  const bool allows_gaps = !args.after && !args.follows;
  uint64_t cursor = args.after.value_or(args.follows ? latest : 0);
  while (args.follows || cursor != latest) {
    DROVER_TRY(const EventPage page, allows_gaps ? client.call<EventPage>(ReadEvents{cursor})
                                                 : events_after(client, cursor));
    for (const EventRow& row : page.rows) {
      print((format == Format::json ? json::event(row) : line_of(row)) + "\n");
    }
    cursor = page.end;
    if (std::fflush(stdout) != 0 || (!args.follows && cursor >= latest)) {
      break;
    }
    if (page.end == page.start) {
      std::this_thread::sleep_for(kEventPollInterval);
    }
  }
  return Exit::success;
}

Result<Exit> audit(Time since, Format format) {
  DROVER_TRY(Client client, connect());
  json::List list;
  Table table({{"TIME"}, {"USER"}, {"HOST"}, {"ACT"}});
  for (uint64_t last = 0;;) {
    DROVER_TRY(const AuditPage page, client.call<AuditPage>(ReadAuditLog{last}));
    if (page.audit_entries.empty()) {
      break;
    }
    last = page.audit_entries.back().number;
    for (const AuditEntry& audit_entry : page.audit_entries) {
      if (audit_entry.time < since) {
        continue;
      }
      format == Format::json
          ? list.add(json::audit_entry(audit_entry))
          : table.add({{format_local(audit_entry.time)},
                       {audit_entry.user.empty() ? "-" : audit_entry.user},
                       {audit_entry.host + (audit_entry.is_by_token ? " (web)" : "")},
                       {audit_entry.what +
                        (audit_entry.failure ? " (failed: " + *audit_entry.failure + ")" : "")}});
    }
  }
  format == Format::json ? list.close() : table.print();
  return Exit::success;
}

}  // namespace drover::frontend
