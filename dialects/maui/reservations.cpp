// The commands showres, setres, releaseres and showbf.

#include <fmt/printf.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/maui/program.hpp"
#include "os/accounts.hpp"

namespace drover::frontend::maui {
namespace {

/// One row of showres. Like Maui, it lists the nodes of each running job as a reservation too.
struct ReservationRow {
  std::string name;
  const char* type;
  Window window;
  std::vector<std::pair<std::string, uint32_t>> nodes;
};

Result<std::vector<ReservationRow>> list_reservation_rows(Client& client) {
  std::vector<ReservationRow> rows;
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  DROVER_CHECK(for_each_row(client, {.states = {State::running}}, true, [&](const JobView& job) {
    if (const JobStatus& status = job.status; is_on_node(status.state)) {
      const auto limit = status.allocation.value().time_limit;
      ReservationRow& row = rows.emplace_back(
          ReservationRow{to_string(job.id),
                         "Job",
                         {status.started.value(), limit ? *status.started + *limit : kNever}});
      std::ranges::for_each(status.allocation->shares, [&](const NodeShare& share) {
        row.nodes.emplace_back(share.node, share.resources.cores);
      });
    }
  }));
  DROVER_TRY(const Reservations all, client.call<Reservations>(ListReservations{}));
  for (const ReservationView& view : all.reservations) {
    ReservationRow& row =
        rows.emplace_back(ReservationRow{view.reservation.name, "User", view.window.value()});
    for (const NodeView& node : cluster.nodes) {
      if (std::ranges::binary_search(view.nodes, node.record.name)) {
        row.nodes.emplace_back(node.record.name, node.record.capacity.cores);
      }
    }
  }
  return rows;
}

void print_reservation_row(const ReservationRow& row, bool by_node, Time now) {
  const auto [start, end] = row.window;
  const bool is_job = row.type == std::string_view("Job");
  const std::string length = span_text(end == kNever ? std::nullopt : std::optional(end - start));
  uint64_t cores = 0;
  for (const auto& [node, own] : row.nodes) {
    cores += own;
    if (by_node) {
      print(fmt::sprintf("%20s %10s %18s %10s %4d %11s %11s  %s\n", node, row.type, row.name,
                         is_job ? "Running" : "N/A", own, span_text(start - now), length,
                         date_text(start)));
    }
  }
  if (!by_node) {
    print(fmt::sprintf("%-18s %5s %1s %11s %11s %11s %9s %s\n", row.name, row.type,
                       is_job ? "R" : "-", span_text(start - now),
                       span_text(end == kNever ? std::nullopt : std::optional(end - now)), length,
                       fmt::format("{}/{}", row.nodes.size(), cores), date_text(start)));
  }
}

Result<int> showres(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "n"));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(std::vector<ReservationRow> rows, list_reservation_rows(client));
  std::erase_if(rows, [&](const ReservationRow& one) {
    return !words.operands.empty() && std::ranges::count(words.operands, one.name) == 0;
  });
  const Time now = os::now();
  print(words.has('n')
            ? fmt::sprintf("reservations on %s\n\n%20s %10s %18s %10s %4s %11s %11s  %s\n\n",
                           date_text(now), "NodeName", "Type", "ReservationID", "JobState", "Task",
                           "Start", "Duration", "StartTime")
            : fmt::sprintf("Reservations\n\n%-18s %5s %1s %11s %11s %11s %9s %s\n\n",
                           "ReservationID", "Type", "S", "Start", "End", "Duration", "N/P",
                           "StartTime"));
  std::ranges::for_each(
      rows, [&](const ReservationRow& one) { print_reservation_row(one, words.has('n'), now); });
  print(fmt::format("\n{} located\n", counted(rows.size(), "reservation")));
  return 0;
}

/// Reads "[HH[:MM[:SS]]][_MO[/DD[/YY]]]", or "+DURATION" from now.
Result<Time> parse_time(std::string_view text, Time now) {
  if (text.starts_with('+')) {
    return parse_duration(text.substr(1)).map([&](Duration delay) { return now + delay; });
  }
  const auto [clock, date] = cut(text, '_');
  const std::string today = format_local(now, "%m/%d/%y");
  std::vector<std::string_view> time = {"0", "0", "0"};
  std::vector<std::string_view> day = split(today, '/');
  for (const auto& [fields, given] : {std::pair(&time, split(clock.empty() ? "0" : clock, ':')),
                                      {&day, split(date.value_or(today), '/')}}) {
    if (given.size() > fields->size()) {
      return fail(Fault::invalid, "{} is not a time; write it like 14:30_03/31, or +1:00:00",
                  quote(text));
    }
    std::ranges::copy(given, fields->begin());
  }
  return parse_moment(fmt::format("{}{}-{}-{} {}:{}:{}", day[2].size() == 2 ? "20" : "", day[2],
                                  day[0], day[1], time[0], time[1], time[2]),
                      now);
}

std::vector<std::string> list_of(const ParsedArguments& words, char letter,
                                 std::string_view prefix = "") {
  const std::string list =
      replace_all(replace_all(words.value(letter).value_or(""), ":", " "), ",", " ");
  std::vector<std::string> names;
  std::ranges::transform(words_of(list), std::back_inserter(names),
                         [&](std::string_view name) { return fmt::format("{}{}", prefix, name); });
  return names;
}

/// Reads which nodes to reserve. Each of Maui's tasks counts as a whole node.
Result<> choose_nodes(Reserve& request, const ParsedArguments& words) {
  const std::string& which = words.operands.front();
  request.reservation.nodes = list_of(words, 'f');
  if (which.starts_with("TASKS==")) {
    DROVER_TRY(request.count, parse_count(which.substr(std::size("TASKS==") - 1)));
  } else if (which != "ALL") {
    request.reservation.pattern = replace_all(join(words.operands, "|"), ",", "|");
  }
  const bool is_ambiguous =
      request.reservation.nodes.size() + (request.reservation.pattern.empty() ? 0 : 1) > 1;
  return is_ambiguous ? unsupported("a feature together with another, or with hosts,") : Result<>{};
}

Result<int> setres(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_short_options(arguments, "a:c:d:e:f:g:n:p:q:Q:r:s:u:x:"));
  DROVER_CHECK(refuse_letters(words.options, "cprx"));
  if (words.operands.empty() || (words.has('d') && words.has('e'))) {
    return fail(
        Fault::invalid,
        "say which nodes, as ALL, TASKS==N or a pattern, and give at most one of -d and -e");
  }
  const Time now = os::now();
  Reserve request{{.people = list_of(words, 'u'),
                   .accounts = list_of(words, 'a'),
                   .queues = list_of(words, 'q'),
                   .qos = list_of(words, 'Q')}};
  Reservation& wanted = request.reservation;
  std::ranges::move(list_of(words, 'g', "@"), std::back_inserter(wanted.people));
  DROVER_CHECK(choose_nodes(request, words));
  DROVER_TRY(wanted.start, parse_time(words.value('s').value_or("+0"), now));
  if (words.has('d') || words.has('e')) {
    DROVER_TRY(wanted.end, words.has('d') ? parse_time("+" + *words.value('d'), wanted.start)
                                          : parse_time(*words.value('e'), now));
  }
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const Reservations others, client.call<Reservations>(ListReservations{}));
  wanted.name = words.value('n').value_or("");
  for (int number = 0; wanted.name.empty(); ++number) {
    const std::string name = fmt::format("SYSTEM.{}", number);
    wanted.name = std::ranges::any_of(
                      others.reservations,
                      [&](const ReservationView& one) { return one.reservation.name == name; })
                      ? ""
                      : name;
  }
  DROVER_TRY(const Reservations made, client.call<Reservations>(request));
  const ReservationView& view = made.reservations.at(0);
  print(fmt::format("reservation created\n\nreservation '{}' created on {}\n{}\n", wanted.name,
                    counted(view.nodes.size(), "node"), join(view.nodes, "\n")));
  if (view.jobs_in_the_way > 0) {
    warn(fmt::format("{} may still be running there when it starts",
                     counted(view.jobs_in_the_way, "job")));
  }
  return 0;
}

Result<int> releaseres(const Arguments& names) {
  DROVER_CHECK(names.empty() ? fail(Fault::invalid, "name the reservations") : Result<>{});
  DROVER_TRY(Client client, connect());
  int status = 0;
  for (const std::string& name : names) {
    const auto removed =
        client.call<Reservations>(Reserve{.reservation = {.name = name}, .removes = true});
    removed ? print(fmt::format("released User reservation '{}'\n", name))
            : static_cast<void>(status = report_error(removed.error()));
  }
  return status;
}

Result<int> showbf(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_short_options(arguments, "Aa:c:d:f:g:m:n:p:q:r:Su:"));
  DROVER_CHECK(refuse_letters(words.options, "AfmpS"));
  DROVER_TRY(const Duration length, parse_duration(words.value('d').value_or("0")));
  DROVER_TRY(const uint32_t nodes, parse_count(words.value('n').value_or("1")));
  DROVER_TRY(const uint32_t cores, parse_count(words.value('r').value_or("1")));
  const auto name = [&](char letter) { return words.value(letter).value_or(""); };
  DROVER_TRY(BackfillWindows found, ask<BackfillWindows>(ListBackfillWindows{
                                        {name('u'), name('g'), name('a'), name('c'), name('q')}}));
  std::erase_if(found.openings, [&](const BackfillWindow& one) {
    return one.time_limit.value_or(length) < length || one.nodes < nodes || one.cores < cores;
  });
  print(fmt::format("backfill window (user: '{}' group: '{}' partition: ALL) {}\n\n",
                    printable(words.value('u').value_or(os::own_account().name)),
                    printable(words.value('g').value_or(os::group_name(::getegid()))),
                    date_text(os::now())));
  for (const BackfillWindow& one : std::views::reverse(found.openings)) {
    print(fmt::sprintf("%3d proc%s available %s\n", one.cores, one.cores == 1 ? "" : "s",
                       one.time_limit ? fmt::sprintf("for   %11s", span_text(one.time_limit))
                                      : "with no timelimit"));
  }
  print(found.openings.empty() ? "no procs available\n\n" : "\n");
  std::ranges::for_each(found.caveats, warn);
  return 0;
}

}  // namespace

constexpr Program kShowres{
    "showres",
    "Usage: showres [-n] [NAME...]\nLists reservations and running jobs; with -n, node by node.\n",
    showres};
constexpr Program kSetres{
    "setres",
    R"(Usage: setres [-s start] [-e end | -d duration] [-n name] [-u users] [-g groups] [-a accounts]
              [-q queues] [-Q qos] [-f feature] ALL | TASKS==NODES | PATTERN
Reserves whole nodes. With no list of who may use them, nobody may.
A time is HH[:MM[:SS]][_MO[/DD[/YY]]], or +DURATION from now.
Example:
  setres -s 08:00_02/01 -d 4:00:00 -n upgrade ALL
)",
    setres};
constexpr Program kReleaseres{"releaseres", "Usage: releaseres NAME...\nRemoves reservations.\n",
                              releaseres};
constexpr Program kShowbf{
    "showbf",
    R"(Usage: showbf [-u user] [-g group] [-a account] [-c queue] [-q qos] [-d duration] [-n nodes] [-r cores]
Shows what could start right now, and for how long.
)",
    showbf};

}  // namespace drover::frontend::maui
