#include "dialects/lsf/values.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/site_options.hpp"
#include "os/calendar.hpp"

namespace drover::frontend::lsf {

Result<Duration> parse_minutes(std::string_view text) {
  const std::string clock(trim(cut(text, '/').first));
  const auto colons = std::ranges::count(clock, ':');
  Result<Duration> limit = parse_duration(colons == 2 ? clock : clock + ":0");
  if (!limit || colons > 2 || clock.find_first_not_of("0123456789:") != std::string::npos) {
    return fail(Fault::invalid, "{} is not a time limit; write minutes, or H:MM", quote(text));
  }
  return limit;
}

Result<Time> parse_begin(const std::string& text, Time now) {
  const std::string today = format_local(now, "%Y:%m:%d:%H:%M");
  std::vector<std::string_view> fields = split(today, ':');
  const std::vector<std::string_view> given = split(text, ':');
  if (given.size() < 2 || given.size() > fields.size()) {
    return fail(Fault::invalid, "{} is not a time; write [[YYYY:][MM:]DD:]HH:MM", quote(text));
  }
  std::ranges::copy_backward(given, fields.end());
  const std::string whole =
      fmt::format("{}-{}-{} {}:{}", fields[0], fields[1], fields[2], fields[3], fields[4]);
  if (const auto calendar = os::read_calendar(whole, "%F %R");
      calendar && (given.size() == 3 || given.size() == 4)) {
    if (const auto time =
            (given.size() == 3 ? in_this_month_or_later : in_this_year_or_later)(*calendar, now)) {
      return *time;
    }
  }
  return parse_moment(given.size() == 2 ? text : whole, now);
}

Result<Bytes> parse_size_in(std::string_view text, std::string_view unit) {
  text = trim(text);
  const bool is_bare =
      !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_size(fmt::format("{}{}", replace_all(text, " ", ""), is_bare ? unit : ""));
}

Result<Bytes> parse_amount(std::string_view text, const Submitter& submitter) {
  return parse_size_in(text, submitter.variable("LSF_UNIT_FOR_LIMITS").value_or("M"));
}

Result<std::vector<ExitRule>> parse_requeue_codes(std::string_view text) {
  const std::string list = replace_all(replace_all(text, "EXCLUDE(", " "), ")", " ");
  std::set<uint16_t> codes;
  for (const std::string_view word : words_of(list)) {
    const auto code = parse_integer<uint8_t>(word.substr(word.starts_with('~') ? 1 : 0));
    if (word == "all") {
      for (uint16_t each = 1; each <= UINT8_MAX; ++each) {
        codes.insert(each);
      }
    } else if (!code) {
      return fail(Fault::invalid, "{} is not an exit code; write it like '99 100' or 'all ~1'",
                  quote(word));
    } else if (word.starts_with('~')) {
      codes.erase(*code);
    } else {
      codes.insert(*code);
    }
  }
  return codes.empty() ? std::vector<ExitRule>()
                       : std::vector{ExitRule{{codes.begin(), codes.end()}, limits::kRetries}};
}

std::string path_template(std::string_view text) {
  return replace_all(replace_all(literal_template(text), "%J", "{job}"), "%I", "{index}");
}

std::string host_constraint(std::string_view list) {
  std::vector<std::string> wanted;
  std::vector<std::string> terms;
  bool allows_any = false;
  for (const std::string_view item : words_of(list)) {
    // A mark after the name gives a preference, the first host or a cluster.
    const std::string_view name = item.substr(0, item.find_first_of("+!@"));
    if (name.starts_with('~')) {
      terms.push_back("!" + host_term(name.substr(1)));
    } else if (is_one_of(name, "others all")) {
      allows_any = true;
    } else {
      wanted.push_back(host_term(name));
    }
  }
  if (!allows_any && !wanted.empty()) {
    const std::string choice = join(wanted, "|");
    terms.insert(terms.begin(), terms.empty() ? choice : "(" + choice + ")");
  }
  return join(terms, "&");
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  return text.size() > 1 && (text.front() == '"' || text.front() == '\'') &&
                 text.back() == text.front()
             ? text.substr(1, text.size() - 2)
             : text;
}

}  // namespace drover::frontend::lsf
