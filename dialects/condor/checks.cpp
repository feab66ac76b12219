#include "dialects/condor/checks.hpp"

#include <string_view>

#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::condor {
namespace {

/// These commands are refused, since ignoring them would change what runs, where, or when.
constexpr std::string_view kRefused =
    "requirements periodic_hold periodic_release periodic_remove on_exit_hold on_exit_remove "
    "retry_until success_exit_code "
    "docker_image container_image machine_count deferral_time cron_minute cron_hour "
    "concurrency_limits transfer_output_remaps "
    "output_destination checkpoint_exit_code require_gpus preserve_relative_paths x509userproxy "
    "use_x509userproxy kill_sig leave_in_queue";
constexpr std::string_view kWithoutEffect =
    "log rank stream_output stream_error request_disk nice_user max_idle max_materialize log_xml "
    "coresize image_size";

}  // namespace

Result<> check_commands(const std::string& text, const QueueStatement& queue, Warnings& warnings) {
  constexpr std::string_view kRead =
      "universe executable arguments input output error initialdir initial_dir environment getenv "
      "request_cpus requestcpus request_gpus "
      "requestgpus request_memory requestmemory allowed_execute_duration allowed_job_duration "
      "+maxruntime accounting_group hold max_retries "
      "priority notification notify_user batch_name jobbatchname should_transfer_files "
      "when_to_transfer_output transfer_executable "
      "transfer_input_files transfer_output_files";
  for (const std::string& name : queue.newly_defined) {
    const Definition& definition = queue.macros.at(name);
    if (definition.value.find(" # ") != std::string::npos) {
      warnings.push_back(fmt::format(
          "{}: the # is part of the value, as in HTCondor; a comment needs a line of its own",
          definition.place));
    }
    if (definition.value.empty() || is_one_of(name, kRead)) {
      continue;
    }
    if (is_one_of(name, kRefused) ||
        ((name.starts_with("request_") || name.starts_with("transfer_")) &&
         !is_one_of(name, kWithoutEffect))) {
      return fail_at(definition.place,
                     {Fault::unsupported,
                      quote(name) + " is not supported; check its spelling, or remove it"});
    }
    if (is_one_of(name, kWithoutEffect) || text.find("$(" + name) == std::string::npos) {
      warnings.push_back(fmt::format("{}: {} has no effect", definition.place, printable(name)));
    }
  }
  return {};
}

Result<> check_macros(const QueueStatement& queue, std::set<std::string>& seen,
                      Warnings& warnings) {
  Builtins known = builtin_macros("", "", "", 0);
  for (const std::string& variable : queue.variables) {
    DROVER_CHECK(is_one_of(variable, kRefused) ? unsupported(queue.place + ": " + variable)
                                               : Result<>{});
    known[variable];
  }
  for (const std::string& command : queue.newly_defined) {
    const Definition& definition = queue.macros.at(command);
    const std::string value = lowercase(definition.value);
    for (const std::string_view piece : split(value, '$')) {
      const std::string name(cut(piece.substr(piece.empty() ? 0 : 1), ')').first);
      if (piece.starts_with('(') && piece.data() != value.data() && validate_plain_name(name) &&
          !known.contains(name) && !queue.macros.contains(name) && seen.insert(name).second) {
        warnings.push_back(fmt::format("{}: $({}) is not defined, so it stands for nothing",
                                       definition.place, name));
      }
    }
  }
  return {};
}

}  // namespace drover::frontend::condor
