// `drover backup`, `restore`, `check`, `repair` and `server etcd`. They are a separate program,
// because linking RocksDB would slow the start of every other command.

#include <CLI/CLI.hpp>
#include <sys/stat.h>

#include <cstdio>

#include "core/base/limits.hpp"
#include "runtime/upkeep/commands.hpp"
#include "storage/restoration.hpp"

namespace drover::upkeep {
namespace {

CLI::App* add_etcd(CLI::App& app, EtcdArgs& args) {
  CLI::App* command =
      app.add_subcommand("server")
          ->require_subcommand(1)
          ->add_subcommand("etcd", "Have etcd decide which server leads, so that standbys can join")
          ->footer(
              "Examples:\n  sudo -u drover drover server etcd https://10.0.0.{1,2,3}:2379 \\\n"
              "    --ca ca.crt --cert client.crt --key client.key\n\n"
              "The first time, it restarts the server; running jobs go on. drover-etcd-setup "
              "makes an etcd for a site that has none.");
  CLI::Option_group* which = command->add_option_group("Which");
  which->require_option(1);
  which->add_option("ENDPOINT", args.endpoints, "Those of etcd's members")
      ->delimiter(',')
      ->type_name("");
  CLI::Option* off = which->add_flag("--off")->description("Go back to one server with no etcd");
  const auto add_file = [&](const char* name, std::optional<os::Path>& path, const char* what) {
    return command
        ->add_option_function<std::string>(
            name, [&path](const std::string& text) { path = text; }, what)
        ->option_text("FILE")
        ->excludes(off);
  };
  add_file("--ca", args.authority, "The authority that signed etcd's certificates");
  CLI::Option* certificate =
      add_file("--cert", args.certificate, "The servers' certificate for etcd");
  certificate->needs(add_file("--key", args.private_key, "Its private key")->needs(certificate));
  return command;
}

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

  std::optional<uint32_t> kept;
  CLI::App* saving = add(
      "backup", "Save the store, keys, configuration and accounting logs, while the server runs",
      "  sudo -u drover drover backup /srv/backups/before-upgrade\n  sudo -u drover drover backup "
      "--keep 14 /srv/backups",
      [&] {
        return (kept ? backup_and_prune(folder.value(), *kept) : backup(folder.value())).map(done);
      });
  saving->add_option("FOLDER", folder, "Which must not exist yet, except with --keep")
      ->required()
      ->type_name("");
  saving
      ->add_option("--keep", kept, "Put a dated backup in FOLDER, and keep only the latest N there")
      ->check(CLI::Range(1U, 100'000U))
      ->option_text("N");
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
  EtcdArgs etcd;
  add_etcd(app, etcd)->callback(
      [&] { outcome = (etcd.endpoints.empty() ? stop_using_etcd() : use_etcd(etcd)).map(done); });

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
