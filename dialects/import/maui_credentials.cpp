#include <fmt/format.h>

#include <algorithm>

#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/import/maui.hpp"

namespace drover::frontend::import {
namespace {

constexpr std::array kSectionNames = {"users", "groups", "accounts", "queues", "qos"};

/// Turns "10", or a soft and a hard limit such as "10,20", into the TOML value of a limit.
Result<std::string> limit_value(const std::string& text, std::string_view measure,
                                bool is_soft_only) {
  std::vector<std::string> values;
  for (const std::string_view part : split(text, ',')) {
    if (!parse_integer<uint32_t>(part) || values.size() == 2) {
      return fail(Fault::invalid, "{} is not a limit, or a soft and a hard one", quote(text));
    }
    values.push_back(measure == "memory" ? fmt::format(R"("{}M")", part) : std::string(part));
  }
  if (is_soft_only) {
    values = {values.back(), R"("none")"};
  }
  return values.size() == 1 ? values.front() : fmt::format("[{}]", join(values, ", "));
}

/// The names in a reservation's access list. It drops the signs after them, with which Maui says
/// whether jobs should prefer the reservation or avoid it.
Result<std::vector<std::string>> access_list_in(const std::string& value, std::string_view prefix) {
  std::vector<std::string> names = maui_list(value);
  for (std::string& name : names) {
    DROVER_CHECK(name.find_first_of("&!*") == std::string::npos
                     ? Result<>{}
                     : unsupported("a required or a barred entry"));
    name = std::string(prefix) + name.substr(0, name.find_last_not_of("+-=") + 1);
  }
  return names;
}

}  // namespace

std::string MauiImporter::sibling(const MauiEntry& entry, const std::string& attribute) const {
  return text(key_of({.name = entry.name, .id = entry.id, .attribute = attribute}));
}

bool MauiImporter::ensure_queue(const std::string& name) {
  if (makes_queues_ && validate_plain_name(name)) {
    site_->add_section({"queues", name});
  }
  return site_->has_section({"queues", name});
}

Result<ImportResult> MauiImporter::import_credential(const MauiEntry& entry, Credential kind) {
  const bool is_default = entry.id == "DEFAULT";
  const SettingKey section = {kSectionNames.at(value_of(kind)),
                              is_default ? std::string(kEveryOther) : entry.id};
  const std::string& attribute = entry.attribute;
  if (entry.id.empty() || (kind == Credential::queue && is_default)) {
    return unsupported(entry.id.empty() ? "a line with no name in brackets"
                                        : "a default for all classes");
  }
  if (kind == Credential::queue && !ensure_queue(entry.id)) {
    return without_effect("Torque has no such queue");
  }
  if (kind == Credential::qos) {
    site_->add_section(section);
  }
  if (attribute == "PRIORITY") {
    site_->set_bare(section / "priority",
                    std::to_string(parse_integer<int64_t>(entry.value).value_or(INT64_MAX)));
    return weight({"priority", lowercase(to_string(kind))}) == 0
               ? without_effect("its weight is zero, as it was under Maui")
               : carried_over();
  }
  if (attribute == "FSTARGET") {
    return import_target(entry, kind, section);
  }
  if (kind == Credential::queue && is_one_of(attribute, "DEFAULT.WCLIMIT MAX.WCLIMIT")) {
    DROVER_TRY(const Duration limit, parse_duration(entry.value));
    site_->set_text(section / (attribute.starts_with("MAX") ? "max_time" : "default_time"),
                    format_clock(limit));
    return carried_over();
  }
  if (kind == Credential::queue && attribute == "DEFAULT.FEATURES") {
    site_->add_to_list(section / "properties", maui_list(entry.value));
    return carried_over();
  }
  if (attribute.ends_with("FLAGS")) {
    return import_flags(entry, kind, section);
  }
  return attribute.starts_with("MAX") ? import_limit(entry, kind, section)
                                      : import_membership(entry, kind, section);
}

Result<ImportResult> MauiImporter::import_target(const MauiEntry& entry, Credential kind,
                                                 const SettingKey& section) {
  if (weight({"fairshare", "target_points", lowercase(to_string(kind))}) == 0) {
    return without_effect(has_fairshare() ? "its weight is zero, as it was under Maui"
                                          : "fairshare is off, as it was under Maui");
  }
  const std::string amount = entry.value.substr(0, entry.value.find_last_not_of("+-") + 1);
  if (amount.empty() || amount.find_first_not_of("0123456789.") != std::string::npos) {
    return fail(Fault::invalid, "{} is not a percentage", quote(entry.value));
  }
  const double target = std::strtod(amount.c_str(), nullptr);
  const char* bound = entry.value.ends_with('+') ? "floor" : "ceiling";
  site_->set_bare(section / (amount == entry.value ? "target" : bound), fmt::to_string(target));
  return carried_over(target >= 100 ? "no usage can pass it, so it is a standing bonus" : "");
}

Result<ImportResult> MauiImporter::import_limit(const MauiEntry& entry, Credential kind,
                                                const SettingKey& section) {
  static const std::map<std::string, std::string, std::less<>> kKeys = {{"MAXJOB", "jobs"},
                                                                        {"MAXPROC", "cores"},
                                                                        {"MAXMEM", "memory"},
                                                                        {"MAXNODE", "nodes"},
                                                                        {"MAXIJOB", "queued"}};
  const std::string attribute = replace_all(entry.attribute, "PERUSER", "[USER]");
  const auto [name, scope] = cut(attribute, '[');
  const auto [whose, user] = cut(cut(scope.value_or(""), ']').first, ':');
  const auto measure = kKeys.find(name);
  if (measure == kKeys.end() || (scope && (kind != Credential::queue || whose != "USER"))) {
    return unsupported("that limit");
  }
  SettingKey key = section / (scope && !user ? "user_limits" : "limits");
  if (user) {
    key.insert(key.end() - 1, {"users", std::string(*user)});
  }
  DROVER_TRY(const std::string value,
             limit_value(entry.value, measure->second, measure->second == "queued"));
  // If Torque had a limit too, both applied, so the stricter one is kept.
  const SettingKey torque_key = key / measure->second == section / "limits.jobs" &&
                                        site_->find(section / "max_running") != nullptr
                                    ? section / "max_running"
                                    : key / measure->second;
  const auto torque_limit = parse_integer<uint32_t>(site_->word(torque_key));
  if (torque_limit && measure->second != "queued" &&
      *torque_limit < parse_integer<uint32_t>(cut(entry.value, ',').first)) {
    return without_effect("Torque's own limit is lower");
  }
  site_->remove(torque_key);
  site_->set_bare(key / measure->second, value);
  return carried_over();
}

Result<ImportResult> MauiImporter::import_membership(const MauiEntry& entry, Credential kind,
                                                     const SettingKey& section) {
  const bool is_person = kind == Credential::user || kind == Credential::group;
  const std::string& attribute = entry.attribute;
  if ((attribute == "QDEF" && kind != Credential::qos) || (attribute == "ADEF" && is_person)) {
    attribute == "QDEF" ? site_->add_section({"qos", entry.value}) : void();
    site_->set_text(section / (attribute == "QDEF" ? "qos" : "account"), entry.value);
    return carried_over();
  }
  if (attribute != "QLIST" || !is_person) {
    return unsupported("the attribute " + quote(attribute));
  }
  for (const std::string& qos : maui_list(entry.value)) {
    site_->add_section({"qos", qos});
    entry.id == "DEFAULT" ? open_qos_.push_back(qos)
                          : site_->add_to_list({"qos", qos, "allow"},
                                               {(kind == Credential::group ? "@" : "") + entry.id});
  }
  return carried_over();
}

Result<ImportResult> MauiImporter::import_flags(const MauiEntry& entry, Credential kind,
                                                const SettingKey& section) {
  const std::vector<std::string> flags = maui_list(uppercase(entry.value));
  const bool has_preemptor = std::ranges::any_of(last_, [](const auto& one) {
    return one.second->name == "QOSCFG" &&
           uppercase(one.second->value).find("PREEMPTOR") != std::string::npos;
  });
  if (flags == std::vector<std::string>{"PREEMPTEE"} && !has_preemptor) {
    return without_effect("no QOS is a PREEMPTOR");
  }
  Result<ImportResult> result = carried_over();
  for (const std::string& flag : flags) {
    if (kind == Credential::qos && is_one_of(flag, "PREEMPTOR PREEMPTEE") &&
        entry.id != "DEFAULT") {
      (flag == "PREEMPTOR" ? preemptors_ : preemptees_).push_back(entry.id);
    } else if (kind == Credential::queue && flag == "DEDICATED") {
      site_->set_bare(section / "exclusive", "true");
    } else {
      result = unsupported("the flag " + quote(flag) + " here");
    }
  }
  return result;
}

Result<ImportResult> MauiImporter::import_node(const MauiEntry& entry) {
  const SettingKey node = {"nodes", std::string(cut(entry.id, '.').first)};
  if (entry.attribute != "FEATURES" || entry.id == "DEFAULT") {
    return unsupported("the attribute " + quote(entry.attribute) + " here");
  }
  site_->add_to_list(node / "properties", maui_list(entry.value));
  return carried_over();
}

Result<ImportResult> MauiImporter::import_reservation(const MauiEntry& entry) {
  const SettingKey section = {"reservations", entry.id};
  const std::string& attribute = entry.attribute;
  const std::string hosts = sibling(entry, "HOSTLIST");
  const std::vector<std::string> features = maui_list(sibling(entry, "NODEFEATURES"));
  // Drover reserves whole nodes. Reserving more than Maui did would keep other jobs off nodes that
  // they could use.
  if (!sibling(entry, "RESOURCES").empty() || !sibling(entry, "TASKCOUNT").empty() ||
      features.size() + (hosts.empty() ? 0 : 1) != 1) {
    return fail(Fault::unsupported,
                "the reservation is left out; name its whole nodes, by HOSTLIST or by one feature, "
                "and not by a count");
  }
  if (uppercase(sibling(entry, "PERIOD")) == "WEEK") {
    return fail(Fault::unsupported,
                "the reservation is left out; write a weekly one with PERIOD=DAY and DAYS");
  }
  if (attribute == "NODEFEATURES") {
    site_->set_list(section / "nodes", features);
    return carried_over();
  }
  if (attribute == "HOSTLIST") {
    const std::string earlier = site_->word(section / "pattern");
    const std::string pattern = uppercase(entry.value) == "ALL"
                                    ? "."
                                    : replace_all(replace_all(entry.value, ",", "|"), " ", "|");
    site_->set_text(section / "pattern", earlier.empty() ? pattern : earlier + "|" + pattern);
    const size_t dash = pattern.find('-', pattern.find('['));
    const bool looks_like_range = dash != std::string::npos && pattern.find(']', dash) > dash + 2;
    return carried_over(looks_like_range
                            ? "as in Maui, brackets hold single characters, so [0-13] is "
                              "0, 1 or 3; 'drover reservations' shows the nodes"
                            : "");
  }
  if (attribute == "DEPTH" || (attribute == "ACCESS" && uppercase(entry.value) == "DEDICATED")) {
    return without_effect(attribute == "DEPTH" ? "every future period is reserved"
                                               : "that is always so");
  }
  return is_one_of(attribute, "PERIOD DAYS STARTTIME ENDTIME") ? import_schedule(entry, section)
                                                               : import_access_list(entry, section);
}

Result<ImportResult> MauiImporter::import_schedule(const MauiEntry& entry,
                                                   const SettingKey& section) {
  const std::string& attribute = entry.attribute;
  if (attribute == "PERIOD") {
    return check_choice(uppercase(entry.value), "DAY INFINITY").map([] { return carried_over(); });
  }
  if (uppercase(sibling(entry, "PERIOD")) == "INFINITY") {
    return without_effect("the reservation never ends");
  }
  if (attribute == "DAYS") {
    site_->set_list(section / "days",
                    maui_list(uppercase(entry.value).find("ALL") == std::string::npos ? entry.value
                                                                                      : "Sun-Sat"));
    return carried_over();
  }
  DROVER_TRY(const Duration time, parse_duration(entry.value));
  site_->set_text(section / (attribute == "STARTTIME" ? "from" : "to"),
                  format_clock(time).substr(0, std::size("HH:MM") - 1));
  return carried_over();
}

Result<ImportResult> MauiImporter::import_access_list(const MauiEntry& entry,
                                                      const SettingKey& section) {
  static const std::map<std::string, std::string> kLists = {{"USERLIST", "allow"},
                                                            {"GROUPLIST", "allow"},
                                                            {"ACCOUNTLIST", "accounts"},
                                                            {"CLASSLIST", "queues"},
                                                            {"QOSLIST", "qos"}};
  const std::string& attribute = entry.attribute;
  if (attribute == "MAXTIME" || attribute == "TIMELIMIT") {
    DROVER_TRY(const Duration limit, parse_duration(entry.value));
    site_->set_text(section / "max_time", format_clock(limit));
    return carried_over();
  }
  DROVER_CHECK(kLists.contains(attribute) ? Result<>{}
                                          : unsupported("the attribute " + quote(attribute)));
  DROVER_TRY(std::vector<std::string> names,
             access_list_in(entry.value, attribute == "GROUPLIST" ? "@" : ""));
  std::erase_if(names, [&](const std::string& name) {
    return attribute == "CLASSLIST" && !ensure_queue(name);
  });
  for (const std::string& name : attribute == "QOSLIST" ? names : std::vector<std::string>{}) {
    site_->add_section({"qos", name});
  }
  site_->add_to_list(section / kLists.at(attribute), names);
  return names.empty() ? without_effect("Torque has no such queue") : carried_over();
}

}  // namespace drover::frontend::import
