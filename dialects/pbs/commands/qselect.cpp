#include <algorithm>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kQselectHelp = R"(Usage: qselect [OPTIONS]
Prints the id of each job, or member of an array, that meets all the conditions.
  -u users   -s STATES (of CEHQRSW)   -q queue   -N name   -A account   -h holds   -r y|n
  -p .OP.N   -a .OP.TIME   -l RESOURCE.OP.VALUE,...   where OP is eq, ne, ge, gt, le or lt
Example:
  qselect -u "$USER" -s Q -l walltime.gt.1:00:00 | xargs qdel
)";

using JobPredicate = std::function<bool(const JobView&)>;

/// Splits a condition such as ".ge.5" into a test for the operator and the value "5". With no
/// operator, the test is for equality.
Result<std::pair<std::function<bool(std::partial_ordering)>, std::string>> comparison_of(
    std::string_view text) {
  constexpr size_t kLength = std::size(".eq.") - 1;
  const std::string sign = text.starts_with('.') ? lowercase(text.substr(0, kLength)) : ".eq.";
  DROVER_CHECK(check_choice(sign, ".eq. .ne. .ge. .gt. .le. .lt."));
  const auto holds = [sign](std::partial_ordering order) {
    return (is_lt(order) && is_one_of(sign, ".ne. .le. .lt.")) ||
           (is_eq(order) && is_one_of(sign, ".eq. .ge. .le.")) ||
           (is_gt(order) && is_one_of(sign, ".ne. .ge. .gt."));
  };
  return {{holds, std::string(text.substr(text.starts_with('.') ? kLength : 0))}};
}

/// Compares numbers, sizes and durations by their amounts, and anything else as text.
std::partial_ordering compare(const std::string& one, const std::string& other) {
  if (const auto first = parse_size(one), second = parse_size(other); first && second) {
    return *first <=> *second;
  }
  const auto first = parse_duration(one);
  const auto second = parse_duration(other);
  return first && second ? *first <=> *second : one <=> other;
}

Result<JobPredicate> resource_test(std::string_view item) {
  const size_t end_of_name = std::min(item.find_first_of(".="), item.size());
  const std::string name = "Resource_List." + lowercase(item.substr(0, end_of_name));
  item.remove_prefix(end_of_name + (item.substr(end_of_name).starts_with('=') ? 1 : 0));
  DROVER_TRY(const auto comparison, comparison_of(item));
  return [=](const JobView& job) {
    const std::vector<Attribute> all = attributes_of(job, "", {}, Variant::pro);
    const auto found = std::ranges::find(all, name, &Attribute::name);
    return found != all.end() &&
           comparison.first(compare(std::get<std::string>(found->value), comparison.second));
  };
}

Result<JobPredicate> ordered_test(const Option& option) {
  DROVER_TRY(const auto comparison, comparison_of(option.value));
  if (option.letter == 'a') {
    DROVER_TRY(const Time time, parse_start_time(comparison.second, os::now(), PastDate::stays));
    return [=](const JobView& job) {
      const auto& start = job.definition.spec.start_after;
      return start && comparison.first(*start <=> time);
    };
  }
  const auto priority = parse_integer<int32_t>(comparison.second);
  if (!priority) {
    return fail(Fault::invalid, "{} is not a priority; write it like .ge.10", quote(option.value));
  }
  return [=](const JobView& job) {
    return comparison.first(job.definition.spec.priority <=> *priority);
  };
}

bool meets(const JobView& job, const Option& option) {
  const JobSpec& spec = job.definition.spec;
  const std::string& value = option.value;
  switch (option.letter) {
    case 'u':
      return std::ranges::any_of(split(value, ','), [&](std::string_view user) {
        return cut(user, '@').first == job.definition.owner;
      });
    case 's':
      return value.find(state_letter(job, emulates_pro() ? Variant::pro : Variant::torque)) !=
             std::string::npos;
    case 'q':
      return value.starts_with('@') || cut(value, '@').first == spec.queue;
    case 'N':
      return value == spec.name || value == job_name(job);
    case 'A':
    case 'P':
      return value == spec.label("project") || value == spec.account;
    case 'h':
      return std::ranges::is_permutation(value, hold_types(job.status));
    case 'r':
      return (value == "y") == spec.rerunnable;
    case 'H':
      return has_ended(job.status.state);
    default:  // -x widens the query instead, and what -e and -T ask for is always so.
      return true;
  }
}

Result<std::vector<JobPredicate>> tests_of(const ParsedArguments& words) {
  std::vector<JobPredicate> tests;
  for (const Option& option : words.options) {
    if (option.letter == 'a' || option.letter == 'p') {
      DROVER_TRY(tests.emplace_back(), ordered_test(option));
    } else if (option.letter != 'l') {
      tests.emplace_back([&option](const JobView& job) { return meets(job, option); });
    }
    for (const std::string_view item :
         option.letter == 'l' ? split(option.value, ',') : std::vector<std::string_view>{}) {
      DROVER_TRY(tests.emplace_back(), resource_test(item));
    }
  }
  return tests;
}

Result<int> qselect(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_short_options(arguments, "a:A:eh:Hl:N:p:P:q:r:s:Tu:x"));
  if (!words.operands.empty() ||
      words.value('s').value_or("").find_first_not_of("BCEFHMQRSTUWX") != std::string::npos) {
    return fail(Fault::invalid,
                "qselect takes only options, and states from CEHQRSW; see qselect --help");
  }
  DROVER_CHECK(check_choice(words.value('r').value_or("y"), "y n"));
  DROVER_TRY(const std::vector<JobPredicate> tests, tests_of(words));
  DROVER_TRY(Client client, connect_with({}));
  const std::optional<std::string> users = words.value('u');
  const bool wants_history = words.has('x') || words.has('H');
  ListJobs query{
      .user = users && users->find_first_of(",@") == std::string::npos ? users : std::nullopt,
      .ended_since = wants_history ? std::optional(Time{}) : std::nullopt,
      .adds_recent = !wants_history && !emulates_pro()};
  if (const auto letters = words.value('s')) {
    query.states = states_for_letters(*letters);
  }
  if (const auto queue = words.value('q'); queue && !queue->starts_with('@')) {
    query.queue = cut(*queue, '@').first;
  }
  // A name is shown with underscores for its blanks, and with an index for a member.
  if (const auto name = words.value('N')) {
    query.name_start = name->substr(0, std::min(name->find('_'), name->rfind('-')));
  }
  DROVER_CHECK(
      for_each_row(client, query, !emulates_pro() || words.has('T'), [&](const JobView& job) {
        if (std::ranges::all_of(tests, [&](const JobPredicate& test) { return test(job); })) {
          print(full_id(job.id, is_whole_array(job), client.server_name()) + "\n");
        }
      }));
  return 0;
}

}  // namespace

constexpr Program kQselect{"qselect", kQselectHelp, qselect};

}  // namespace drover::frontend::pbs
