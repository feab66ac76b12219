#include <CLI/CLI.hpp>

#include "cli/doctor/checks.hpp"
#include "client/connection/client.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/posix/daemons.hpp"
#include "client/json/json_output.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend::doctor {
namespace {

std::string how_to_reach(const HostSettings& host) {
  if (!host.server) {
    return "Run 'drover up'";
  }
  return fmt::format(
      "See that this host's door and the server run, and that TCP ports {} and {} of {} can be "
      "reached from here. If the server has a new key, run 'drover keys trust'",
      host.server->port, host.server->port + 1, host.server->host);
}

Findings examine() {
  Findings findings;
  const Result<ClusterFolder> folder = ClusterFolder::open(ClusterFolder::default_path());
  if (!folder) {
    findings.problem("cluster", folder.error().message, "If it is elsewhere, set DROVER_DIR");
    return findings;
  }
  Client client(*folder, {.patience = std::chrono::seconds(3)});
  const Time asked = os::now();
  const Result<ClusterView> cluster = client.call<ClusterView>(DescribeCluster{});
  const Time answered = os::now();
  check_host(*folder, cluster ? cluster->nodes.size() : 0, findings);
  if (cluster) {
    findings.ok("server", client.server_name() + " answers");
    check_cluster(*cluster, local_host_settings(), asked, answered, findings);
  } else if (const Error& error = cluster.error(); error.fault == Fault::unreachable) {
    findings.problem("server", "it does not answer",
                     standby_problem(*folder) ? "" : how_to_reach(local_host_settings()));
  } else {
    findings.problem(error.fault == Fault::unsupported ? "versions" : "server", error.message, "");
  }
  return findings;
}

int run(int argc, char** argv) {
  CLI::App app("Name what is wrong, and how to mend it", "drover doctor");
  app.footer(
      "Examples:\n  sudo drover doctor\n\nIt looks at this host, and at the cluster as the server "
      "sees it. The exit status is 1 if there is a problem.");
  bool is_json = false;
  app.add_flag("--json", is_json, "Print JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  constexpr std::array kGrades = {std::pair("ok", Colour::green),
                                  std::pair("warning", Colour::yellow),
                                  std::pair("problem", Colour::red)};
  const Findings findings = examine();
  std::vector<std::string> objects;
  for (const auto& [grade, subject, text, remedy] : findings.all()) {
    const auto& [word, colour] = kGrades.at(value_of(grade));
    objects.push_back(
        json::texts({{"grade", word}, {"subject", subject}, {"text", text}, {"remedy", remedy}}));
    if (!is_json) {
      print(fmt::format("{}  {:13}  {}\n", paint(fmt::format("{:7}", word), colour), subject,
                        printable(text)));
      print(remedy.empty() ? "" : fmt::format("{:24}{}.\n", "", printable(remedy)));
    }
  }
  if (is_json) {
    json::print_list(objects);
  }
  return std::ranges::count(findings.all(), Finding::Grade::problem, &Finding::grade) > 0 ? 1 : 0;
}

}  // namespace
}  // namespace drover::frontend::doctor

int main(int argc, char** argv) {
  return drover::frontend::run_program([&] { return drover::frontend::doctor::run(argc, argv); });
}
