#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/pool/pool_commands.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"

namespace drover::frontend {
namespace {

CLI::App& add_pool_command(CLI::App& app, PoolArgs& pool, std::optional<std::string>& idle) {
  CLI::App& adding = *app.add_subcommand("add", "Let your cluster grow inside another scheduler's");
  adding.footer(
      "Examples:\n"
      "  drover pool add slurm --max 20 -- --partition x --time 4h --cpus-per-task 8\n"
      "  drover pool add pbs --max 5 -- -q batch -l walltime=4:00:00,nodes=1:ppn=8\n\n"
      "What follows -- is for sbatch or qsub, and must have a time limit.");
  adding.add_option("SCHEDULER", pool.scheduler)
      ->required()
      ->check(CLI::IsMember({"slurm", "pbs"}));
  adding.add_option("--max", pool.most, "The most pilots at one time")
      ->required()
      ->check(CLI::Range(size_t{1}, limits::kInvitations))
      ->option_text("N");
  adding.add_option("--name", pool.name, "The pool's name (default: the scheduler's)")
      ->option_text("NAME");
  adding.add_option("--idle", idle, "After how long without a job a pilot ends (default: 2m)")
      ->option_text("DURATION");
  adding
      .add_option("--address", pool.address,
                  "By which its nodes reach this host (default: this host's name)")
      ->option_text("ADDRESS");
  adding.add_option("--commands", pool.commands, "The folder of its commands (default: from PATH)")
      ->option_text("FOLDER");
  return adding;
}

Result<Exit> run_pool_command(const std::vector<std::string>& words) {
  CLI::App app("List the pools of nodes that come and go, or add one of pilots", "drover pool");
  app.footer(
      "Examples:\n  drover pool\n  drover pool add slurm --max 20 -- --partition x --time 4h");
  app.fallthrough()->require_subcommand(0, 1);
  bool is_json = false;
  app.add_flag("--json", is_json, "Print JSON");
  PoolArgs pool;
  std::optional<std::string> idle;
  const CLI::App& adding = add_pool_command(app, pool, idle);
  std::string name;
  CLI::App& removing = *app.add_subcommand("remove", "End a pool's pilots, and forget it");
  removing.footer("Examples:\n  drover pool remove slurm");
  removing.add_option("NAME", name)->required()->type_name("");

  const auto dashes = std::ranges::find(words, "--");
  try {
    app.parse(std::vector(std::reverse_iterator(dashes), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::success : Exit::usage;
  }
  const Format format = is_json ? Format::json : Format::text;
  if (!adding.parsed()) {
    if (dashes != words.end()) {
      return fail(Fault::invalid, "only 'drover pool add' takes arguments after --");
    }
    return removing.parsed() ? remove_pool(name, format) : list_pools(format);
  }
  if (idle) {
    DROVER_TRY(pool.idle_time, parse_duration(*idle));
  }
  return add_pool(pool, {dashes == words.end() ? dashes : dashes + 1, words.end()}, format);
}

}  // namespace
}  // namespace drover::frontend

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program([&] {
    return exit_code_or_report(run_pool_command({argv + 1, argv + argc}).map([](Exit exit) {
      return static_cast<int>(exit);
    }));
  });
}
