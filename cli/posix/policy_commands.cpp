#include "cli/policy_commands.hpp"

#include <algorithm>
#include <cmath>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

constexpr double kSecondsPerHour = 3600;

std::string percent(double part) { return fmt::format("{:.1f}%", 100 * part); }

std::string describe(const ShareTarget& due) {
  if (due.floor == due.ceiling) {
    return percent(due.floor);
  }
  if (due.floor == 0 || due.ceiling == 1) {
    return due.floor == 0 ? "at most " + percent(due.ceiling) : "at least " + percent(due.floor);
  }
  return percent(due.floor) + " to " + percent(due.ceiling);
}

std::string some_of(const std::vector<std::string>& nodes) {
  constexpr size_t kNamed = 3;
  return nodes.empty() || nodes.size() > kNamed ? counted(nodes.size(), "node") : join(nodes, ",");
}

std::string format_end(Time end) {
  return end == kNever ? "it is removed" : format_local(end, "%F %R");
}

}  // namespace

Result<Exit> fairshare(Format format) {
  DROVER_TRY(const FairshareTree shares, ask<FairshareTree>(ListShares{}));
  if (format == Format::json) {
    json::print_list(json::shares(shares));
    return Exit::success;
  }
  if (shares.branches.empty()) {
    report("nobody has used the cluster yet");
    return Exit::success;
  }
  Table table({{"NAME"},
               {"KIND"},
               {"DUE", kRightAligned},
               {"USED", kRightAligned},
               {"CORE-HOURS", kRightAligned},
               {"RUNNING", kRightAligned},
               {"POINTS", kRightAligned}});
  for (const FairshareBranch& branch : shares.branches) {
    const int64_t points = std::llround(branch.points);
    table.add({{std::string(size_t{2} * branch.level, ' ') + branch.name},
               {std::string(to_string(branch.kind))},
               {describe(branch.due)},
               {percent(branch.used)},
               {fmt::format("{:.2f}", branch.core_seconds / kSecondsPerHour)},
               {fmt::format("{:.0f}", branch.running_cores)},
               {fmt::format("{:+}", points), points < 0 ? Colour::red : Colour::green}});
  }
  table.print();
  print(fmt::format("Shares are parts of the line above's usage, which halves every {}.\n",
                    format_duration(shares.half_life)));
  return Exit::success;
}

Result<Exit> available(const Credentials& who, Format format) {
  DROVER_TRY(const BackfillWindows found, ask<BackfillWindows>(ListBackfillWindows{who}));
  if (format == Format::json) {
    print(json::openings(found) + "\n");
    return Exit::success;
  }
  Table table({{"TIME LIMIT"},
               {"NODES", kRightAligned},
               {"CORES", kRightAligned},
               {"GPUS", kRightAligned},
               {"MOST ON ONE NODE"}});
  for (const auto& [limit, nodes, cores, gpus, largest] : found.openings) {
    table.add({{limit ? "up to " + format_duration(*limit) : "any, or none"},
               {std::to_string(nodes)},
               {std::to_string(cores)},
               {std::to_string(gpus)},
               {to_string(largest)}});
  }
  table.empty() ? print("Nothing could start now.\n") : table.print();
  for (const std::string& caveat : found.caveats) {
    print(fmt::format("Note that {}.\n", printable(caveat)));
  }
  return Exit::success;
}

Result<Exit> reservations(Format format) {
  DROVER_TRY(const Reservations all, ask<Reservations>(ListReservations{}));
  json::List list;
  Table table(
      {{"NAME"}, {"STATE"}, {"FROM"}, {"UNTIL"}, {"REPEATS"}, {"NODES"}, {"OPEN TO"}, {"NOTE"}});
  for (const ReservationView& view : all.reservations) {
    if (format == Format::json) {
      list.add(json::reservation(view));
      continue;
    }
    const Reservation& reservation = view.reservation;
    const auto [start, end] = view.window.value();
    const bool is_active = start <= os::now();
    table.add({{reservation.name},
               {is_active ? "active" : "coming", is_active ? Colour::green : Colour::yellow},
               {start == Time{} ? "-" : format_local(start, "%F %R")},
               {format_end(end)},
               {reservation.recurrence ? to_string(*reservation.recurrence) : "-"},
               {some_of(view.nodes)},
               {describe_access(reservation)},
               {reservation.note}});
  }
  if (format == Format::json) {
    list.close();
  } else {
    table.empty() ? report("no reservations") : table.print();
  }
  return Exit::success;
}

Result<Exit> reserve(ReserveArgs args, Format format) {
  Reservation& wanted = args.request.reservation;
  wanted.start = args.start.value_or(os::now());
  if (args.end) {
    DROVER_TRY(wanted.end, parse_moment(*args.end, wanted.start));
  }
  wanted.end = args.duration ? wanted.start + *args.duration : wanted.end;
  if (wanted.end <= wanted.start) {
    return fail(Fault::invalid, "it would start at {} and end at {}; give a later end",
                format_local(wanted.start), format_local(wanted.end));
  }
  DROVER_TRY(const Reservations made, ask<Reservations>(args.request));
  const ReservationView& view = made.reservations.at(0);
  if (format == Format::json) {
    print(json::reservation(view) + "\n");
  } else {
    print(fmt::format("Reservation {} holds {} from {} until {}, for {}.\n", wanted.name,
                      some_of(view.nodes), format_local(view.reservation.start, "%F %R"),
                      format_end(wanted.end), printable(describe_access(wanted))));
    print(fmt::format("It keeps {}{} off those nodes from now until it is over.\n",
                      view.is_estimate ? "about " : "", counted(view.jobs_blocked, "waiting job")));
    if (const Time last = view.reservation.start - kReservationLead; last > os::now()) {
      print(fmt::format(
          "Jobs with no time limit that may run again ({} waiting) start there until {}, and are "
          "queued again if they are still running when it begins.\n",
          view.jobs_making_way, format_local(last, "%F %R")));
    }
  }
  if (view.jobs_in_the_way > 0) {
    warn(fmt::format(
        "{} may still be running there when it starts; it stops none that has already started",
        counted(view.jobs_in_the_way, "job")));
  }
  return Exit::success;
}

Result<Exit> unreserve(const std::string& name, Format format) {
  DROVER_CHECK(ask<Reservations>(Reserve{.reservation = {.name = name}, .removes = true}));
  print(format == Format::json ? json::texts({{"name", name}}) + "\n"
                               : fmt::format("Reservation {} is removed.\n", name));
  return Exit::success;
}

Result<Exit> reload(Format format) {
  DROVER_TRY(const Reloaded done, ask<Reloaded>(Reload{}));
  print(format == Format::json ? json::reloaded(done) + "\n"
                               : "The server has read drover.toml again.\n");
  std::ranges::for_each(done.warnings, warn);
  if (!done.awaiting_restart.empty()) {
    warn(fmt::format(
        "the change to {} takes effect only after 'drover down && drover up' on the server",
        join(done.awaiting_restart, ", ")));
  }
  DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  const std::vector<ServerView>& servers = cluster.servers.servers;
  if (const auto own = std::ranges::find(servers, local_host_settings().name, &ServerView::name);
      own != servers.end() && own != servers.begin()) {
    warn(
        fmt::format("{} is a standby, so the file that counts is on {}. An edit made here is now "
                    "in drover.toml.old",
                    own->name, servers.front().name));
  }
  return Exit::success;
}

}  // namespace drover::frontend
