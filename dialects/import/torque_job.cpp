#include "dialects/import/torque_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pugixml.hpp>
#include <sys/stat.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/import/sources.hpp"
#include "dialects/pbs/translation.hpp"
#include "os/accounts.hpp"

namespace drover::frontend::import {
namespace {

bool is_waiting_state(std::string_view letter) { return is_one_of(letter, "Q H W T"); }

std::map<std::string, std::string> attributes_in(pugi::xml_node job) {
  std::map<std::string, std::string> attributes;
  for (const pugi::xml_node attribute : job.children()) {
    attributes[attribute.name()] = attribute.text().get();
    for (const pugi::xml_node inner : attribute.children()) {
      if (inner.type() == pugi::node_element) {
        attributes[fmt::format("{}.{}", attribute.name(), inner.name())] = inner.text().get();
      }
    }
  }
  return attributes;
}

void add_listed(TorqueJob& job, TorqueJob listed) {
  job.number = listed.number;
  job.is_array = listed.is_array;
  job.members_listed += listed.index ? 1 : 0;
  if (listed.index && is_waiting_state(listed.get("job_state"))) {
    for (const auto& [name, value] : listed.attributes) {
      const bool matters = name == "queue" || name.starts_with("Resource_List.");
      job.has_unlike_members = job.has_unlike_members ||
                               (matters && !job.waiting_members.empty() && job.get(name) != value);
    }
    job.waiting_members.insert(*listed.index);
    if (!listed.hold().empty()) {
      job.held_members.insert(*listed.index);
    }
  }
  if (job.attributes.empty() ||
      (job.waiting_members.size() == 1 && listed.index == *job.waiting_members.begin())) {
    job.attributes = std::move(listed.attributes);
    job.index = listed.index;
  }
}

/// Parses a Variable_List. Torque escapes some commas in values but not others, so a piece that
/// does not look like NAME=value is taken to continue the value before it.
Environment variables_in(std::string_view list) {
  Environment all;
  for (const std::string_view piece :
       list.empty() ? std::vector<std::string_view>{} : split(list, ',')) {
    const auto [name, value] = cut(piece, '=');
    std::string* last = all.variables.empty() ? nullptr : &all.variables.back().value;
    const bool is_name =
        value && !name.empty() && !starts_with_digit(name) &&
        std::ranges::all_of(name, [](unsigned char c) {
          return std::isalnum(c) != 0 ||
                 std::string_view("_%()").find(static_cast<char>(c)) != std::string_view::npos;
        });
    if (last != nullptr && (!is_name || last->ends_with('\\'))) {
      last->resize(last->size() - (last->ends_with('\\') ? 1 : 0));
      last->append(",").append(piece);
    } else if (is_name) {
      all.variables.push_back({std::string(name), std::string(*value)});
    }
  }
  return all;
}

/// Returns an attribute as the whole array has it. Torque adds a member's index to its name and
/// paths, and this takes it off again.
std::string of_whole(const TorqueJob& job, const std::string& name) {
  const std::string text = job.get(name);
  const std::string suffix = job.index ? fmt::format("-{}", *job.index) : "";
  return text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0));
}

std::vector<Option> options_of(const TorqueJob& job) {
  std::vector<Option> options;
  const auto add = [&](char letter, const std::string& name, const std::string& value,
                       const std::string& prefix = "") {
    if (!value.empty()) {
      options.push_back({letter, prefix + value, name});
    }
  };
  for (const auto& [letter, name] : {std::pair('q', "queue"),
                                     {'A', "Account_Name"},
                                     {'p', "Priority"},
                                     {'S', "Shell_Path_List"},
                                     {'j', "Join_Path"},
                                     {'k', "Keep_Files"},
                                     {'m', "Mail_Points"},
                                     {'M', "Mail_Users"},
                                     {'F', "job_arguments"},
                                     {'K', "user_kill_delay"}}) {
    add(letter, name, job.get(name));
  }
  for (const char* name : {"umask", "stagein", "stageout", "x"}) {
    add('W', name, job.get(name), fmt::format("{}=", name));
  }
  add('W', "egroup", job.get("egroup").empty() ? job.get("group_list") : job.get("egroup"),
      "group_list=");
  add('N', "Job_Name", of_whole(job, "Job_Name"));
  add('r', "Rerunable", job.get("Rerunable") == "False" ? "n" : "y");
  add('n', "node_exclusive", job.get("node_exclusive") == "True" ? "True" : "");
  for (const auto& [letter, name] : {std::pair('o', "Output_Path"), {'e', "Error_Path"}}) {
    const std::string path = of_whole(job, name);
    add(letter, name, path.substr(path.starts_with('/') ? 0 : path.find(':') + 1));
  }
  // Torque derives some resources from others, and a queue's defaults can add a second way of
  // asking for cores. Those are left out, since qsub would refuse them as a clash.
  const bool has_nodes =
      !job.get("Resource_List.nodes").empty() &&
      (job.get("Resource_List.nodes") != "1" || job.get("Resource_List.procs").empty());
  const bool has_shape = has_nodes || !job.get("Resource_List.procs").empty() ||
                         !job.get("Resource_List.select").empty();
  for (const auto& [name, value] : job.attributes) {
    const auto [group, resource] = cut(name, '.');
    if (group == "Resource_List" && resource && !is_one_of(*resource, "nodect neednodes procct") &&
        (resource != "ncpus" || !has_shape) && (resource != "nodes" || has_nodes)) {
      add('l', name, value, fmt::format("{}=", *resource));
    }
  }
  return options;
}

std::string array_of(const TorqueJob& job) {
  std::string request = job.get("job_array_request");
  if (job.members_listed == 0) {
    return request;
  }
  return fmt::format("{}{}", fmt::join(job.waiting_members, ","),
                     request.substr(std::min(request.find('%'), request.size())));
}

}  // namespace

std::string TorqueJob::get(const std::string& name) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? "" : found->second;
}

bool TorqueJob::is_waiting() const {
  return members_listed > 0 ? !waiting_members.empty() : is_waiting_state(get("job_state"));
}

std::string TorqueJob::hold() const {
  const auto has = [&](char type) { return get("Hold_Types").find(type) != std::string::npos; };
  if (has('o') || (has('s') && get("depend").empty())) {
    return "o";
  }
  return has('u') ? "u" : "";
}

Result<std::map<JobNumber, TorqueJob>> read_listing(const std::string& path) {
  DROVER_TRY(const std::string text, read_text(path, mebibytes(2048)));
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_fragment, pugi::encoding_utf8);
  if (!parsed || document.child("Data").empty()) {
    return fail(Fault::invalid, "{} is not the XML of qstat -f -t -x ({}, at byte {})", quote(path),
                parsed ? "it has no Data" : parsed.description(), parsed.offset);
  }
  std::map<JobNumber, TorqueJob> jobs;
  for (const pugi::xpath_node element : document.select_nodes("/Data/Job")) {
    TorqueJob listed{.attributes = attributes_in(element.node())};
    const std::string name = listed.get("Job_Id");
    DROVER_TRY(const JobId id, parse_job_id(cut(name, '.').first));
    listed.number = id.number;
    listed.index = id.index;
    listed.is_array = name.find('[') != std::string::npos;
    add_listed(jobs[id.number], std::move(listed));
  }
  return jobs;
}

Submitter submitter_of(const TorqueJob& job) {
  const std::string full_owner = job.get("Job_Owner");
  const auto [owner, host] = cut(full_owner, '@');
  Submitter submitter{.host = job.get("submit_host").empty() ? std::string(host.value_or(""))
                                                             : job.get("submit_host"),
                      .directory = job.get("init_work_dir"),
                      .umask = S_IRWXG | S_IRWXO,
                      .now = os::now()};
  submitter.account = os::find_identity(std::string(owner)).value_or(os::Identity{}).account;
  submitter.account.name = job.get("euser").empty() ? std::string(owner) : job.get("euser");
  for (const Variable& variable : variables_in(job.get("Variable_List")).variables) {
    if (variable.name.starts_with("PBS_O_")) {
      submitter.environment.variables.push_back(
          {variable.name.substr(std::size("PBS_O_") - 1), variable.value});
    }
  }
  submitter.directory = submitter.variable("WORKDIR").value_or(submitter.directory);
  return submitter;
}

Result<Draft> draft_of(const TorqueJob& job, const Script& script, const Submitter& submitter,
                       Warnings& warnings) {
  std::vector<Option> options = options_of(job);
  if (job.is_array) {
    options.push_back({'t', array_of(job), "job_array_request"});
  }
  if (!submitter.directory.is_absolute()) {
    return fail(Fault::unsupported, "its directory is not listed; list the jobs as root");
  }
  return pbs::translate(script, options, submitter, warnings, [&](Draft& draft) {
    Environment given = variables_in(job.get("Variable_List"));
    std::erase_if(given.variables,
                  [](const Variable& one) { return one.name.starts_with("PBS_"); });
    draft.added.variables.insert(draft.added.variables.begin(), given.variables.begin(),
                                 given.variables.end());
    draft.spec.command.directory = literal_template(submitter.variable("INITDIR").value_or(""));
    if (const auto start = parse_integer<uint32_t>(job.get("Execution_Time"))) {
      draft.spec.start_after = Time(std::chrono::seconds(*start));
    }
    return Result<>{};
  });
}

}  // namespace drover::frontend::import
