#include "dialects/import/maui.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/import/sources.hpp"

namespace drover::frontend::import {
namespace {

struct Weight {
  std::string_view key;
  const char* component;
  const char* part;
  double usual = 0;
};

constexpr auto kWeights =
    std::to_array<Weight>({{"priority.wait", "SERVICEWEIGHT", "QUEUETIMEWEIGHT", 1},
                           {"priority.expansion", "SERVICEWEIGHT", "XFACTORWEIGHT"},
                           {"priority.user", "CREDWEIGHT", "USERWEIGHT"},
                           {"priority.group", "CREDWEIGHT", "GROUPWEIGHT"},
                           {"priority.account", "CREDWEIGHT", "ACCOUNTWEIGHT"},
                           {"priority.queue", "CREDWEIGHT", "CLASSWEIGHT"},
                           {"priority.qos", "CREDWEIGHT", "QOSWEIGHT"},
                           {"priority.size", "RESWEIGHT", "PROCWEIGHT"},
                           {"fairshare.target_points.user", "FSWEIGHT", "FSUSERWEIGHT"},
                           {"fairshare.target_points.group", "FSWEIGHT", "FSGROUPWEIGHT"},
                           {"fairshare.target_points.account", "FSWEIGHT", "FSACCOUNTWEIGHT"},
                           {"fairshare.target_points.queue", "FSWEIGHT", "FSCLASSWEIGHT"},
                           {"fairshare.target_points.qos", "FSWEIGHT", "FSQOSWEIGHT"}});

constexpr auto kWithoutEffect = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"SERVERHOST SERVERPORT SERVERMODE SERVERNAME ADMINHOST RMCFG RMTYPE RMHOST RMSERVER RMPORT "
      "RMNAME RMTIMEOUT AMCFG RMPOLLINTERVAL NODEPOLLFREQUENCY JOBAGGREGATIONTIME",
      "the planner is part of the server, and acts on each event"},
     {"LOGFILE LOGFILEMAXSIZE LOGLEVEL LOGFILEROLLDEPTH LOGDIR LOGFACILITY STATDIR CHECKPOINTFILE",
      "the server has one log, and one store"},
     {"DEFERTIME DEFERCOUNT DEFERSTARTCOUNT",
      "a job that a node cannot start is tried elsewhere at once"},
     {"ENABLENEGJOBPRIORITY REJECTNEGPRIOJOBS",
      "a priority may always be negative, and such a job still runs"},
     {"ENABLEMULTIREQJOBS ENABLEMULTINODEJOBS",
      "jobs may always ask for several nodes, of several kinds"},
     {"RESDEPTH BACKFILLDEPTH", "no table or search has a fixed size"},
     {"JOBMAXOVERRUN",
      "a job is stopped at its limit, as by Torque's nodes; a queue's overrun can change that"},
     {"NODEAVAILABILITYPOLICY NODELOADPOLICY", "what is free goes by what jobs have asked for"},
     {"RESOURCELIMITPOLICY", "a job that passes its memory is always stopped"},
     {"ADMIN3", "everyone may look at the cluster"}});

constexpr const char* kFairshareIsOff = "fairshare is off, as it was under Maui";

std::optional<double> parse_number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' || !std::isfinite(value) ? std::nullopt
                                                               : std::optional(value);
}

std::string canonical_name(const std::string& name) {
  static const std::map<std::string, std::string> kOld = {{"SERVWEIGHT", "SERVICEWEIGHT"},
                                                          {"RESOURCEWEIGHT", "RESWEIGHT"},
                                                          {"DIRECTSPECWEIGHT", "CREDWEIGHT"}};
  return kOld.contains(name) ? kOld.at(name) : name;
}

}  // namespace

std::string key_of(const MauiEntry& entry) {
  return entry.name.ends_with("CFG")
             ? fmt::format("{}[{}]{}", entry.name, entry.id, entry.attribute)
             : canonical_name(entry.name);
}

MauiImporter::MauiImporter(const std::vector<MauiEntry>& entries, ConfigEditor& site)
    : site_(&site), makes_queues_(site.children({"queues"}).empty()) {
  for (const MauiEntry& entry : entries) {
    last_[key_of(entry)] = &entry;
  }
}

std::string MauiImporter::text(const std::string& name, const std::string& otherwise) const {
  return last_.contains(name) ? last_.at(name)->value : otherwise;
}

double MauiImporter::number(const std::string& name, double otherwise) const {
  return parse_number(text(name)).value_or(otherwise);
}

bool MauiImporter::has_fairshare() const {
  return is_one_of(uppercase(cut(text("FSPOLICY"), '%').first),
                   "DEDICATEDPS DEDICATEDPES UTILIZEDPS");
}

bool MauiImporter::has_node_sets() const {
  return uppercase(text("NODESETATTRIBUTE")) == "FEATURE" && !text("NODESETPOLICY").empty() &&
         !text("NODESETLIST").empty();
}

double MauiImporter::weight(const SettingKey& key) const {
  const Weight& one = *std::ranges::find(kWeights, join(key, "."), &Weight::key);
  return key.front() == "fairshare" && !has_fairshare()
             ? 0
             : number(one.component, 1) * number(one.part, one.usual);
}

Result<ImportResult> MauiImporter::import_entry(const MauiEntry& entry) {
  static const std::map<std::string, Credential> kSections = {{"USERCFG", Credential::user},
                                                              {"GROUPCFG", Credential::group},
                                                              {"ACCOUNTCFG", Credential::account},
                                                              {"CLASSCFG", Credential::queue},
                                                              {"QOSCFG", Credential::qos}};
  const std::string& name = entry.name;
  site_->set_source(entry.place);
  for (const auto& [names, why] : kWithoutEffect) {
    if (is_one_of(name, names)) {
      return without_effect(std::string(why));
    }
  }
  if (const MauiEntry* last = last_.at(key_of(entry));
      last != &entry && !entry.attribute.ends_with("LIST") && !name.starts_with("ADMIN")) {
    return without_effect(last->place + " sets it again");
  }
  if (kSections.contains(name)) {
    return import_credential(entry, kSections.at(name));
  }
  if (name == "SRCFG" || name == "NODECFG") {
    return name == "SRCFG" ? import_reservation(entry) : import_node(entry);
  }
  if (name.ends_with("WEIGHT")) {
    return import_weight(entry);
  }
  if (name.starts_with("FS")) {
    return import_fairshare(entry);
  }
  if (name.starts_with("NODE") || name == "JOBNODEMATCHPOLICY") {
    return import_placement(entry);
  }
  return name.starts_with("ADMIN") ? import_admins(entry) : import_planning(entry);
}

Result<ImportResult> MauiImporter::import_weight(const MauiEntry& entry) {
  const std::string name = canonical_name(entry.name);
  const auto value = parse_number(entry.value);
  if (!value) {
    return fail(Fault::invalid, "{} is not a number", quote(entry.value));
  }
  if (name.starts_with("FS") && !has_fairshare()) {
    return without_effect(kFairshareIsOff);
  }
  if (std::ranges::none_of(
          kWeights, [&](const Weight& one) { return name == one.component || name == one.part; })) {
    return *value == 0 ? Result<ImportResult>(without_effect("it is zero"))
                       : unsupported("that part of a priority");
  }
  return carried_over();
}

Result<ImportResult> MauiImporter::import_fairshare(const MauiEntry& entry) {
  if (entry.name == "FSPOLICY" && !has_fairshare()) {
    return without_effect(
        "Maui does not know this value, so fairshare was off, and stays off; the value that turns "
        "it on is DEDICATEDPS");
  }
  if (!has_fairshare()) {
    return without_effect(kFairshareIsOff);
  }
  if (entry.name == "FSPOLICY") {
    const std::string policy = uppercase(entry.value);
    if (policy.ends_with('%') || policy == "UTILIZEDPS") {
      return fail(Fault::unsupported, "DEDICATEDPS is used in its place");
    }
    return carried_over(
        policy == "DEDICATEDPES"
            ? "usage goes by cores; set memory_per_core under [fairshare] to have memory count too"
            : "");
  }
  const bool is_valid = entry.name == "FSINTERVAL" ? parse_duration(entry.value).has_value()
                                                   : parse_number(entry.value).value_or(-1) >= 0;
  if (!is_one_of(entry.name, "FSINTERVAL FSDEPTH FSDECAY") || !is_valid) {
    return unsupported("that");
  }
  return carried_over("as a half-life that gives the past the same weight in all");
}

Result<ImportResult> MauiImporter::import_planning(const MauiEntry& entry) {
  const std::string& name = entry.name;
  const std::string value = uppercase(entry.value);
  if (name == "BACKFILLPOLICY") {
    site_->set_text({"planner", "policy"}, is_one_of(value, "NONE OFF") ? "fcfs" : "easy");
    return is_one_of(value, "NONE OFF ON FIRSTFIT")
               ? Result<ImportResult>(carried_over())
               : fail(Fault::unsupported, "FIRSTFIT is used in its place");
  }
  if (name == "RESERVATIONDEPTH" || name == "RESERVATIONPOLICY") {
    if (is_one_of(uppercase(text("BACKFILLPOLICY")), "NONE OFF")) {
      return without_effect("there is no backfill");
    }
    DROVER_TRY(const uint32_t depth, uppercase(text("RESERVATIONPOLICY")) == "NEVER"
                                         ? 0
                                         : parse_count(text("RESERVATIONDEPTH", "1"), 0));
    site_->set_bare({"planner", "depth"}, std::to_string(depth));
    return value == "HIGHEST" ? Result<ImportResult>(
                                    fail(Fault::unsupported, "CURRENTHIGHEST is used in its place"))
                              : carried_over();
  }
  if (name == "PREEMPTPOLICY") {
    return check_choice(value, "REQUEUE SUSPEND CHECKPOINT").map([] { return carried_over(); });
  }
  if (name == "JOBPRIOACCRUALPOLICY" && value == "QUEUEPOLICY") {
    return without_effect("that is always so");
  }
  return unsupported("the parameter " + quote(name));
}

Result<ImportResult> MauiImporter::import_placement(const MauiEntry& entry) {
  static const std::map<std::string, std::string> kPlacements = {{"MINRESOURCE", "smallest"},
                                                                 {"FIRSTAVAILABLE", "pack"},
                                                                 {"LASTAVAILABLE", "pack"},
                                                                 {"CPULOAD", "spread"}};
  const std::string& name = entry.name;
  const std::string value = uppercase(entry.value);
  if (name == "NODEALLOCATIONPOLICY" && has_node_sets()) {
    return fail(Fault::unsupported, "there is one placement, and the node sets have it");
  }
  if (name == "NODEALLOCATIONPOLICY" && kPlacements.contains(value)) {
    site_->set_text({"planner", "placement"}, kPlacements.at(value));
    return carried_over(value == "CPULOAD" ? "by free cores, not by load" : "");
  }
  if (name == "NODEACCESSPOLICY" && value == "SINGLEUSER") {
    site_->set_bare({"planner", "single_user_nodes"}, "true");
    return carried_over();
  }
  if (name == "NODEACCESSPOLICY" && is_one_of(value, "SHARED SINGLEJOB SINGLETASK DEDICATED")) {
    site_->set_bare({"queues", "*", "exclusive"}, fmt::to_string(value != "SHARED"));
    return carried_over(value == "SINGLETASK" ? "as one job on each node" : "");
  }
  if (name == "JOBNODEMATCHPOLICY" && value == "EXACTNODE") {
    return carried_over();
  }
  if (name == "NODESETDELAY" && parse_duration(value) != Duration(0)) {
    return fail(Fault::unsupported, "a job never waits for a set");
  }
  if (is_one_of(name, "NODESETPOLICY NODESETATTRIBUTE NODESETLIST NODESETDELAY") &&
      has_node_sets()) {
    site_->set_text({"planner", "placement"}, "nearest");
    site_->set_list({"planner", "nearest_by"}, maui_list(text("NODESETLIST")));
    return carried_over("a job is kept within one set whenever one has room");
  }
  return unsupported("that");
}

Result<ImportResult> MauiImporter::import_admins(const MauiEntry& entry) {
  const std::vector<std::string> users = maui_list(entry.value);
  if (!is_one_of(entry.name, "ADMIN1 ADMIN2") ||
      std::ranges::any_of(users,
                          [](const std::string& user) { return uppercase(user) == "ALL"; })) {
    return unsupported("such a role");
  }
  site_->add_to_list({entry.name == "ADMIN1" ? "managers" : "operators"}, users);
  return carried_over();
}

void MauiImporter::finish_priority() {
  for (const Weight& one : kWeights) {
    const SettingKey key = SettingKey{} / one.key;
    site_->set_source(last_.contains(one.part) ? last_.at(one.part)->place : "as under Maui");
    if (weight(key) != 0 || key.front() == "priority") {
      site_->set_bare(key, fmt::to_string(weight(key)));
    }
  }
  site_->set_source("Maui has no tree of shares");
  site_->set_bare({"priority", "fairshare"}, "0");
  if (has_fairshare()) {
    constexpr int kMostWindows = 24;
    double windows = 0;
    for (int i = 0; i < kMostWindows && i < std::max(number("FSDEPTH", 8), 1.0); ++i) {
      windows += std::pow(std::clamp(number("FSDECAY", 1), 0.0, 1.0), i);
    }
    const Duration interval =
        parse_duration(text("FSINTERVAL", "12h")).value_or(std::chrono::hours(12));
    site_->set_source("from FSINTERVAL, FSDEPTH and FSDECAY");
    site_->set_text({"fairshare", "half_life"},
                    format_duration(std::max<Duration>(std::chrono::round<std::chrono::minutes>(
                                                           interval * windows * std::numbers::ln2),
                                                       std::chrono::seconds(1))));
  }
}

void MauiImporter::finish_preemption() {
  site_->set_source("from PREEMPTOR, PREEMPTEE and PREEMPTPOLICY");
  const auto priority = [&](const std::string& qos) {
    return parse_number(site_->word({"qos", qos, "priority"})).value_or(0);
  };
  for (const std::string& winner : preemptors_) {
    for (const std::string& victim : preemptees_) {
      // If both may preempt and be preempted, only the one with the higher priority preempts the
      // other.
      if (std::ranges::count(preemptors_, victim) == 0 || priority(victim) < priority(winner)) {
        site_->add_to_list({"qos", winner, "preempts"}, {victim});
        site_->set_text({"qos", victim, "when_preempted"},
                        lowercase(text("PREEMPTPOLICY", "requeue")));
      }
    }
  }
}

void MauiImporter::finish() {
  finish_priority();
  finish_preemption();
  site_->set_source("under Maui a QOS is open only to those whose QLIST or QDEF has it");
  for (const std::string& qos : site_->children({"qos"})) {
    if (std::ranges::count(open_qos_, qos) > 0) {
      site_->remove({"qos", qos, "allow"});
    } else if (site_->find({"qos", qos, "allow"}) == nullptr && qos != kEveryOther) {
      site_->set_list({"qos", qos, "allow"}, {});
    }
  }
  if (uppercase(text("JOBNODEMATCHPOLICY")) != "EXACTNODE") {
    site_->set_source("as under Maui without JOBNODEMATCHPOLICY EXACTNODE");
    site_->set_bare({"queues", "*", "pack_nodes"}, "true");
  }
}

Result<> read_maui(const std::string& path, ConfigEditor& site, ImportReport& import_report) {
  DROVER_TRY(const std::vector<MauiEntry> entries, read_maui_entries(path));
  if (entries.empty()) {
    return fail(Fault::invalid, "{} sets nothing; give the maui.cfg that is in use", quote(path));
  }
  MauiImporter maui(entries, site);
  for (const MauiEntry& entry : entries) {
    import_report.add(entry.place, entry.text, maui.import_entry(entry));
  }
  maui.finish();
  return {};
}

}  // namespace drover::frontend::import
