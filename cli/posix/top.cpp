// `drover top`.

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "cli/job_listing.hpp"
#include "cli/monitoring_commands.hpp"
#include "client/connection/cluster_totals.hpp"
#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBetweenFrames = 2s;
constexpr size_t kMostQueues = 6;

/// Takes over the whole terminal while it lives, and then restores it.
class Screen {
 public:
  Screen() {
    ::tcgetattr(STDIN_FILENO, &before_);
    termios keys = before_;
    keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | ISIG);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    // Switch to the alternate screen, hide the cursor, and turn wrapping off.
    print("\x1b[?1049h\x1b[?25l\x1b[?7l");
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() {
    print("\x1b[?7h\x1b[?25h\x1b[?1049l");
    std::fflush(stdout);
    ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &before_);
  }

 private:
  termios before_{};
};

struct Snapshot {
  std::string server;
  ClusterView cluster;
  std::vector<MetricsSample> metrics_samples;
  std::vector<JobView> running;
};

Result<Snapshot> take_snapshot(uint32_t most_jobs) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  Client client(folder, {.patience = kBetweenFrames});
  Snapshot snapshot;
  DROVER_TRY(snapshot.cluster, client.call<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const MetricsHistory past, client.call<MetricsHistory>(ReadMetrics{1min, 6}));
  DROVER_TRY(const JobPage page,
             client.call<JobPage>(ListJobs{.state = State::running, .most = most_jobs}));
  for (const JobRow& row : page.jobs) {
    DROVER_TRY(snapshot.running.emplace_back(), row.unpack());
  }
  snapshot.server = client.server_name();
  snapshot.metrics_samples = past.metrics_samples;
  return snapshot;
}

/// Draws a bar. On a narrow screen it shrinks or vanishes, to leave room for the figures after it.
std::string bar(uint64_t used, uint64_t all, size_t columns) {
  constexpr size_t kMostCells = 30;
  constexpr size_t kColumnsOfText = 30;
  if (columns <= kColumnsOfText) {
    return "";
  }
  const size_t cells = std::min(columns - kColumnsOfText, kMostCells);
  const size_t filled = std::min(cells, cells * used / std::max<uint64_t>(all, 1));
  return fmt::format("[{}{}] ", paint(std::string(filled, '#'), Colour::green),
                     std::string(cells - filled, '.'));
}

std::string describe_throughput(const MetricsSample& first, const MetricsSample& last) {
  const uint64_t starts = last.activity.first_starts - first.activity.first_starts;
  const Duration waited = last.activity.waited - first.activity.waited;
  return fmt::format(
      "{} started and {} ended in the last minute{}", starts,
      last.jobs.ended() - first.jobs.ended(),
      starts == 0 ? "" : "; they waited " + format_duration(waited / starts) + " on average");
}

std::vector<std::string> summary_of(const Snapshot& snapshot, size_t columns) {
  const ClusterView& cluster = snapshot.cluster;
  const auto [nodes_up, capacity, used, all_jobs] = totals_of(cluster);
  StateCounts live = all_jobs;
  live[State::succeeded] = live[State::failed] = live[State::cancelled] = 0;
  std::vector<std::string> not_up;
  for (const NodeView& node : cluster.nodes) {
    if (node.record.state != NodeState::up && not_up.size() < kMostQueues) {
      not_up.push_back(fmt::format("; {} is {}", node.record.name, to_string(node.record.state)));
    }
  }
  std::vector<std::string> lines = {
      paint(printable(snapshot.server), Colour::bold) + "  " + format_local(cluster.now),
      fmt::format("Nodes   {}{} of {} up{}", bar(nodes_up, cluster.nodes.size(), columns), nodes_up,
                  cluster.nodes.size(), join(not_up, "")),
      fmt::format("Cores   {}{} of {}", bar(used.cores, capacity.cores, columns), used.cores,
                  capacity.cores),
      fmt::format("Memory  {}{} of {}", bar(used.memory.count, capacity.memory.count, columns),
                  format_size(used.memory), format_size(capacity.memory)),
      "Jobs    " + describe(live),
      "Pace    " +
          describe_throughput(snapshot.metrics_samples.front(), snapshot.metrics_samples.back())};
  if (cluster.refusal || cluster.restoration) {
    lines.push_back(
        paint(clipped("There is a problem; 'drover status' names it", columns), Colour::red));
  }
  for (std::string& line : lines) {
    line = clipped(line, columns);
  }
  return lines;
}

/// Draws one frame. It fits the screen's height, unless even the summary needs more.
void draw(Snapshot snapshot, winsize screen) {
  const size_t height = screen.ws_row;
  const std::vector<std::string> summary = summary_of(snapshot, screen.ws_col);
  print(join(summary, "\n") + "\n\n");

  std::vector<QueueView>& queues = snapshot.cluster.queues;
  std::ranges::sort(queues, {}, [](const QueueView& queue) {
    return std::pair(-queue.jobs.live(), queue.config.name);
  });
  queues.resize(std::min(queues.size(), kMostQueues));
  Table table({{"QUEUE"},
               {"RUNNING", kRightAligned},
               {"QUEUED", kRightAligned},
               {"WAITING", kRightAligned},
               {"HELD", kRightAligned}});
  for (const auto& [config, is_default, jobs] : queues) {
    table.add({{config.name},
               {std::to_string(jobs.on_nodes())},
               {std::to_string(jobs[State::queued])},
               {std::to_string(jobs[State::waiting])},
               {std::to_string(jobs[State::held])}});
  }
  table.print_clipped(screen.ws_col);

  constexpr size_t kFrameLines = 5;  // Two gaps, two headings, and the line that the cursor is on.
  const size_t room = height - std::min(height, summary.size() + queues.size() + kFrameLines);
  snapshot.running.resize(std::min(snapshot.running.size(), room));
  JobListing listing(Format::text);
  for (const JobView& job : snapshot.running) {
    listing.add(job, snapshot.server);
  }
  if (!snapshot.running.empty()) {
    print("\n");
    listing.table().print_clipped(screen.ws_col);
  }
}

/// Waits for a key, a signal or the next frame's time. Returns false if the user wants to leave.
bool wait_for_next_frame(const os::Fd& signals) {
  std::array items = {pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
  ::poll(items.data(), items.size(), static_cast<int>(kBetweenFrames.count()));
  if (items[1].revents != 0) {
    return os::next_signal(signals) == SIGWINCH;
  }
  char key = 0;
  return items[0].revents == 0 ||
         (::read(STDIN_FILENO, &key, 1) == 1 &&
          std::string_view("qQ\x03\x04").find(key) == std::string_view::npos);
}

}  // namespace

Result<Exit> top() {
  constexpr winsize kUsualSize{.ws_row = 40, .ws_col = 80};
  const os::Fd signals = is_terminal(stdout) && is_terminal(stdin)
                             ? os::signal_descriptor({SIGINT, SIGTERM, SIGHUP, SIGWINCH})
                             : os::Fd();
  DROVER_TRY(Snapshot first, take_snapshot(kUsualSize.ws_row));
  if (!signals) {
    const size_t columns = is_terminal(stdout) ? os::terminal_columns() : 0;
    // A file or a pipe has room for lines of any length.
    draw(std::move(first), {.ws_row = kUsualSize.ws_row,
                            .ws_col = static_cast<uint16_t>(columns > 0 ? columns : UINT16_MAX)});
    return Exit::success;
  }
  // Each frame is written at once, so that it does not flicker.
  std::setvbuf(stdout, nullptr, _IOFBF, 0);
  const Screen screen;
  do {
    winsize size{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size = size.ws_row > 0 ? size : kUsualSize;
    Result<Snapshot> snapshot = take_snapshot(size.ws_row);
    print("\x1b[H\x1b[J");
    snapshot ? draw(std::move(*snapshot), size)
             : print("The server is away; trying again. q leaves.\n");
    std::fflush(stdout);
  } while (wait_for_next_frame(signals));
  return Exit::success;
}

}  // namespace drover::frontend
