// The program behind `drover import torque`.

#include <CLI/CLI.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/import/sources.hpp"

namespace drover::frontend::import {
namespace {

struct ImportArgs {
  std::optional<std::string> qmgr;
  std::optional<std::string> nodes;
  std::optional<std::string> maui;
  std::vector<std::string> accounting;
  std::optional<std::string> jobs;
  std::string scripts = "/var/spool/torque/server_priv/jobs";
  std::string output = "drover.toml";
  bool installs = false;
  bool is_dry_run = false;
  bool prints_json = false;
};

/// Copies from the existing file the settings that have no counterpart in Torque, such as the
/// address that `server init` wrote.
Result<> keep_own_settings(const std::string& text, const os::Path& path, ConfigEditor& site) {
  DROVER_TRY(const TomlReader old, TomlReader::parse(text, path));
  site.set_source("kept from the earlier file");
  for (const Setting& setting : old.list()) {
    const bool is_own = is_one_of(setting.key.front(),
                                  "listen port allow_root lease history disk_reserve shared_paths "
                                  "submit_host_patience licences") ||
                        setting.key == SettingKey{"mail", "sendmail"};
    if (is_own || (setting.key.size() == 1 && site.find(setting.key) == nullptr &&
                   is_one_of(setting.key.front(), "managers operators"))) {
      site.set_bare(setting.key, setting.value);
    }
  }
  return {};
}

Result<> save(const os::Path& path, const std::string& text,
              const std::optional<std::string>& old) {
  constexpr mode_t kReadable = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH;
  if (old == text) {
    return {};
  }
  if (old) {
    os::Path copy = path.native() + ".before-import";
    for (int number = 2; std::filesystem::exists(copy); ++number) {
      copy = fmt::format("{}.before-import-{}", path.native(), number);
    }
    DROVER_CHECK(os::replace_file(copy, *old));
    report(fmt::format("the earlier file is kept as {}", copy.native()));
  }
  return os::replace_file(path, text, kReadable);
}

Result<> import_configuration(const ImportArgs& args, ImportReport& import_report) {
  ConfigEditor site;
  DROVER_CHECK(args.qmgr ? read_qmgr(*args.qmgr, site, import_report) : Result<>{});
  DROVER_CHECK(args.nodes ? read_nodes(*args.nodes, site, import_report) : Result<>{});
  DROVER_CHECK(args.maui ? read_maui(*args.maui, site, import_report) : Result<>{});
  std::optional<ClusterFolder> folder;
  if (args.installs) {
    DROVER_TRY(folder, local_host_settings().is_shared()
                           ? ClusterFolder::open(ClusterFolder::default_path())
                           : ClusterFolder::create(ClusterFolder::default_path()));
  }
  const os::Path path = folder ? folder->server_config() : os::Path(args.output);
  std::optional<std::string> old;
  if (std::filesystem::exists(path)) {
    DROVER_TRY(old, os::read_file(path, limits::kConfigFile));
    DROVER_CHECK(keep_own_settings(*old, path, site));
  } else if (folder && local_host_settings().is_shared()) {
    return fail(Fault::invalid, "{} is not there; use --install on the server", path.native());
  }
  DROVER_TRY(const std::string text, write_configuration(site, import_report));
  if (text.size() > limits::kConfigFile.count) {
    return fail(Fault::over_limit,
                "the configuration would pass {}; import without --nodes, and give properties in "
                "each host.toml",
                format_size(limits::kConfigFile));
  }
  if (args.is_dry_run) {
    return {};
  }
  DROVER_CHECK(save(path, text, old));
  report(fmt::format("the configuration is in {}", path.native()));
  if (folder && os::PidFile::holder(folder->pid_file(Daemon::server))) {
    DROVER_TRY(const Reloaded reloaded, ask<Reloaded>(Reload{}));
    std::ranges::for_each(reloaded.warnings, warn);
  }
  return {};
}

/// Returns false if any waiting job was left behind.
Result<bool> import_all(const ImportArgs& args, ImportReport& import_report) {
  DROVER_CHECK(args.qmgr || args.nodes || args.maui ? import_configuration(args, import_report)
                                                    : Result<>{});
  std::optional<Client> client;
  if (!args.is_dry_run && (args.jobs || !args.accounting.empty())) {
    DROVER_TRY(Client connected, connect());
    client.emplace(std::move(connected));
  }
  Client* server = client ? &*client : nullptr;
  DROVER_CHECK(args.accounting.empty() ? Result<>{}
                                       : import_accounting(args.accounting, server, import_report));
  return args.jobs ? import_jobs(*args.jobs, args.scripts, server, import_report) : true;
}

int run(int argc, char** argv) {
  ImportArgs args;
  CLI::App app("Takes over another scheduler's site.", "drover import");
  CLI::App& torque = *app.require_subcommand(1)->add_subcommand(
      "torque", "From Torque and Maui; reports what becomes of each line and job");
  CLI::Option_group& inputs = *torque.add_option_group("Inputs");
  inputs.add_option("--qmgr", args.qmgr, "The output of qmgr -c 'print server'")
      ->option_text("FILE");
  inputs.add_option("--nodes", args.nodes, "server_priv/nodes")->option_text("FILE");
  inputs.add_option("--maui", args.maui, "maui.cfg")->option_text("FILE");
  inputs
      .add_option("--accounting", args.accounting,
                  "Logs or their folder, for fairshare and predictions")
      ->option_text("PATH...");
  CLI::Option* jobs =
      inputs.add_option("--jobs", args.jobs, "The output of qstat -f -t -x")->option_text("FILE");
  inputs.require_option(1, 0);
  torque.add_option("--scripts", args.scripts, "The jobs' scripts (default: " + args.scripts + ")")
      ->option_text("FOLDER")
      ->needs(jobs);
  CLI::Option* output = torque
                            .add_option("--output", args.output,
                                        "Where the configuration goes (default: ./drover.toml)")
                            ->option_text("FILE");
  torque.add_flag("--install", args.installs, "Make it the cluster's own, and reload that")
      ->excludes(output);
  torque.add_flag("--dry-run", args.is_dry_run, "Only report");
  torque.add_flag("--json", args.prints_json, "Print JSON");
  torque.footer(
      "Examples:\n"
      "  drover import torque --qmgr server.txt --nodes nodes --maui maui.cfg --install\n"
      "  drover import torque --accounting /var/spool/torque/server_priv/accounting\n"
      "  drover import torque --jobs jobs.xml\n\n"
      "Running it again adds nothing twice. The exit status is 1 if a waiting job was left "
      "behind.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  ImportReport import_report;
  const Result<bool> is_whole = import_all(args, import_report);
  if (is_whole || !import_report.all().empty()) {
    import_report.print(args.prints_json);
  }
  return exit_code_or_report(is_whole.map([](bool has_all) { return has_all ? 0 : 1; }));
}

}  // namespace
}  // namespace drover::frontend::import

int main(int argc, char** argv) {
  return drover::frontend::run_program([&] { return drover::frontend::import::run(argc, argv); });
}
