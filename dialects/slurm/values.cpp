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

constexpr size_t kMostListed = 100'000;

/// Splits a list at the commas and blanks that are not inside brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> items;
  size_t start = 0;
  bool is_inside = false;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || (!is_inside && (list[i] == ',' || list[i] == ' '))) {
      items.push_back(list.substr(start, i - start));
      start = i + 1;
    } else if (list[i] == '[' || list[i] == ']') {
      is_inside = list[i] == '[';
    }
  }
  std::erase(items, "");
  return items;
}

Result<> expand_into(std::vector<std::string>& hosts, const std::string& start,
                     std::string_view pattern) {
  const auto [plain, opened] = cut(pattern, '[');
  const auto [ranges, rest] = cut(opened.value_or(""), ']');
  if (hosts.size() == kMostListed || start.size() > limits::kName.count || (opened && !rest)) {
    return fail(Fault::invalid, "it is not a list of up to {} hosts; write it like n[01-04,7],x",
                kMostListed);
  }
  if (!opened) {
    hosts.push_back(start + std::string(plain));
    return {};
  }
  for (const std::string_view range : split(ranges, ',')) {
    const auto [from, to] = cut(range, '-');
    const auto first = parse_integer<uint32_t>(from);
    const auto last = parse_integer<uint32_t>(to.value_or(from));
    if (!first || !last || *last < *first) {
      return fail(Fault::invalid, "{} is not a range of hosts; write it like 01-04", quote(range));
    }
    for (uint64_t number = *first; number <= *last; ++number) {
      DROVER_CHECK(
          expand_into(hosts, fmt::format("{}{}{:0{}}", start, plain, number, from.size()), *rest));
    }
  }
  return {};
}

/// Splits a host's name into its stem and the digits at its end.
std::pair<std::string_view, std::string_view> split_number(std::string_view host) {
  const size_t end = host.find_last_not_of("0123456789") + 1;
  return {host.substr(0, end), host.substr(end)};
}

bool follows(std::string_view digits, std::string_view before) {
  const auto number = parse_integer<uint32_t>(before);
  return number && digits == fmt::format("{:0{}}", *number + 1, before.size());
}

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

Result<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  for (const std::string_view pattern : split_outside_brackets(list)) {
    DROVER_CHECK(std::ranges::count(pattern, '[') > 8
                     ? unsupported("a host with more than 8 ranges")
                     : expand_into(hosts, "", pattern));
  }
  return hosts;
}

std::string compress_hosts(const std::vector<std::string>& hosts) {
  std::vector<std::string> groups;
  for (auto first = hosts.begin(); first != hosts.end();) {
    const std::string_view stem = split_number(*first).first;
    const auto last = std::find_if(first + 1, hosts.end(), [&](const std::string& host) {
      return split_number(host).first != stem || stem == host || stem == *first;
    });
    std::string ranges;
    for (auto host = first; host != last; ++host) {
      const std::string_view digits = split_number(*host).second;
      const bool goes_on = host != first && follows(digits, split_number(*(host - 1)).second);
      if (!goes_on || host + 1 == last || !follows(split_number(*(host + 1)).second, digits)) {
        ranges.append(goes_on ? "-" : ",").append(digits);
      }
    }
    groups.push_back(last - first == 1 ? *first : fmt::format("{}[{}]", stem, ranges.substr(1)));
    first = last;
  }
  return join(groups, ",");
}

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
