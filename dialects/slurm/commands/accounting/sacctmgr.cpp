#include <algorithm>
#include <array>
#include <map>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/accounting/associations.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/listing/formats.hpp"
#include "dialects/slurm/commands/listing/report.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSacctmgrHelp =
    R"(Usage: sacctmgr [-n] [-p | -P] [-s] show user|account|association|qos|cluster [NAME] [where KEY=VALUE...] [format=FIELDS]
Shows the accounts and QOSes of the configuration, and who may use them. 'drover config' changes them.
)";

using enum Takes;
constexpr auto kSacctmgrOptions = std::to_array<OptionSpec>({{"noheader", nothing, 'n'},
                                                             {"parsable", nothing, 'p'},
                                                             {"parsable2", nothing, 'P'},
                                                             {"associations", nothing, 's'},
                                                             // These ask for what is always so.
                                                             {"readonly", nothing, 'r'},
                                                             {"immediate", nothing, 'i'},
                                                             {"quiet", nothing, 'Q'}});

/// One line, which is about a user, an account, both together, a QOS or the cluster.
struct Listed {
  const Associations* site = nullptr;
  const std::string* cluster = nullptr;
  Association association;
  std::string qos;

  /// The last word of a key in the section that the line is about. For a limit that is the hard
  /// one.
  [[nodiscard]] std::string setting(const SettingKey& key) const {
    const auto& [account, user] = association;
    for (const auto& [section, name] :
         {std::pair("qos", qos), {"users", user}, {"accounts", account}}) {
      if (!name.empty()) {
        const auto words = site->setting(section, name, key);
        return words && !words->empty() ? words->back() : "";
      }
    }
    return "";
  }
};

using L = const Listed&;

std::string limited_tres(L line) {
  std::vector<std::string> items;
  for (const auto& [key, name] :
       {std::pair("cores", "cpu"), {"gpus", "gres/gpu"}, {"memory", "mem"}}) {
    if (const std::string limit = line.setting({"limits", key}); !limit.empty()) {
      items.push_back(fmt::format("{}={}", name, limit));
    }
  }
  return join(items, ",");
}

std::string open_qos(L line) {
  const std::set<std::string> names = line.site->qos_of(line.association);
  return line.qos.empty() ? join({names.begin(), names.end()}, ",") : line.qos;
}

constexpr auto kListedFields = std::to_array<ReportField<Listed>>({
    {"Account", 10, [](L line) { return line.association.account; }},
    {"AdminLevel", 9,
     [](L line) { return std::string(line.site->level_of(line.association.user)); }, "Admin"},
    {"Cluster", 10, [](L line) { return *line.cluster; }},
    {"ControlHost", 15},
    {"ControlPort", 12},
    {"DefaultAccount", 10, [](L line) { return line.site->default_account(line.association.user); },
     "Def Acct"},
    {"DefaultQOS", 9, [](L line) { return line.site->default_qos(line.association); }, "Def QOS"},
    {"Description", 20, nullptr, "Descr"},
    {"Fairshare", 9, [](L line) { return line.setting({"target"}); }, "Share"},
    {"Flags", 40},
    {"GraceTime", 10},
    {"GrpJobs", 7, [](L line) { return line.setting({"limits", "jobs"}); }},
    {"GrpSubmitJobs", 9, nullptr, "GrpSubmit"},
    {"GrpTRES", 13, limited_tres},
    {"GrpTRESMins", 13},
    {"GrpTRESRunMins", 13, nullptr, "GrpTRESRunMin"},
    {"GrpWall", 11},
    {"MaxCPUMins", 11},
    {"MaxCPUs", 8},
    {"MaxJobs", 7},
    {"MaxJobsPA", 9},
    {"MaxJobsPU", 9},
    {"MaxNodes", 8},
    {"MaxSubmitJobs", 9, nullptr, "MaxSubmit"},
    {"MaxSubmitPA", 11},
    {"MaxSubmitPU", 11},
    {"MaxTRES", 13},
    {"MaxTRESMins", 13},
    {"MaxTRESPA", 13},
    {"MaxTRESPerNode", 14},
    {"MaxTRESPU", 13},
    {"MaxWall", 11},
    {"MinTRES", 13},
    {"Name", 10, [](L line) { return line.qos; }},
    {"Organization", 20, nullptr, "Org"},
    {"ParentName", 10, [](L line) { return line.setting({"parent"}); }, "Par Name"},
    {"Partition", 10},
    {"Preempt", 10,
     [](L line) {
       return join(line.site->setting("qos", line.qos, {"preempts"}).value_or(People{}), ",");
     }},
    {"PreemptExemptTime", 19},
    {"PreemptMode", 11, [](L line) { return line.setting({"when_preempted"}); }},
    {"Priority", 10, [](L line) { return text_or(line.setting({"priority"}), "0"); }},
    {"QOS", 20, open_qos},
    {"RPC", 5},
    {"Share", 9, [](L line) { return line.setting({"target"}); }},
    {"UsageFactor", 11},
    {"UsageThres", 10},
    {"User", 10, [](L line) { return line.association.user; }},
});

enum class Entity : uint8_t { user, account, association, qos, cluster };

struct EntityKind {
  Entity entity;
  std::string_view name;
  std::string_view condition;  ///< What a bare name after the entity is compared with.
  std::string_view usual_fields;
};

constexpr auto kEntities = std::to_array<EntityKind>({
    {Entity::user, "users", "users", "User,DefaultAccount,AdminLevel"},
    {Entity::account, "accounts", "accounts", "Account,Description,Organization"},
    {Entity::association, "associations", "users",
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"
     "MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {Entity::qos, "qos", "qos",
     "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,"
     "GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,"
     "MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"},
    {Entity::cluster, "clusters", "clusters",
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,"
     "MaxSubmit,MaxWall,QOS,DefaultQOS"},
});

struct EntityQuery {
  const EntityKind* kind = nullptr;
  bool has_associations = false;
  std::map<std::string_view, std::set<std::string>> conditions;
  std::string format;

  [[nodiscard]] bool admits(std::string_view condition, const std::string& name) const {
    return !conditions.contains(condition) || conditions.at(condition).contains(name);
  }

  Result<> add_word(const std::string& word) {
    const auto [written, list] = cut(word, '=');
    const std::string key = lowercase(written);
    const auto is_short_for = [&](std::string_view whole) {
      return !key.empty() && whole.starts_with(key);
    };
    if (!list && (key == "where" || key.starts_with("withassoc"))) {
      has_associations = has_associations || key != "where";
      return {};
    }
    if (list && is_short_for("format")) {
      format += "," + std::string(*list);
      return {};
    }
    constexpr std::array<std::string_view, 4> kKeys = {"users", "accounts", "clusters", "qos"};
    const auto* known = std::ranges::find_if(kKeys, is_short_for);
    const bool is_own = !list || is_short_for("names");
    if (!is_own && known == kKeys.end()) {
      return unsupported("the condition " + quote(written));
    }
    for (const std::string_view name : split(list.value_or(word), ',')) {
      conditions[is_own ? kind->condition : *known].emplace(name);
    }
    return {};
  }

  [[nodiscard]] std::string fields() const {
    const bool adds = has_associations && kind->entity <= Entity::account;
    return !format.empty()
               ? format
               : fmt::format(
                     "{}{}", kind->usual_fields,
                     adds ? fmt::format(",Cluster,{},Partition,Share,Priority,MaxJobs,MaxNodes,"
                                        "MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS",
                                        kind->entity == Entity::user ? "Account" : "User")
                          : "");
  }
};

Result<EntityQuery> parse_entity_query(const ParsedArguments& words) {
  const Arguments& operands = words.operands;
  if (operands.size() < 2 || !is_one_of(lowercase(operands[0]), "list show")) {
    return fail(
        Fault::unsupported,
        "only 'show' and 'list' are supported; 'drover config' changes accounts and limits");
  }
  const std::string name = lowercase(operands[1]);
  const auto* kind = std::ranges::find_if(kEntities, [&](const EntityKind& one) {
    return name.size() > 1 && one.name.starts_with(name);
  });
  if (kind == kEntities.end()) {
    return unsupported("showing " + quote(name));
  }
  EntityQuery query{kind, words.has('s') || kind->entity == Entity::association};
  for (const std::string& word : std::span(operands).subspan(2)) {
    DROVER_CHECK(query.add_word(word));
  }
  return query;
}

/// The associations that meet the conditions, by account. An account's own comes before its users'.
std::vector<Association> associations_for(const EntityQuery& query, const Associations& site,
                                          const std::set<std::string>& users) {
  std::map<std::string, std::vector<std::string>> members;
  const bool has_own = query.kind->entity != Entity::user && !query.conditions.contains("users");
  for (const std::string& account : has_own ? site.names_in("accounts") : std::set<std::string>{}) {
    members[account].emplace_back();
  }
  for (const std::string& user : query.has_associations ? users : std::set<std::string>{}) {
    for (const std::string& account : site.accounts_of(user)) {
      members[account].push_back(user);
    }
  }
  std::vector<Association> associations;
  for (const auto& [account, names] : members) {
    for (const std::string& user : query.admits("accounts", account) ? names : People{}) {
      associations.push_back({account, user});
    }
  }
  return associations;
}

std::vector<Listed> lines_for(const EntityQuery& query, const Associations& site,
                              const std::string& cluster) {
  std::set<std::string> users = site.users();
  users.insert(cluster_user_name());
  users = query.conditions.contains("users") ? query.conditions.at("users") : users;
  std::vector<Listed> lines;
  const Entity entity = query.kind->entity;
  if (entity == Entity::cluster) {
    lines.push_back({&site, &cluster});
  } else if (entity == Entity::qos) {
    for (const std::string& qos : site.names_in("qos")) {
      if (query.admits("qos", qos)) {
        lines.push_back({&site, &cluster, {}, qos});
      }
    }
  } else if (entity == Entity::user && !query.has_associations) {
    for (const std::string& user : users) {
      lines.push_back({&site, &cluster, {"", user}});
    }
  } else {
    for (const Association& association : associations_for(query, site, users)) {
      lines.push_back({&site, &cluster, association});
    }
  }
  return lines;
}

Result<int> sacctmgr(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_command(arguments, kSacctmgrOptions));
  DROVER_TRY(const EntityQuery query, parse_entity_query(words));
  DROVER_TRY(const auto table, Report<Listed>::from(words, kListedFields, query.fields()));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const Associations site, fetch_associations(client));
  table.print_header();
  const auto clusters = query.conditions.find("clusters");
  if (clusters == query.conditions.end() ||
      std::ranges::any_of(clusters->second, [](const std::string& name) {
        return check_clusters(name).has_value();
      })) {
    for (const Listed& line : lines_for(query, site, client.server_name())) {
      table.print_line(line);
    }
  }
  return 0;
}

}  // namespace

constexpr Program kSacctmgr{"sacctmgr", kSacctmgrHelp, sacctmgr};

}  // namespace drover::frontend::slurm
