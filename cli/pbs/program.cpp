#include "cli/pbs/program.hpp"

#include <algorithm>
#include <array>

#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

struct TorqueError {
  Fault fault;
  int exit_code;
  std::string_view phrase;
};

constexpr auto kTorqueErrors = std::to_array<TorqueError>({
    {Fault::invalid, 2, ""},
    {Fault::unsupported, 2, ""},
    {Fault::conflict, 4, ""},
    {Fault::unknown_job, 153, "Unknown Job Id Error"},
    {Fault::forbidden, 159, "Unauthorized Request"},
    {Fault::bad_resource, 168, "Illegal attribute or resource value"},
    {Fault::wrong_state, 170, "Request invalid for state of job"},
    {Fault::unknown_queue, 172, "Unknown queue"},
    {Fault::unknown_resource, 189, "Unknown resource type"},
    {Fault::over_limit, 190, "Job exceeds queue resource limits"},
    {Fault::queue_full, 200, "Maximum number of jobs already in queue"},
    {Fault::bad_dependency, 208, "Invalid Job Dependency"},
    {Fault::user_queue_full, 228, "Maximum number of jobs already in queue for user"},
});

TorqueError torque_error(Fault fault) {
  const auto* found = std::ranges::find(kTorqueErrors, fault, &TorqueError::fault);
  return found == kTorqueErrors.end() ? TorqueError{fault, 1, ""} : *found;
}

}  // namespace

int exit_code_of(const Error& error) { return torque_error(error.fault).exit_code; }

std::string torque_message(const Error& error) {
  const std::string_view phrase = torque_error(error.fault).phrase;
  return phrase.empty() ? error.message : fmt::format("{} MSG={}", phrase, error.message);
}

std::string full_id(const JobId& id, bool is_array, const std::string& server) {
  return fmt::format("{}{}.{}", to_string(id), is_array ? "[]" : "", server);
}

Result<Client> connect_with(const std::vector<Option>& options) {
  auto retry = last_value(options, 'b');
  retry = retry ? retry : os::variable("PBS_CLIENTRETRY");
  if (!retry) {
    return connect();
  }
  const auto seconds = parse_integer<int32_t>(*retry);
  if (!seconds) {
    return fail(Fault::invalid, "-b and PBS_CLIENTRETRY take a number of seconds, not {}",
                quote(*retry));
  }
  // Zero means one try, and even that takes a moment.
  return connect(*seconds < 0
                     ? std::nullopt
                     : std::optional<Duration>(std::chrono::seconds(std::max(*seconds, 1))));
}

int run_main(const Program& program, int argc, char** argv) {
  return run_program([&] {
    const Result<int> status =
        read_words({argv + 1, argv + argc}, program.letters, "")
            .and_then([&](const Words& words) -> Result<int> {
              if (words.wants_help || words.wants_version) {
                print(words.wants_help ? program.help
                                       : "Version: 6.1.3\nCommit: Drover " DROVER_VERSION "\n");
                return 0;
              }
              return program.body(words);
            });
    if (!status) {
      report(torque_message(status.error()));
    }
    return status ? *status : exit_code_of(status.error());
  });
}

}  // namespace drover::cli::pbs
