// drover-sim is `drover sim`. It is a program of its own, so that everyday commands do not load the
// planner.

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <memory>

#include "cli/terminal.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "planner/replay.hpp"
#include "planner/swf.hpp"

namespace drover::cli {
namespace {

constexpr int kUsageError = 2;
constexpr Duration kBetweenFrames{200};

struct SimArgs {
  std::string trace;
  std::vector<std::string> policies;
  std::optional<uint32_t> cores;
  std::optional<std::string> starts_file;
  bool prints_json = false;
};

Result<Workload> read_log(const SimArgs& args) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzopen(args.trace.c_str(), "re"),
                                                        ::gzclose);
  if (!file) {
    return os::failure("open", args.trace);
  }
  SwfReader reader;
  std::array<char, kibibytes(64).count> line{};
  for (size_t number = 1; ::gzgets(file.get(), line.data(), line.size()) != nullptr; ++number) {
    const std::string_view text = line.data();
    const Result<> added =
        text.ends_with('\n') || ::gzeof(file.get()) != 0
            ? reader.add(text)
            : fail(Fault::invalid,
                   "this is not a line of text of at most 64K; save the log as UTF-8");
    int status = Z_OK;
    if (::gzerror(file.get(), &status); !added && status == Z_OK) {
      return fail_at(fmt::format("{}:{}", args.trace, number), added.error());
    }
  }
  if (int status = Z_OK; const char* complaint = ::gzerror(file.get(), &status)) {
    DROVER_CHECK(status == Z_OK ? Result<>{} : fail(Fault::invalid, "cannot read {}", complaint));
  }
  Result<Workload> workload = std::move(reader).finish(args.cores);
  return workload ? std::move(workload) : fail_at(args.trace, workload.error());
}

std::vector<Time> replay_with_progress(const Workload& workload, Discipline discipline) {
  ProgressBar bar;
  const os::SteadyTime began = os::steady_now();
  os::SteadyTime next_frame = is_terminal(stderr) ? began + kBetweenFrames : os::SteadyTime::max();
  return replay(workload, discipline, [&](size_t started) {
    if (const os::SteadyTime now = os::steady_now(); now >= next_frame) {
      Census jobs;
      jobs[State::succeeded] = static_cast<int64_t>(started);
      jobs[State::queued] = static_cast<int64_t>(workload.jobs.size() - started);
      bar.draw(jobs, now - began);
      next_frame = now + kBetweenFrames;
    }
  });
}

Result<> write_starts(const std::string& path, const Workload& workload,
                      const std::vector<Time>& starts) {
  std::string lines;
  for (size_t i = 0; i < starts.size(); ++i) {
    lines += fmt::format("{} {}\n", workload.jobs[i].number,
                         whole_seconds(starts[i].time_since_epoch()));
  }
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE));
  return os::write_all(file.get(), path, lines);
}

Result<int> simulate(const SimArgs& args) {
  if (args.starts_file && args.policies.size() > 1) {
    return fail(Fault::conflict, "--starts takes the schedule of one policy; name only one");
  }
  if (std::error_code absent;
      args.starts_file && std::filesystem::equivalent(*args.starts_file, args.trace, absent)) {
    return fail(Fault::conflict, "--starts would overwrite the log; name another file");
  }
  DROVER_TRY(const Workload workload, read_log(args));
  constexpr auto kRight = Table::Align::right;
  Table table({{"POLICY"},
               {"MEAN WAIT", kRight},
               {"P99 WAIT", kRight},
               {"MAX WAIT", kRight},
               {"SLOWDOWN", kRight},
               {"UTILISATION", kRight}});
  nlohmann::ordered_json results;
  for (const std::string& policy : args.policies) {
    const std::vector<Time> starts =
        replay_with_progress(workload, policy == "fcfs" ? Discipline::fcfs : Discipline::easy);
    DROVER_CHECK(args.starts_file ? write_starts(*args.starts_file, workload, starts) : Result<>{});
    const Score score = measure(workload, starts);
    table.add({{policy},
               {format_duration(std::chrono::round<std::chrono::seconds>(score.mean_wait))},
               {format_duration(score.p99_wait)},
               {format_duration(score.max_wait)},
               {fmt::format("{:.2f}", score.mean_bounded_slowdown)},
               {fmt::format("{:.1f}%", 100 * score.utilisation)}});
    results.push_back({{"policy", policy},
                       {"jobs", workload.jobs.size()},
                       {"unusable_jobs", workload.unusable},
                       {"cores", workload.cores},
                       {"mean_wait", score.mean_wait.count()},
                       {"p99_wait", whole_seconds(score.p99_wait)},
                       {"max_wait", whole_seconds(score.max_wait)},
                       {"mean_bounded_slowdown", score.mean_bounded_slowdown},
                       {"utilisation", score.utilisation}});
  }
  if (args.prints_json) {
    print((results.size() == 1 ? results.front() : results).dump() + "\n");
    return 0;
  }
  print(fmt::format("{} simulated on {}; {} left out as unusable.\n",
                    counted(workload.jobs.size(), "job"), counted(workload.cores, "core"),
                    workload.unusable));
  table.print();
  return 0;
}

int run_sim(int argc, char** argv) {
  SimArgs args;
  CLI::App app("Replays a workload log through the server's planner.", "drover sim");
  app.add_option("TRACE", args.trace, "In the Standard Workload Format, plain or gzip")
      ->required()
      ->type_name("");
  app.add_option("--policy", args.policies, "easy (the default) or fcfs; repeat it to compare")
      ->transform(CLI::IsMember({"easy", "fcfs"}, CLI::ignore_case))
      ->allow_extra_args(false)
      ->delimiter(',')
      ->option_text("NAME");
  app.add_option("--cores", args.cores, "The machine's size (default: the log's MaxProcs)")
      ->check(CLI::Range(1U, limits::kCores))
      ->option_text("N");
  app.add_option("--starts", args.starts_file, "Write a \"job start\" line for each job")
      ->option_text("FILE");
  app.add_flag("--json", args.prints_json, "Print JSON");
  app.footer("Examples:\n  drover sim site.swf.gz --policy fcfs --policy easy");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (args.policies.empty()) {
    args.policies = {"easy"};
  }
  return exit_code_or_report(simulate(args));
}

}  // namespace
}  // namespace drover::cli

int main(int argc, char** argv) {
  return drover::cli::run_program([&] { return drover::cli::run_sim(argc, argv); });
}
