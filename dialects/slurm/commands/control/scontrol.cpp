#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/control/show.hpp"
#include "dialects/slurm/commands/control/update.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kScontrolHelp =
    R"(Usage: scontrol [-o] [-d] show job | step | node | partition | reservation | licenses | config [NAME]
       scontrol show hostnames [LIST] | show hostlist LIST | show hostlistsorted LIST
       scontrol update JobId=ID KEY=VALUE... | NodeName=LIST State=... | PartitionName=NAME KEY=VALUE...
       scontrol hold | uhold | release | requeue | requeuehold | suspend | resume ID,...
       scontrol write batch_script ID [FILE | -]
       scontrol ping
)";

using enum Takes;
constexpr auto kScontrolOptions = std::to_array<OptionSpec>({{"oneliner", nothing, 'o'},
                                                             {"details", nothing, 'd'},
                                                             {"clusters", value, 'M'},
                                                             // These ask for what is always so.
                                                             {"all", nothing, 'a'},
                                                             {"hide", nothing},
                                                             {"quiet", nothing, 'Q'},
                                                             {"local", nothing}});

Result<> show_hosts(const std::string& what, const std::string& list) {
  DROVER_TRY(auto hosts,
             expand_hosts(list.empty() ? os::variable("SLURM_JOB_NODELIST").value_or("") : list));
  if (hosts.empty()) {
    return fail(Fault::invalid, "host list is empty");
  }
  if (what == "hostlistsorted") {
    std::ranges::sort(hosts, [](const std::string& one, const std::string& other) {
      return ::strverscmp(one.c_str(), other.c_str()) < 0;
    });
  }
  print((what.starts_with("hostl") ? compress_hosts(hosts) : join(hosts, "\n")) + "\n");
  return {};
}

Result<> show(const Arguments& rest, const ParsedArguments& words) {
  struct Subject {
    std::string_view name;
    size_t shortest;
    Result<> (*show)(Client&, const ShowRequest&);
  };
  static constexpr auto kSubjects =
      std::to_array<Subject>({{"jobs", 1, show_jobs},
                              {"jobid", 1, show_jobs},
                              {"steps", 1, show_steps},
                              {"nodes", 1, show_nodes},
                              {"nodename", 1, show_nodes},
                              {"partitions", 1, show_partitions},
                              {"partitionname", 1, show_partitions},
                              {"reservations", 1, show_reservations},
                              {"reservationname", 1, show_reservations},
                              {"licenses", 1, show_licences},
                              {"config", 1, show_configuration}});
  const auto [written, glued] = cut(rest.front(), '=');
  const Assignment what{lowercase(written), rest.size() > 1
                                                ? join({rest.begin() + 1, rest.end()}, ",")
                                                : std::string(glued.value_or(""))};
  if (what.is("hostnames", 5) || what.is("hostlistsorted", 5)) {
    return show_hosts(what.key, what.value);
  }
  const auto* subject = std::ranges::find_if(
      kSubjects, [&](const Subject& one) { return what.is(one.name, one.shortest); });
  if (subject == kSubjects.end()) {
    return unsupported("showing " + quote(written));
  }
  DROVER_TRY(Client client, connect());
  return subject->show(client, {what.value, words.has('o'), words.has('d')});
}

Result<int> update(const Arguments& rest) {
  Assignments assignments;
  for (auto word = rest.begin(); word != rest.end(); ++word) {
    const auto [key, value] = cut(*word, '=');
    if (value) {
      assignments.push_back({lowercase(key), std::string(*value)});
    } else if (word == rest.begin() && word + 1 != rest.end()) {  // As in "update job 12 ...".
      ++word;
      assignments.push_back({lowercase(key), *word});
    } else {
      return fail(Fault::invalid, "Invalid input: {}; write KEY=VALUE", quote(*word));
    }
  }
  const auto has = [&](std::string_view name, size_t shortest) {
    return std::ranges::any_of(assignments,
                               [&](const Assignment& one) { return one.is(name, shortest); });
  };
  DROVER_TRY(Client client, connect());
  if (has("jobid", 3) || has("jobname", 4)) {
    return update_jobs(client, assignments);
  }
  if (has("nodename", 3)) {
    return update_nodes(client, assignments);
  }
  if (has("partitionname", 3)) {
    return update_partition(client, assignments);
  }
  return fail(Fault::invalid,
              "No valid entity in update command; give a JobId, NodeName or PartitionName");
}

Result<> write_script(const Arguments& rest) {
  if (lowercase(rest.front()) != "batch_script" || rest.size() < 2) {
    return fail(Fault::unsupported, "only 'write batch_script ID [FILE]' is supported");
  }
  DROVER_TRY(const std::vector<JobId> ids, parse_ids(rest[1]));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const JobView job, find_job(client, ids.empty() ? JobId{} : ids.front()));
  DROVER_CHECK(check_is_own(job));
  const std::optional<Digest> digest = job.definition.spec.command.script;
  if (!digest) {
    return fail(Fault::wrong_state, "job {} has no script", id_text(job.id));
  }
  DROVER_TRY(const Attachment script, client.call<Attachment>(ReadAttachment{*digest}));
  const std::string path =
      rest.size() > 2 ? rest[2] : fmt::format("slurm-{}.sh", id_text(ids.front()));
  if (path != "-") {
    DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
    DROVER_CHECK(os::write_all(file.get(), path, script.content));
  }
  print(path == "-" ? script.content
                    : fmt::format("batch script for job {} written to {}\n", id_text(ids.front()),
                                  printable(path)));
  return {};
}

/// Reads ids, which may be written "JobId=12", or "Name=..." for the caller's live jobs of a name.
Result<std::vector<JobId>> jobs_in(Client& client, const Arguments& rest) {
  std::vector<JobId> ids;
  for (const std::string& word : rest) {
    const auto [written, value] = cut(word, '=');
    const Assignment one{value ? lowercase(written) : "jobid", std::string(value.value_or(word))};
    if (!one.is("jobid", 3) && !one.is("jobname", 4) && !one.is("name", 4)) {
      return fail(Fault::invalid, "Invalid job id {}", quote(word));
    }
    DROVER_TRY(const auto own,
               one.is("jobid", 3) ? parse_ids(one.value) : jobs_called(client, one.value));
    ids.insert(ids.end(), own.begin(), own.end());
  }
  return ids;
}

Result<int> control(const std::string& verb, const Arguments& rest) {
  static const std::map<std::string, Action> kVerbs = {
      {"hold", Action::hold},          {"uhold", Action::hold},    {"release", Action::release},
      {"suspend", Action::suspend},    {"resume", Action::resume}, {"requeue", Action::requeue},
      {"requeuehold", Action::requeue}};
  if (!kVerbs.contains(verb)) {
    return fail(Fault::unsupported,
                "{} is not supported; see scontrol --help, 'drover reserve' and 'drover config'",
                quote(verb));
  }
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const std::vector<JobId> ids, jobs_in(client, rest));
  Control change{kVerbs.at(verb)};
  if (verb == "uhold" || verb == "requeuehold") {
    change.holds = HoldKinds{.by_user = true};
  }
  return control_each(client, change, ids,
                      [](const JobId& /*id*/, const Error& error) { return report_error(error); });
}

Result<int> scontrol(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_command(arguments, kScontrolOptions, "SLURM_CLUSTERS=clusters"));
  const Assignment verb{words.operands.empty() ? "" : lowercase(words.operands.front())};
  const auto success = [] { return 0; };
  if (verb.is("ping", 3)) {
    DROVER_TRY(Client client, connect());
    return show_server(client).map(success);
  }
  if (words.operands.size() < 2) {
    return fail(Fault::invalid, "too few arguments; see scontrol --help");
  }
  const Arguments rest(words.operands.begin() + 1, words.operands.end());
  if (verb.is("show", 3)) {
    const Result<> shown = show(rest, words);
    if (!shown && shown.error().fault == Fault::unknown_name) {
      print(shown.error().message + "\n");  // Slurm says this on standard output.
      return 1;
    }
    return shown.map(success);
  }
  if (verb.is("write", 5)) {
    return write_script(rest).map(success);
  }
  return verb.is("update", 1) ? update(rest) : control(verb.key, rest);
}

}  // namespace

constexpr Program kScontrol{"scontrol", kScontrolHelp, scontrol};

}  // namespace drover::frontend::slurm
