#include "dialects/common/commands/program.hpp"

#include <algorithm>
#include <cerrno>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

int run_command_suite(const CommandSuite& dialect, int argc, char** argv) {
  return run_program([&] {
    const auto found = std::ranges::find(
        dialect.programs, std::string_view(program_invocation_short_name), &Program::name);
    if (found == dialect.programs.end()) {
      std::vector<std::string> names;
      for (const Program* program : dialect.programs) {
        names.emplace_back(program->name);
      }
      report("call it by one of its names: " + join(names, ", "));
      return 2;
    }
    const Arguments words(argv + 1, argv + argc);
    if (!words.empty() && is_one_of(words.front(), "--help --usage --version")) {
      print(words.front() == "--version" ? dialect.version() : std::string((*found)->help));
      return 0;
    }
    const Result<int> status = (*found)->body(words);
    return status ? *status : dialect.report_error(status.error());
  });
}

Result<int> control_each(Client& client, const Control& change, const std::vector<JobId>& ids,
                         const std::function<int(const JobId&, const Error&)>& report_error) {
  int status = 0;
  DROVER_CHECK(control_jobs(client, change, ids, [&](const JobId& id, const Result<Done>& reply) {
    if (reply && !reply->note.empty()) {
      warn(reply->note);
    }
    const int code = reply ? 0 : report_error(id, reply.error());
    status = code == 0 ? status : code;
  }));
  return status;
}

}  // namespace drover::frontend
