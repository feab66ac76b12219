#include "client/json/json_views.hpp"

#include "client/json/json_object.hpp"
#include "config/toml_reader.hpp"
#include "os/host.hpp"

namespace drover::frontend::json {

std::string reservation(const ReservationView& view) {
  const Reservation& asked = view.reservation;
  const Window window = view.window.value_or(Window{asked.start, asked.end});
  Json windows = Json::array();
  for (const Window& one : view.windows) {
    windows.push_back(Object()
                          .add("start", one.start)
                          .add("end", one.end == kNever ? std::nullopt : std::optional(one.end))
                          .json());
  }
  return Object()
      .add("name", asked.name)
      .add("active", view.window && window.start <= os::now())
      .add("start", window.start)
      .add("end", window.end == kNever ? std::nullopt : std::optional(window.end))
      .add("repeats", asked.recurrence ? std::optional(to_string(*asked.recurrence)) : std::nullopt)
      .add("nodes", view.nodes)
      .add("allow", asked.people)
      .add("accounts", asked.accounts)
      .add("queues", asked.queues)
      .add("qos", asked.qos)
      .add("max_time", asked.max_time)
      .add("configured", view.is_configured)
      .add("jobs_in_the_way", view.jobs_in_the_way)
      .add("jobs_blocked", view.jobs_blocked)
      .add("jobs_making_way", view.jobs_making_way)
      .add("is_estimate", view.is_estimate)
      .add("note", unless_empty(asked.note))
      .add("windows", windows)
      .text();
}

std::vector<std::string> shares(const FairshareTree& shares) {
  std::vector<std::string> rows;
  std::vector<std::string> path;
  const auto add = [&](const FairshareBranch& branch, bool is_unused) {
    path.resize(branch.level);
    rows.push_back(Object()
                       .add("kind", to_string(branch.kind))
                       .add("name", branch.name)
                       .add("under", path)
                       .add("floor", branch.due.floor)
                       .add("ceiling", branch.due.ceiling)
                       .add("used", branch.used)
                       .add("core_seconds", branch.core_seconds)
                       .add("running_cores", branch.running_cores)
                       .add("points", branch.points)
                       .add("advance_core_seconds", branch.advance_core_seconds)
                       .add("unused", is_unused)
                       .text());
    path.push_back(branch.name);
  };
  for (const FairshareBranch& branch : shares.branches) {
    add(branch, false);
  }
  for (const FairshareBranch& account : shares.unused_accounts) {
    add(account, true);
  }
  return rows;
}

std::string openings(const BackfillWindows& found) {
  Json rows = Json::array();
  for (const BackfillWindow& window : found.openings) {
    rows.push_back(Object()
                       .add("time_limit", window.time_limit)
                       .add("nodes", window.nodes)
                       .add("cores", window.cores)
                       .add("gpus", window.gpus)
                       .add("node_cores", window.largest.cores)
                       .add("node_memory", window.largest.memory)
                       .json());
  }
  return Object().add("openings", rows).add("caveats", found.caveats).text();
}

std::string setting(const Setting& setting) {
  return Object()
      .add("key", format_setting_key(setting.key))
      .add("value", unless_empty(setting.value))
      .add("source", setting.source)
      .text();
}

std::string reloaded(const Reloaded& done) {
  return Object()
      .add("awaiting_restart", done.awaiting_restart)
      .add("warnings", done.warnings)
      .text();
}

std::string event(const EventRow& row) {
  const Event& change = row.event;
  return Object()
      .add("cursor", row.number == 0 ? std::nullopt : std::optional(row.number))
      .add("time", change.time)
      .add("id", to_string(change.job))
      .add("name", unless_empty(row.name))
      .add("user", unless_empty(row.user))
      .add("queue", unless_empty(row.queue))
      .add("state", to_string(change.state))
      .add("reason", change.reason == Reason::none ? Json() : Json(to_string(change.reason)))
      .add("attempts", change.attempts)
      .add("note", unless_empty(change.note))
      .text();
}

std::string audit_entry(const AuditEntry& audit_entry) {
  return Object()
      .add("number", audit_entry.number)
      .add("time", audit_entry.time)
      .add("user", unless_empty(audit_entry.user))
      .add("host", audit_entry.host)
      .add("by_token", audit_entry.is_by_token)
      .add("act", audit_entry.what)
      .add("error", audit_entry.failure)
      .text();
}

std::string usage(const UsageRow& row) {
  Object object;
  for (const auto& [key, name] : row.names) {
    object.add(key.c_str(), unless_empty(name));
  }
  const UsageTotals& totals = row.totals;
  return object.add("jobs", totals.ended)
      .add("failed", totals.failed)
      .add("core_hours", totals.core_hours)
      .add("gpu_hours", totals.gpu_hours)
      .add("mean_wait", totals.mean_wait())
      .add("max_wait", totals.max_wait)
      .add("cpu_efficiency", totals.cpu.value())
      .add("memory_efficiency", totals.memory.value())
      .add("time_efficiency", totals.time.value())
      .text();
}

std::string web_token(const WebToken& token, const std::optional<std::string>& secret) {
  return Object()
      .add("name", token.name)
      .add("user", token.user)
      .add("host", token.host)
      .add("read_only", token.is_read_only)
      .add("issued", token.issued)
      .add("expires", token.expires)
      .add("token", secret)
      .text();
}

}  // namespace drover::frontend::json
