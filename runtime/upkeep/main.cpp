// `drover backup`, `restore`, `check` and `repair`. They are a separate program, because linking
// RocksDB would slow the start of every other command.

#include <CLI/CLI.hpp>
#include <sys/stat.h>

#include <cstdio>

#include "core/base/limits.hpp"
#include "runtime/upkeep/commands.hpp"
#include "storage/restoration.hpp"

namespace drover::upkeep {
namespace {

int run(int argc, char** argv) {
  CLI::App app("", "drover");
  app.require_subcommand(1);
  std::optional<std::string> folder;
  uint64_t job_gap = kUsualJobGap;
  Result<bool> outcome;
  const auto add = [&](const char* name, const char* what, const std::string& more,
                       const std::function<Result<bool>()>& action) {
    return app.add_subcommand(name, what)
        ->footer("Examples:\n" + more)
        ->callback([&outcome, action] { outcome = action(); });
  };
  const auto done = [] { return true; };

  add("backup", "Save the store, keys and configuration, while the server runs",
      "  sudo -u drover drover backup /srv/backups/drover-$(date +%F)",
      [&] { return backup(folder.value()).map(done); })
      ->add_option("FOLDER", folder, "Which must not exist yet")
      ->required()
      ->type_name("");
  CLI::App* restoring =
      add("restore", "Put a backup in the store's place, with the server down",
          "  sudo -u drover drover restore /srv/backups/drover-2027-01-31\n\n"
          "The old store is kept. No job starts until an operator has run 'drover review'.",
          [&] { return restore(folder.value(), job_gap).map(done); });
  restoring->add_option("FOLDER", folder, "From 'drover backup'")->required()->type_name("");
  restoring->add_option("--gap", job_gap, "Job numbers to skip (default: 1000000)")
      ->check(CLI::Range(uint64_t{1}, limits::kFirstJobNumber))
      ->option_text("N");
  add("check", "Look for damage in the store, and say what can be saved",
      "  sudo -u drover drover check\n  drover check /srv/backups/drover-2027-01-31\n\n"
      "It works on a copy in TMPDIR. The exit status is 0 only if the store is whole.",
      [&] { return check(folder); })
      ->add_option("FOLDER", folder, "A backup (default: the server's own store)")
      ->type_name("");
  add("repair", "Make a new store from what can be read, with the server down",
      "  sudo -u drover drover repair\n\nThe old store is kept. Live jobs come back on hold.",
      [&] { return repair().map(done); });

  ::umask(S_IRWXG | S_IRWXO);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!outcome) {
    fmt::print(stderr, "drover: {}\n", outcome.error().message);
  }
  return outcome.value_or(false) ? 0 : 1;
}

}  // namespace
}  // namespace drover::upkeep

int main(int argc, char** argv) try {
  return drover::upkeep::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover: %s\n", error.what());
  return 1;
}
