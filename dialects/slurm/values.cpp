#include "dialects/slurm/values.hpp"

#include <algorithm>

#include "client/connection/job_names.hpp"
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
  const auto count = parse_integer<uint16_t>(text.substr(0, digits));
  for (const auto& [name, length] : {std::pair<std::string_view, Duration>("seconds", 1s),
                                     {"minutes", 1min},
                                     {"hours", 1h},
                                     {"days", 24h},
                                     {"weeks", 168h}}) {
    if (count && name.starts_with(text.substr(digits))) {
      return *count * length;
    }
  }
  return fail(Fault::invalid, "{} is not an offset; write it like now+90minutes", quote(text));
}

}  // namespace

Result<std::optional<Duration>> parse_time_limit(std::string_view text) {
  if (is_one_of(lowercase(text), "infinite unlimited -1")) {
    return std::nullopt;
  }
  const auto [before_dash, after_dash] = cut(text, '-');
  std::string clock(text);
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
  if (lower == "today" || lower == "tomorrow" || (lower == "midnight" && !looks_ahead)) {
    const Window today = os::period_around(now, os::Period::day);
    return lower == "tomorrow" ? today.end : today.start;
  }
  const std::string written =
      replace_all(replace_all(replace_all(lower, "midnight", "00:00"), "noon", "12:00"), "t", " ");
  const bool is_time_of_day = written.find('-') == std::string::npos;
  if (is_time_of_day && written.find(':') == std::string::npos) {
    return fail(Fault::invalid,
                "{} is not a time; write it like 16:00, 2027-01-31T16:00 or now+1hour",
                quote(text));
  }
  return parse_moment(is_time_of_day && !looks_ahead ? format_local(now, "%F ") + written : written,
                      now);
}

std::string format_date(Time time) { return format_local(time, "%FT%T"); }

Result<std::vector<Dependency>> parse_dependencies(std::string_view list, const std::string& name,
                                                   const Submitter& submitter) {
  static const std::map<std::string, Condition, std::less<>> kTypes = {
      {"after", Condition::started},
      {"afterok", Condition::succeeded},
      {"afternotok", Condition::not_succeeded},
      {"afterany", Condition::ended},
      {"aftercorr", Condition::succeeded}};
  if (list.find_first_of("?+") != std::string_view::npos) {
    return unsupported("a dependency with ? or with a delay");
  }
  std::vector<Dependency> dependencies;
  for (const std::string_view clause :
       list.empty() ? std::vector<std::string_view>{} : split(list, ',')) {
    const auto [type, ids] = starts_with_digit(clause)
                                 ? std::pair(std::string_view("afterany"), std::optional(clause))
                                 : cut(clause, ':');
    if (type == "singleton") {
      DROVER_TRY(const std::vector<JobView> same_name, own_jobs_named(name, false, submitter));
      std::ranges::for_each(same_name, [&](const JobView& job) {
        dependencies.push_back({Condition::ended, job.id});
      });
      continue;
    }
    const auto known = kTypes.find(type);
    if (known == kTypes.end() || !ids) {
      return fail(Fault::bad_dependency, "{} is not a dependency; write it like afterok:12:13",
                  quote(clause));
    }
    for (const std::string_view id : split(*ids, ':')) {
      DROVER_TRY(const JobId parent, parse_job_name(id));
      dependencies.push_back({.condition = known->second,
                              .parent = parent,
                              .memberwise = type == "aftercorr",
                              .or_ended = type == "after"});
    }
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
