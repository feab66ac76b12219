#pragma once

#include "cli/commands.hpp"
#include "client/connection/usage_table.hpp"

/// The subcommands of `drover` that watch the cluster, report on its history, or give access to the
/// dashboard and the API.
namespace drover::frontend {

struct EventsArgs {
  std::optional<uint64_t> after;
  bool follows = false;
};

struct ReportArgs {
  ReportQuery query;
  bool is_csv = false;
};

struct WebTokenArgs {
  std::string name;
  bool is_read_only = false;
  Duration lifetime = std::chrono::days(90);
  std::string sender;
};

Result<Exit> top();
Result<Exit> events(const EventsArgs& args, Format format);
Result<Exit> audit(Time since, Format format);
Result<Exit> usage_report(const ReportArgs& args, Format format);
/// Shows what an operator must see after a restore. Given the code that ends that text, it accepts
/// the review and lets jobs start.
Result<Exit> review(const std::optional<std::string>& code, Format format);

Result<Exit> web_link(Format format);
Result<Exit> issue_web_token(const WebTokenArgs& args, Format format);
Result<Exit> list_web_tokens(bool is_for_everyone, Format format);
Result<Exit> revoke_web_tokens(const RevokeTokens& request, Format format);

}  // namespace drover::frontend
