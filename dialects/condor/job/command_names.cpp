#include "dialects/condor/job/command_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "client/text/suggestion.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::condor {
namespace {

/// Each command that Drover carries out, and the names under which it may be given.
constexpr auto kCommands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"accounting_group", "my.acctgroup accounting_group accountinggroup"},
    {"allowed_execute_duration",
     "my.allowedexecuteduration allowed_execute_duration allowedexecuteduration"},
    {"allowed_job_duration", "my.allowedjobduration allowed_job_duration allowedjobduration"},
    {"arguments", "my.args arguments args"},
    {"batch_name", "my.jobbatchname batch_name jobbatchname description jobdescription"},
    {"checkpoint_exit_code", "my.successcheckpointexitcode checkpoint_exit_code"},
    {"concurrency_limits", "my.concurrencylimits concurrency_limits"},
    {"container_image",
     "my.singularityimage my.apptainerimage my.containerimage container_image containerimage"},
    {"container_target_dir", "container_target_dir containertargetdir"},
    {"core_size", "my.coresize core_size coresize"},
    {"deferral_time", "my.deferraltime deferral_time deferraltime"},
    {"deferral_window", "my.deferralwindow deferral_window deferralwindow"},
    {"docker_image", "my.dockerimage docker_image dockerimage"},
    {"environment", "my.environment environment env"},
    {"error", "error stderr"},
    {"executable", "executable cmd"},
    {"getenv", "getenv get_env"},
    {"gpus_maximum_capability", "gpus_maximum_capability"},
    {"gpus_minimum_capability", "gpus_minimum_capability"},
    {"gpus_minimum_memory", "gpus_minimum_memory"},
    {"gpus_minimum_runtime", "gpus_minimum_runtime cuda_version"},
    {"hold", "hold"},
    {"initialdir", "initialdir iwd initial_dir job_iwd"},
    {"input", "input stdin"},
    {"jar_files", "jar_files jarfiles"},
    {"java_vm_args", "java_vm_args java_vm_arguments"},
    {"job_max_vacate_time",
     "my.jobmaxvacatetime job_max_vacate_time jobmaxvacatetime kill_sig_timeout"},
    {"kill_sig", "my.killsig kill_sig killsig"},
    {"max_retries", "my.jobmaxretries max_retries jobmaxretries"},
    {"notification", "notification jobnotification"},
    {"notify_user", "my.notifyuser notify_user notifyuser"},
    {"on_exit_hold", "my.onexithold on_exit_hold onexithold"},
    {"on_exit_remove", "my.onexitremove on_exit_remove onexitremove"},
    {"output", "output stdout"},
    {"output_directory", "output_directory output_destination outputdestination"},
    {"periodic_hold", "my.periodichold periodic_hold periodichold"},
    {"periodic_release", "my.periodicrelease periodic_release periodicrelease"},
    {"periodic_remove", "my.periodicremove periodic_remove periodicremove"},
    {"preserve_relative_paths",
     "my.preserverelativepaths preserve_relative_paths preserverelativepaths"},
    {"primary_unix_group", "primary_unix_group"},
    {"priority", "my.jobprio priority prio jobprio"},
    {"public_input_files", "public_input_files"},
    {"remote_initialdir", "remote_initialdir"},
    {"request_cpus", "my.requestcpus request_cpus requestcpus"},
    {"request_disk", "my.requestdisk request_disk requestdisk"},
    {"request_gpus", "my.requestgpus request_gpus requestgpus"},
    {"request_memory", "my.requestmemory request_memory requestmemory"},
    {"require_gpus", "my.requiregpus require_gpus requiregpus"},
    {"requirements", "my.requirements requirements"},
    {"retry_request_memory", "retry_request_memory retry_request_memory_max"},
    {"retry_until", "retry_until"},
    {"run_time", "my.maxruntime my.requestruntime my.requestwalltime"},
    {"shell", "shell"},
    {"should_transfer_files", "should_transfer_files shouldtransferfiles"},
    {"site_group", "my.accountinggroup"},
    {"site_time_class", "my.jobflavour"},
    {"stack_size", "stack_size stacksize"},
    {"success_exit_code", "success_exit_code jobsuccessexitcode"},
    {"transfer_container", "transfer_container transfercontainer"},
    {"transfer_executable", "my.transferexecutable transfer_executable transferexecutable"},
    {"transfer_input_files", "my.transferinput transfer_input_files transferinputfiles"},
    {"transfer_output_files", "transfer_output_files transferoutputfiles my.transferoutput"},
    {"transfer_output_remaps",
     "transfer_output_remaps transferoutputremaps my.transferoutputremaps"},
    {"universe", "universe jobuniverse"},
    {"use_x509userproxy", "use_x509userproxy"},
    {"when_to_transfer_output", "when_to_transfer_output whentotransferoutput"},
    {"x509userproxy", "x509userproxy"},
});
static_assert(std::ranges::is_sorted(kCommands));

/// Ignoring one of these would change what runs, where or when, unless its value is false. They are
/// listed without underscores, which covers the names of their attributes too.
constexpr std::string_view kRefused =
    "cronminute cronhour crondayofmonth cronmonth crondayofweek "
    "checkpointdestination concurrencylimitsexpr periodicvacate noopjob skipifdataflow "
    "transferplugins useoauthservices usescitokens usescitoken scitokensfile manifest manifestdir "
    "encryptexecutedirectory containerservicenames mountunderscratch dockeroverrideentrypoint "
    "retryrequestmemoryincrease tooldaemoncmd precmd postcmd exitrequirements fileremaps "
    "transfercommoninput awsaccesskeyidfile s3accesskeyidfile gsaccesskeyidfile";

std::string without_underscores(std::string_view name) {
  return replace_all(name.substr(name.starts_with("my.") ? 3 : 0), "_", "");
}

bool is_command(std::string_view name) {
  return !site_resource_of(name).empty() || std::ranges::any_of(kCommands, [&](const auto& one) {
    return is_one_of(name, one.second);
  });
}

/// Adds each word of a value, since any of them may be the name of a macro or an attribute.
void add_words(std::string text, std::set<std::string, std::less<>>& words) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  for (const std::string_view word : words_of(text)) {
    words.insert(lowercase(word));
  }
}

class NameChecker {
 public:
  NameChecker(const std::vector<QueueStatement>& statements, const Macros& predefined,
              Warnings& warnings)
      : warnings_(&warnings) {
    for (const auto& [name, definition] : predefined) {
      defined_.insert(name);
    }
    for (const QueueStatement& queue : statements) {
      add_words(queue.text, used_);
      for (const auto& [name, value] : job_macros(queue, {}, {}, "", "", "")) {
        defined_.insert(name);
      }
      for (const auto& [name, definition] : queue.definitions) {
        defined_.insert(name);
        add_words(definition.value, used_);
      }
    }
  }

  Result<> check(const std::string& name, const Definition& definition) {
    const auto& [value, place, attribute] = definition;
    if (is_one_of(without_underscores(name), kRefused) && !value.empty() &&
        lowercase(value) != "false") {
      return fail(Fault::unsupported,
                  "{}: {} is not supported; remove it, or do its work in the job", place,
                  shown_name(name));
    }
    if (value.find(" # ") != std::string::npos) {
      warn_once(name + "#", place,
                "the # is part of the value, as in HTCondor; a comment needs a line of its own");
    }
    for (auto use = find_reference(value); use; use = find_reference(value, use->begin + 1)) {
      if (const std::string used = lowercase(use->body);
          use->function.empty() && is_macro_name(used) && !defined_.contains(used)) {
        warn_once("$" + used, place,
                  fmt::format("$({}) is not defined, so it stands for nothing", used));
      }
    }
    const std::string_view word = std::string_view(name).substr(name.rfind('.') + 1);
    if (!value.empty() && !is_command(name) && (name == "log" || !used_.contains(word))) {
      warn_once(name, place, fmt::format("{} has no effect{}", shown_name(name), hint(name)));
    }
    return {};
  }

 private:
  void warn_once(std::string subject, std::string_view place, std::string_view text) {
    if (warned_.insert(std::move(subject)).second) {
      warnings_->push_back(fmt::format("{}: {}", place, text));
    }
  }

  static std::string hint(const std::string& name) {
    if (!name.starts_with("request") && !name.starts_with("transfer")) {
      return "";
    }
    std::vector<std::string> known;
    known.reserve(kCommands.size());
    for (const auto& [command, spellings] : kCommands) {
      known.emplace_back(command);
    }
    return suggestion(name, known);
  }

  Warnings* warnings_;
  std::set<std::string, std::less<>> defined_;
  std::set<std::string, std::less<>> used_;
  std::set<std::string> warned_;
};

}  // namespace

std::string_view spellings_of(std::string_view command) {
  const auto* found =
      std::ranges::lower_bound(kCommands, command, {}, [](const auto& one) { return one.first; });
  return found != kCommands.end() && found->first == command ? found->second : command;
}

std::string shown_name(std::string_view name) {
  return name.starts_with("my.") ? fmt::format("+{}", name.substr(3)) : std::string(name);
}

std::string_view site_resource_of(std::string_view name) {
  constexpr std::string_view kPrefix = "request_";
  const std::string_view rest = name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "";
  // HTCondor takes the singular forms for mistakes, and ignores them.
  return is_one_of(rest, "cpus gpus memory disk cpu gpu") ? "" : rest;
}

Result<> check_names(const std::vector<QueueStatement>& statements, const Macros& predefined,
                     Warnings& warnings) {
  NameChecker checker(statements, predefined, warnings);
  for (const QueueStatement& queue : statements) {
    for (const auto& [name, definition] : queue.definitions) {
      DROVER_CHECK(checker.check(name, definition));
    }
    for (const std::string& variable : queue.variables) {
      if (is_one_of(without_underscores(variable), kRefused)) {
        DROVER_CHECK(checker.check(variable, {"true", queue.place}));
      }
    }
  }
  return {};
}

}  // namespace drover::frontend::condor
