#include <algorithm>
#include <array>
#include <cmath>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/accounting/associations.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/listing/report.hpp"
#include "dialects/slurm/commands/program.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSshareHelp =
    R"(Usage: sshare [-a | -u users] [-A accounts] [-U] [-l] [-n] [-p | -P] [-o FIELDS]
Shows the fairshare tree as Slurm's sshare does. 'drover fairshare' shows the points that it gives.
)";

using enum Takes;
constexpr auto kSshareOptions = std::to_array<OptionSpec>({{"accounts", value, 'A'},
                                                           {"all", nothing, 'a'},
                                                           {"users", value, 'u'},
                                                           {"Users", nothing, 'U'},
                                                           {"clusters", value, 'M'},
                                                           {"long", nothing, 'l'},
                                                           {"noheader", nothing, 'n'},
                                                           {"noheader", nothing, 'h'},
                                                           {"parsable", nothing, 'p'},
                                                           {"parsable2", nothing, 'P'},
                                                           {"format", value, 'o'},
                                                           {"helpformat", nothing, 'e'}});

struct Share {
  Association association;
  FairshareBranch branch;
  size_t indent = 0;

  [[nodiscard]] double due() const { return branch.due.floor; }
};

std::string fraction(double amount) { return fmt::format("{:.6f}", amount); }

constexpr auto kShareFields = std::to_array<ReportField<Share>>({
    {"Account", -20,
     [](const Share& one) { return std::string(one.indent, ' ') + one.association.account; }},
    {"User", 10, [](const Share& one) { return one.association.user; }},
    {"RawShares", 10, [](const Share& one) { return fmt::format("{:.0f}", one.due() * 100); }},
    {"NormShares", 11, [](const Share& one) { return fraction(one.due()); }},
    {"RawUsage", 11,
     [](const Share& one) { return fmt::format("{:.0f}", one.branch.core_seconds); }},
    {"NormUsage", 11},
    {"EffectvUsage", 13, [](const Share& one) { return fraction(one.branch.used); }},
    // Slurm's classic factor is a half for a user who has had just what is due.
    {"FairShare", 10,
     [](const Share& one) {
       return one.association.user.empty() || one.due() == 0
                  ? ""
                  : fraction(std::exp2(-one.branch.used / one.due()));
     }},
    {"LevelFS", 10,
     [](const Share& one) { return one.due() > 0 ? fraction(one.due() / one.branch.used) : ""; }},
    {"GrpTRESMins", 30},
    {"GrpTRESRaw", 30},
    {"TRESRunMins", 30},
    {"Partition", 12},
});

/// The tree's branches, and after them the associations of `users` that have used nothing yet.
std::vector<Share> shares_in(const FairshareTree& tree, const Associations& site,
                             const std::vector<std::string>& users) {
  std::vector<Share> shares;
  std::vector<std::string> accounts;  // The account of the latest branch at each level.
  for (const FairshareBranch& branch : tree.branches) {
    accounts.resize(branch.level);
    const std::string above = accounts.empty() ? "" : accounts.back();
    accounts.push_back(branch.kind == Credential::account ? branch.name : above);
    if (branch.kind == Credential::account || branch.kind == Credential::user) {
      shares.push_back({{accounts.back(), branch.kind == Credential::user ? branch.name : ""},
                        branch,
                        branch.level});
    }
  }
  for (const std::string& user : users) {
    for (const std::string& account : site.accounts_of(user)) {
      if (std::ranges::none_of(shares, [&](const Share& one) {
            return one.association.account == account && one.association.user == user;
          })) {
        shares.push_back({{account, user}});
      }
    }
  }
  return shares;
}

Result<int> sshare(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_command(arguments, kSshareOptions));
  DROVER_CHECK(refuse_operands(words));
  if (words.has('e')) {
    Report<Share>::print_names(kShareFields);
    return 0;
  }
  const std::string usual =
      words.has('l') ? "Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,"
                       "FairShare,LevelFS,GrpTRESMins,TRESRunMins"
                     : "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
  DROVER_TRY(const auto table,
             Report<Share>::from(words, kShareFields, words.value('o').value_or(usual)));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const Associations site, fetch_associations(client));
  DROVER_TRY(const FairshareTree tree, client.call<FairshareTree>(ListShares{}));

  const std::vector<std::string> accounts = list_in(words, "accounts");
  const std::vector<std::string> users =
      words.has('u') ? list_in(words, "users") : std::vector{cluster_user_name()};
  table.print_header();
  for (Share& share : shares_in(tree, site, users)) {
    const auto& [account, user] = share.association;
    const bool is_wanted =
        user.empty() ? !words.has('U') : words.has('a') || std::ranges::count(users, user) > 0;
    if (is_wanted && (accounts.empty() || std::ranges::count(accounts, account) > 0)) {
      share.indent = words.has('U') ? 0 : share.indent;
      table.print_line(share);
    }
  }
  return 0;
}

}  // namespace

constexpr Program kSshare{"sshare", kSshareHelp, sshare};

}  // namespace drover::frontend::slurm
