#include "dialects/pbs/commands/program.hpp"

#include <algorithm>
#include <array>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::pbs {
namespace {

struct TorqueError {
  Fault fault;
  int exit_code;
  std::string_view phrase;
};

constexpr auto kTorqueErrors = std::to_array<TorqueError>({
    {Fault::invalid, 2, ""},
    {Fault::unknown_name, 2, ""},
    {Fault::unsupported, 2, ""},
    {Fault::conflict, 4, ""},
    {Fault::unknown_job, 153, "Unknown Job Id Error"},
    {Fault::forbidden, 159, "Unauthorized Request"},
    {Fault::bad_resource, 168, "Illegal attribute or resource value"},
    {Fault::wrong_state, 170, "Request invalid for state of job"},
    {Fault::unknown_queue, 172, "Unknown queue"},
    {Fault::queue_closed, 175, "Queue is not enabled"},
    {Fault::queue_denied, 176, "Access to queue is denied"},
    {Fault::not_rerunnable, 192, "job is not rerunnable"},
    {Fault::no_route, 193,
     "Job rejected by all possible destinations (check syntax, queue resources, ...)"},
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
  // A negative number means waiting for ever. Zero means one try, for which a second is allowed.
  return connect(*seconds < 0
                     ? std::nullopt
                     : std::optional<Duration>(std::chrono::seconds(std::max(*seconds, 1))));
}

int report_error(const Error& error) {
  report(torque_message(error));
  return exit_code_of(error);
}

bool emulates_pro() {
  const auto chosen = os::variable("DROVER_PBS_PRO");
  return chosen ? chosen != "0" : local_host_settings().speaks_pbs_pro;
}

int for_each_operand(const std::vector<std::string>& operands,
                     const std::function<Result<>(const std::string&)>& act) {
  int status = 0;
  for (const std::string& operand : operands) {
    if (const Result<> done = act(operand); !done) {
      report(fmt::format("{} {}", torque_message(done.error()), operand));
      status = exit_code_of(done.error());
    }
  }
  return status;
}

}  // namespace drover::frontend::pbs
