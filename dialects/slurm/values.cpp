#include "dialects/slurm/values.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "client/connection/job_names.hpp"
#include "client/connection/local_host.hpp"
#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/common/job_lookup.hpp"
#include "os/calendar.hpp"

namespace drover::frontend::slurm {
namespace {

using namespace std::chrono_literals;

Result<Duration> parse_offset(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_integer<int32_t>(text.substr(0, digits));
  for (const auto& [name, length] : {std::pair<std::string_view, Duration>("seconds", 1s),
                                     {"minutes", 1min},
                                     {"hours", 1h},
                                     {"days", 24h},
                                     {"weeks", 168h}}) {
    if (count && name.starts_with(trim(text.substr(digits))) &&
        *count <= limits::kDuration / length) {
      return *count * length;
    }
  }
  return fail(Fault::invalid, "{} is not an offset; write it like now+90minutes", quote(text));
}

/// Some scripts write a row of nines for the minutes, hours or days of their time limit.
bool is_beyond_any_limit(std::string_view text) {
  if (text.find_first_not_of("0123456789:-") != std::string_view::npos) {
    return false;
  }
  const auto count = parse_integer<uint32_t>(text.substr(0, text.find_first_of(":-")));
  const Duration clock_unit = std::ranges::count(text, ':') == 2 ? Duration(1h) : Duration(1min);
  const Duration unit = text.find('-') == std::string_view::npos ? clock_unit : Duration(24h);
  return count.value_or(0) > limits::kDuration / unit;
}

/// Reads a date and whatever time follows it, in one of Slurm's forms other than the ISO one.
std::optional<Time> parse_american_date(const std::string& text, Time now, bool looks_ahead) {
  const std::chrono::year_month_day today = os::local_calendar(now).date;
  for (const char* date : {"%m/%d/%y", "%m.%d.%y", "%m/%d", "%m.%d", "%m%d", "%m%d%y"}) {
    for (const char* time : {"", "-%R", "-%T"}) {
      const std::string pattern = std::string(date) + time;
      if (const auto shown = os::read_calendar(text, pattern.c_str(), today)) {
        return looks_ahead && pattern.find('y') == std::string::npos
                   ? in_this_year_or_later(*shown, now)
                   : os::from_local_calendar(*shown);
      }
    }
  }
  return std::nullopt;
}

/// Rewrites "teatime" or "4:30 pm" with 24 hours.
std::string with_plain_hours(std::string text) {
  for (const auto& [name, time] : {std::pair("midnight", "00:00"),
                                   {"elevenses", "11:00"},
                                   {"noon", "12:00"},
                                   {"fika", "15:00"},
                                   {"teatime", "16:00"}}) {
    text = replace_all(text, name, time);
  }
  for (const char* pattern :
       {"%I%p", "%I %p", "%I:%M%p", "%I:%M %p", "%I:%M:%S%p", "%I:%M:%S %p"}) {
    if (const auto shown = text.ends_with('m') ? os::read_calendar(text, pattern) : std::nullopt) {
      return format_clock(shown->time_of_day);
    }
  }
  return text;
}

/// Reads one job of a dependency, which is "12", "12_3", "12_*" or, for `after`, "12+5".
Result<Dependency> parse_parent(std::string_view text, const std::string& type,
                                Condition condition) {
  const auto [id, delay] = cut(text, '+');
  const auto minutes = parse_integer<uint32_t>(delay.value_or("0"));
  if (!minutes || (delay && type != "after")) {
    return fail(Fault::bad_dependency,
                "{} has no proper delay; write it in minutes, as in after:12+5", quote(text));
  }
  DROVER_TRY(const JobId parent, parse_job_name(id.ends_with("_*") ? cut(id, '_').first : id));
  return Dependency{.condition = condition,
                    .parent = parent,
                    .memberwise = type == "aftercorr",
                    .or_ended = type == "after",
                    .delay = std::chrono::minutes(*minutes),
                    .is_met_if_unknown = type == "after" || condition == Condition::ended};
}

/// Reads "afterok:12:13", or a bare id.
Result<> add_clause(std::vector<Dependency>& dependencies, std::string_view clause) {
  static const std::map<std::string, Condition, std::less<>> kTypes = {
      {"after", Condition::started},
      {"afterok", Condition::succeeded},
      {"afternotok", Condition::not_succeeded},
      {"afterany", Condition::ended},
      {"afterburstbuffer", Condition::ended},
      {"aftercorr", Condition::succeeded}};
  const auto [type, ids] = starts_with_digit(clause)
                               ? std::pair(std::string_view("afterany"), std::optional(clause))
                               : cut(clause, ':');
  const auto known = kTypes.find(type);
  if (known == kTypes.end() || !ids) {
    return fail(Fault::bad_dependency, "{} is not a dependency; write it like afterok:12:13",
                quote(clause));
  }
  for (const std::string_view id : split(*ids, ':')) {
    DROVER_TRY(dependencies.emplace_back(), parse_parent(id, known->first, known->second));
  }
  return {};
}

Result<> add_singleton(std::vector<Dependency>& dependencies, const std::string& name,
                       const Submitter& submitter) {
  DROVER_TRY(const std::vector<JobView> matching, own_jobs_named(name, false, submitter));
  for (const JobView& job : matching) {
    if (job.definition.spec.name == name) {
      dependencies.push_back({Condition::ended, job.id});
    }
  }
  return {};
}

}  // namespace

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items = split(list, ',');
  std::erase(items, "");
  return items;
}

Result<std::optional<Duration>> parse_time_limit(std::string_view text) {
  if (is_one_of(lowercase(text), "infinite unlimited -1") || is_beyond_any_limit(text)) {
    return std::nullopt;
  }
  const auto [before_dash, after_dash] = cut(text, '-');
  std::string clock(text);
  clock += after_dash == "" ? "0" : "";
  if (after_dash) {
    clock += join(
        std::vector<std::string>(2 - std::min<size_t>(std::ranges::count(text, ':'), 2), ":0"), "");
  } else if (text.find(':') == std::string_view::npos) {
    clock += ":0";
  }
  const Result<Duration> limit = parse_duration(clock);
  if (!limit || std::ranges::count(text, ':') > 2 ||
      text.find_first_not_of("0123456789:-") != std::string_view::npos) {
    return fail(Fault::invalid, "{} is not a time limit; write minutes, M:S, H:M:S or D-H:M:S",
                quote(text));
  }
  return *limit == Duration(0) ? std::nullopt : std::optional(*limit);
}

std::string format_span(Duration span, bool is_padded) {
  const auto days = std::chrono::floor<std::chrono::days>(span);
  const std::string clock = format_clock(std::chrono::floor<std::chrono::seconds>(span - days));
  if (days.count() > 0) {
    return fmt::format("{}-{}", days.count(), clock);
  }
  const std::string brief = span < 1h ? clock.substr(3) : clock;
  return is_padded ? clock : brief.substr(brief.starts_with('0') ? 1 : 0);
}

Result<Time> parse_date(std::string_view text, Time now, bool looks_ahead) {
  const std::string lower = lowercase(text);
  if (lower.starts_with("now")) {
    const char sign = lower.size() > 3 ? lower[3] : '+';
    DROVER_TRY(const Duration offset,
               lower == "now" ? Duration(0)
                              : parse_offset(sign == '+' || sign == '-' ? lower.substr(4) : lower));
    return sign == '+' ? now + offset : now - offset;
  }
  for (const std::string_view day : {"today", "tomorrow"}) {
    if (lower.starts_with(day)) {
      const Window today = os::period_around(now, os::Period::day);
      const std::string time = with_plain_hours(std::string(trim(lower.substr(day.size()))));
      return parse_moment(format_local(day == "today" ? today.start : today.end, "%F ") + time,
                          now);
    }
  }
  if (const auto date = parse_american_date(lower, now, looks_ahead); date && lower.size() >= 4) {
    return *date;
  }
  const std::string written = uppercase(with_plain_hours(lower));
  const bool is_time_of_day = written.find('-') == std::string::npos;
  if (is_time_of_day && written.find(':') == std::string::npos) {
    return fail(Fault::invalid,
                "{} is not a time; write it like 16:00, 2027-01-31T16:00 or now+1hour",
                quote(text));
  }
  return parse_moment(is_time_of_day && !looks_ahead ? format_local(now, "%F ") + written : written,
                      now);
}

int32_t priority_for_nice(int32_t nice) {
  return -std::clamp(nice, -limits::kHighestPriority, -limits::kLowestPriority);
}

std::string format_date(Time time) { return format_local(time, "%FT%T"); }

Result<Warning> parse_signal_option(const std::string& text) {
  const auto [flags, rest] = cut(text, ':');
  const std::string signal(rest.value_or(flags));
  const std::string letters = rest && !flags.empty() ? uppercase(flags) : "R";
  DROVER_CHECK(check_choice(letters, "B R BR RB"));
  const auto [name, lead] = cut(signal, '@');
  DROVER_TRY(Warning warning,
             parse_warning(fmt::format("{}@{}", name, lead == "0" ? "1" : lead.value_or("60"))));
  warning.recipients = letters == "R" ? SignalTarget::steps : SignalTarget::shell;
  return warning;
}

Result<ArraySpec> parse_array_option(std::string_view text) {
  const std::string bare = replace_all(replace_all(text, "[", ""), "]", "");
  const auto [list, limit] = cut(bare, '%');
  const std::vector<std::string_view> ranges = items_of(list);
  const std::string indexes = join({ranges.begin(), ranges.end()}, ",");
  const bool has_limit = limit && !limit->empty() && limit != "0";
  return parse_array(has_limit ? fmt::format("{}%{}", indexes, *limit) : indexes);
}

Result<> check_distribution(std::string_view text) {
  const std::string methods = replace_all(lowercase(text), ":", ",");
  for (const std::string_view method : items_of(methods)) {
    DROVER_CHECK(
        check_choice(cut(method, '=').first, "* block cyclic fcyclic arbitrary plane pack nopack"));
  }
  return {};
}

Result<> set_mail_types(Mail& mail, std::string_view list) {
  constexpr std::string_view kTypes =
      "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT TIME_LIMIT_90 "
      "TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS";
  const std::string capitals = uppercase(list);
  const std::vector<std::string_view> types = items_of(capitals);
  if (std::ranges::none_of(types, [&](std::string_view type) { return is_one_of(type, kTypes); })) {
    return check_choice(capitals, kTypes);
  }
  for (const std::string_view type : types) {
    mail.on_start = mail.on_start || is_one_of(type, "BEGIN ALL");
    mail.on_end = mail.on_end || is_one_of(type, "END ALL");
    mail.on_failure = mail.on_failure || is_one_of(type, "FAIL ALL");
    mail.on_requeue = mail.on_requeue || is_one_of(type, "REQUEUE ALL");
    mail.on_abort = mail.on_abort || is_one_of(type, "TIME_LIMIT INVALID_DEPEND");
    mail = type == "NONE" ? Mail{.to = mail.to} : mail;
  }
  return {};
}

Result<> check_clusters(std::string_view list) {
  const std::vector<std::string_view> names = items_of(list);
  if (names.empty() || std::ranges::any_of(names, [](std::string_view name) {
        return lowercase(name) == "all" || is_our_server(name);
      })) {
    return {};
  }
  return fail(Fault::invalid,
              "No cluster {} known by database; this one is {}, so name that or none", quote(list),
              local_host_settings().server_name);
}

bool hints_at_one_thread(const ParsedArguments& given) {
  return is_one_of(lowercase(given.value("hint").value_or("")),
                   "nomultithread compute_bound memory_bound") &&
         !given.has("threads-per-core") && !given.has("ntasks-per-core") &&
         !given.has("extra-node-info");
}

Result<std::vector<Dependency>> parse_dependencies(std::string_view list, const std::string& name,
                                                   const Submitter& submitter) {
  const bool needs_one = list.find('?') != std::string_view::npos;
  if (needs_one && list.find(',') != std::string_view::npos) {
    return fail(Fault::bad_dependency, "{} has both , and ?; use only one of them", quote(list));
  }
  const std::string clauses = list == "0" ? "" : replace_all(lowercase(list), "?", ",");
  std::vector<Dependency> dependencies;
  for (const std::string_view clause : items_of(clauses)) {
    if (needs_one && is_one_of(cut(clause, ':').first, "singleton aftercorr")) {
      return fail(Fault::unsupported, "{} cannot be one of several choices; use , in place of ?",
                  quote(clause));
    }
    DROVER_CHECK(clause == "singleton" ? add_singleton(dependencies, name, submitter)
                                       : add_clause(dependencies, clause));
  }
  for (Dependency& dependency : dependencies) {
    dependency.group = needs_one ? 1 : 0;
  }
  return dependencies;
}

std::string id_text(const JobId& id) {
  return id.index ? fmt::format("{}_{}", value_of(id.number), *id.index) : to_string(id);
}

Result<std::vector<JobId>> parse_ids(std::string_view list) {
  std::vector<JobId> ids;
  for (const std::string_view item : split_outside_brackets(list)) {
    const size_t bracket = item.find("_[");
    const Result<JobId> id = parse_job_name(item.substr(0, bracket));
    const Result<ArraySpec> members =
        parse_array(bracket == std::string_view::npos || !item.ends_with(']')
                        ? "0"
                        : item.substr(bracket + 2, item.size() - bracket - 3));
    if (!id || !members || members->indexes.size() > kMostListed ||
        (bracket != std::string_view::npos && !item.ends_with(']'))) {
      return fail(Fault::malformed, "Invalid job id {}", printable(item));
    }
    members->indexes.for_each([&](MemberIndex index) {
      ids.push_back(bracket == std::string_view::npos ? *id : JobId{id->number, index});
    });
  }
  return ids;
}

}  // namespace drover::frontend::slurm
