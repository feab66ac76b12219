#include "runtime/requests/audit.hpp"

#include <fmt/chrono.h>

#include "config/toml_reader.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

std::string in_utc(Time time) {
  return time >= Time{} && time < limits::kLatestTime
             ? fmt::format("{:%F %R} UTC", fmt::gmtime(whole_seconds(time.time_since_epoch())))
             : "no end";
}

std::string with_note(const std::string& text, const std::string& note) {
  return note.empty() ? text : text + ": " + note;
}

/// Whether the action is audited even when operators apply it to their own jobs.
bool is_for_staff(Action action) {
  switch (action) {
    case Action::boost:
    case Action::suspend:
    case Action::resume:
    case Action::start:
      return true;
    case Action::cancel:
    case Action::hold:
    case Action::release:
    case Action::signal:
    case Action::requeue:
    case Action::collect:
      return false;
    case Action::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Puts each change in the table of requests into words. An empty text means that it is not
/// audited.
class ChangeDescriber {
 public:
  /// `target` gets the job or node, if the change is one that a command may make to many.
  ChangeDescriber(const Caller& caller, const Reader& reader, std::optional<AuditTarget>& target)
      : caller_(&caller), reader_(&reader), target_(&target) {}

  std::string operator()(const Submit& submit) const {
    const auto& origin = submit.provenance;
    return origin ? fmt::format("import job {} of {}", value_of(origin->number), origin->owner)
                  : "";
  }

  std::string operator()(const Control& control) const {
    constexpr std::array<std::string_view, value_of(Action::kCount)> kVerbs = {
        "cancel",  "hold",    "release", "boost", "signal",
        "requeue", "suspend", "resume",  "start", "collect the files of"};
    const bool is_boost = control.action == Action::boost;
    const bool needs_staff =
        is_for_staff(control.action) || control.is_forced ||
        (control.holds && (control.holds->by_operator || control.holds->by_system));
    const std::string text = on_job(kVerbs.at(value_of(control.action)), control.job, needs_staff);
    return noted(text, is_boost ? std::to_string(control.boost) : control.text);
  }

  /// Each of its jobs is described by itself, and the journal gathers them into one entry.
  std::string operator()(const ControlJobs& /*request*/) const { return ""; }

  /// Its entry is made once its jobs are known.
  std::string operator()(const Retry& /*request*/) const { return ""; }

  std::string operator()(const ReportDelivery& report) const {
    return on_job("deliver the output of", report.attempt.job, false);
  }

  std::string operator()(const Alteration& change) const {
    const auto status = is_staff() ? reader_->status({change.job}) : std::nullopt;
    const std::string text =
        on_job("alter", {change.job}, change.time_limit && status && is_on_node(status->state));
    std::vector<std::string> parts;
    if (change.queue) {
      parts.push_back("queue " + *change.queue);
    }
    if (change.removes_time_limit()) {
      parts.emplace_back("no time limit");
    } else if (change.time_limit) {
      parts.push_back(fmt::format("time limit {}s", whole_seconds(*change.time_limit)));
    }
    return noted(text, join(parts, ", "));
  }

  std::string operator()(const Swap& swap) const {
    const bool is_own =
        on_job("", {swap.one}, false).empty() && on_job("", {swap.other}, false).empty();
    target_->reset();
    return is_own ? ""
                  : fmt::format("swap jobs {} and {} in line", value_of(swap.one),
                                value_of(swap.other));
  }

  std::string operator()(const ManageNode& request) const {
    constexpr std::array<std::string_view, value_of(NodeAction::kCount)> kVerbs = {
        "drain", "resume", "abandon", "remove", "annotate", "reboot"};
    const std::string verb(kVerbs.at(value_of(request.action)));
    *target_ = {.verb = verb, .noun = "node", .name = request.node};
    return noted(fmt::format("{} node {}", verb, request.node), request.note);
  }

  std::string operator()(const Reserve& request) const {
    const Reservation& wanted = request.reservation;
    return request.removes
               ? "remove reservation " + wanted.name
               : fmt::format("make reservation {}, from {} to {}, for {}", wanted.name,
                             in_utc(wanted.start), in_utc(wanted.end), describe_access(wanted));
  }

  std::string operator()(const Configure& request) const {
    std::vector<std::string> parts;
    if (request.ends_review) {
      parts.emplace_back("let jobs start after a restoration");
    }
    for (const SettingKey& key : request.resets) {
      parts.push_back("reset " + (key.empty() ? "all settings" : format_setting_key(key)));
    }
    for (const Override& change : request.changes) {
      const std::string key = format_setting_key(change.key);
      parts.push_back(change.value ? fmt::format("set {} = {}", key, *change.value)
                                   : "unset " + key);
    }
    return join(parts, "; ");
  }

  std::string operator()(const IssueToken& request) const {
    return request.token.kind == WebToken::Kind::api ? "issue web token " + request.token.name : "";
  }

  std::string operator()(const RevokeTokens& request) const {
    return fmt::format("revoke {} of {}",
                       request.name ? "web token " + *request.name : "all web tokens",
                       request.user.value_or(caller_->user));
  }

  std::string operator()(const ManageUser& request) const {
    return (request.action == UserAction::keep ? "keep user " : "retire user ") + request.user;
  }

  std::string operator()(const ImportPastJobs& request) const {
    return "import " + counted(request.jobs.size(), "past job");
  }
  std::string operator()(const CheckSubmission& /*request*/) const { return ""; }

  std::string operator()(const MakeDeposit& request) const {
    return fmt::format("deposit {} for account {}", to_string(request.deposit.amount),
                       request.account);
  }
  std::string operator()(const Withdraw& request) const {
    return fmt::format("withdraw deposit {} of account {}", request.deposit, request.account);
  }
  std::string operator()(const Refund& request) const {
    *target_ = {.verb = "refund", .noun = "job", .name = to_string(request.job)};
    return noted("refund job " + to_string(request.job), request.note);
  }

  std::string operator()(const Reload& /*request*/) const { return "reload drover.toml"; }
  std::string operator()(const SwitchLeader& request) const {
    return "switch to the server " + request.successor;
  }
  std::string operator()(const TakeSnapshot& /*request*/) const {
    return "copy the store, for a backup or a check";
  }

 private:
  [[nodiscard]] bool is_staff() const { return caller_->is_staff(); }

  [[nodiscard]] std::string on_job(std::string_view verb, const JobId& id, bool needs_staff) const {
    const auto job = is_staff() ? reader_->definition(id.number) : std::nullopt;
    if (!job || (!needs_staff && job->owner == caller_->user)) {
      return "";
    }
    *target_ = {
        .verb = std::string(verb), .noun = "job", .name = to_string(id), .owner = job->owner};
    return fmt::format("{} job {} of {}", verb, to_string(id), job->owner);
  }

  [[nodiscard]] std::string noted(const std::string& text, const std::string& note) const {
    if (*target_) {
      (*target_)->note = note.substr(0, limits::kNote.count);
    }
    return text.empty() ? text : with_note(text, note);
  }

  const Caller* caller_;
  const Reader* reader_;
  std::optional<AuditTarget>* target_;
};

}  // namespace

std::optional<AuditEntry> audit_entry_of(const Caller& caller, const Request& change,
                                         const Reader& reader) {
  constexpr Bytes kLongest = kibibytes(4);
  std::optional<AuditTarget> target;
  const ChangeDescriber describer(caller, reader, target);
  std::string what = std::visit(
      [&]<class Kind>(const Kind& request) -> std::string {
        constexpr RequestRules kRules = RowOf<Kind>::kRules;
        if constexpr (kRules.is_change() && kRules.lane != RequestLane::gateway) {
          return describer(request);
        } else {
          DROVER_UNREACHABLE();
        }
      },
      change);
  if (what.empty()) {
    return std::nullopt;
  }
  if (what.size() > kLongest.count) {
    what.replace(kLongest.count, std::string::npos, "...");
  }
  if (target) {
    target->command = caller.key.high;
  }
  return AuditEntry{.user = caller.user,
                    .host = caller.host,
                    .what = std::move(what),
                    .is_by_token = caller.token.has_value(),
                    .target = std::move(target)};
}

std::string describe_key_change(const ManageKeys& request, const KeyList& response) {
  if (request.accepts_restored && !response.hosts.empty()) {
    return "accept the restored keys of " + counted(response.hosts.size(), "host");
  }
  std::vector<std::string> parts;
  if (const auto& one = request.invite) {
    parts.push_back(fmt::format("issue join token {}, for {} with the role {}",
                                fingerprint(one->key),
                                one->nodes.empty() ? counted(one->uses, "host") : one->nodes,
                                one->is_for_server ? "server" : to_string(one->role)) +
                    (one->holder.user.empty() ? "" : ", as " + one->holder.user));
  }
  if (request.retires_server_key) {
    parts.emplace_back("rotate the server's key");
  }
  if (request.revoke) {
    parts.push_back("revoke the keys of " + *request.revoke);
  }
  return join(parts, "; ");
}

}  // namespace drover
