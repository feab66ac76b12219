// The entry point of drover.exe. It has the subcommands that a user with a key of their own needs.

#include "cli/command_line.hpp"
#include "client/connection/local_host.hpp"
#include "client/json/json_output.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/windows/launch.hpp"
#include "transport/enrolment.hpp"

namespace drover::frontend {
namespace {

/// Starts the background process that exchanges files with the user's jobs, unless it is running.
/// Jobs need it for their input and output after this command has ended.
Result<> start_door(const ClusterFolder& folder) {
  if (!os::PidFile::holder(folder.pid_file(Daemon::door))) {
    os::Launch door = os::Launch::of_sibling("drover-courier", {"door"});
    door.variables = os::Variables::of_system();
    door.variables->set("DROVER_DIR", folder.path());
    DROVER_CHECK(os::start(door));
  }
  return {};
}

void stop_door(const ClusterFolder& folder) {
  if (const auto pid = os::PidFile::holder(folder.pid_file(Daemon::door))) {
    const os::Handle door(
        ::OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, static_cast<DWORD>(*pid)));
    ::TerminateProcess(door.get(), 0);
    ::WaitForSingleObject(door.get(), INFINITE);
  }
}

Result<Exit> say(const ClusterFolder& folder, const std::string& text, Format format) {
  print((format == Format::json ? json::texts({{"folder", folder.path()}}) : text) + "\n");
  return Exit::success;
}

Result<Exit> join_as_user(const std::string& word, const HostArgs& host, Format format) {
  DROVER_TRY(const JoinToken token, read_join_token(word));
  if (!token.user) {
    return fail(Fault::invalid,
                "that token is for a node, which joins with drover-agent.exe; ask for one from "
                "'drover token --user NAME'");
  }
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(ClusterFolder::default_path()));
  DROVER_TRY(const Enrolled enrolled,
             join_by_token(folder, token, host.name.value_or(token.default_name()), false));
  stop_door(folder);
  DROVER_CHECK(start_door(folder));
  return say(folder,
             fmt::format("You are {} to the cluster of {}.", printable(enrolled.host.holder.user),
                         enrolled.server),
             format);
}

Result<Exit> trust(const std::string& word, Format format) {
  DROVER_TRY(const std::string key, key_from_word(trim(word)));
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  DROVER_CHECK(trust_server(folder, key));
  stop_door(folder);
  return say(folder, "This host knows the server by its new key.", format);
}

}  // namespace

CommandLine::CommandLine(std::string_view /*chosen*/) : CommandLine() {
  app_.footer(
      "Examples:\n"
      "  drover join TOKEN\n"
      "  drover submit --stage-in data.csv --stage-out result.txt job.bat\n"
      "  drover wait 12\n\n"
      "'drover COMMAND --help' has more. DROVER_DIR selects the folder of your key.");
  add_submit();
  add_watching();
  add_changing();
  add_overview();
  CLI::App& joining = add("join", "Get a key of your own", "  drover join - < token.txt",
                          [this] { return join_as_user(word_, host_, format_); });
  joining.add_option("TOKEN", word_, "From 'drover token --user'; - reads it from standard input")
      ->required()
      ->type_name("");
  joining.add_option("--name", host_.name, "This host's name in the cluster")->option_text("NAME");
  add("trust", "Know the server by a new key", "  drover trust KEY",
      [this] { return trust(word_, format_); })
      .add_option("KEY", word_, "From 'drover keys rotate --server'")
      ->required()
      ->type_name("");
  add("down", "Stop the helper that exchanges files with your jobs, until your next command",
      "  drover down", [this] {
        return ClusterFolder::open(ClusterFolder::default_path())
            .and_then([this](const ClusterFolder& folder) {
              stop_door(folder);
              return say(folder, "Drover on this host is stopped.", format_);
            });
      });
}

int CommandLine::run(std::vector<std::string> words) {
  read_help_as_option(words);
  if (local_host_settings().user && !words.empty() && !words.front().starts_with('-') &&
      !is_one_of(words.front(), "join trust down")) {
    if (const Result<> opened =
            ClusterFolder::open(ClusterFolder::default_path()).and_then(start_door);
        !opened) {
      warn(opened.error().message);
    }
  }
  return parse_and_run(std::move(words));
}

}  // namespace drover::frontend

int wmain(int argc, wchar_t** argv) {  // NOLINT(misc-use-internal-linkage)
  using namespace drover;
  const os::Console console;
  return frontend::run_program(
      [&] { return frontend::CommandLine("").run(os::arguments_of(argc, argv)); });
}
