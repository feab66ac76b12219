#include "dialects/lsf/dependencies.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "client/connection/job_names.hpp"
#include "core/base/text.hpp"
#include "dialects/common/job_lookup.hpp"
#include "dialects/common/options.hpp"
#include "dialects/lsf/values.hpp"

namespace drover::frontend::lsf {
namespace {

/// Dependencies of which any one is enough.
using Choice = std::vector<Dependency>;
/// Choices that must all be met. Every expression without "!" can be put in this form.
using Choices = std::vector<Choice>;

constexpr size_t kMostNesting = 32;
/// Multiplying out "||" can make an expression grow exponentially.
constexpr size_t kMostAlternatives = 10'000;

constexpr auto kConditions = std::to_array<std::pair<std::string_view, Condition>>({
    {"done", Condition::succeeded},
    {"post_done", Condition::succeeded},
    {"numdone", Condition::succeeded},
    {"ended", Condition::ended},
    {"numended", Condition::ended},
    {"exit", Condition::not_succeeded},
    {"started", Condition::started},
    {"numstart", Condition::started},
});

size_t size_of(const Choices& choices) {
  size_t size = 0;
  for (const Choice& choice : choices) {
    size += choice.size();
  }
  return size;
}

Result<Choices> either(const Choices& one, const Choices& other) {
  if ((size_of(one) * other.size()) + (size_of(other) * one.size()) > kMostAlternatives) {
    return fail(Fault::over_limit, "|| makes more than {} alternatives here; wait for fewer jobs",
                kMostAlternatives);
  }
  Choices result;
  for (const Choice& first : one) {
    for (const Choice& second : other) {
      Choice& both = result.emplace_back(first);
      both.insert(both.end(), second.begin(), second.end());
    }
  }
  return result;
}

/// Whether what follows the comma in a condition leaves its meaning as it is, as in exit(12, >0).
bool adds_nothing(std::string_view condition, std::optional<std::string_view> test) {
  const std::string plain = replace_all(test.value_or(""), " ", "");
  if (condition.starts_with("num")) {
    return plain == "*";
  }
  return !test || (condition == "exit" && is_one_of(plain, ">0 !=0 >=1"));
}

class ExpressionReader {
 public:
  ExpressionReader(std::string_view text, const Submitter& submitter)
      : rest_(text), submitter_(&submitter) {}

  Result<Choices> read_all() {
    DROVER_TRY(Choices choices, read_any(0));
    if (!trim(rest_).empty()) {
      return fail(Fault::invalid, "{} is out of place; join conditions with && or ||",
                  quote(rest_));
    }
    return choices;
  }

 private:
  bool take(std::string_view mark) {
    rest_ = trim(rest_);
    const bool is_there = rest_.starts_with(mark);
    rest_.remove_prefix(is_there ? mark.size() : 0);
    return is_there;
  }

  Result<Choices> read_any(size_t depth) {
    DROVER_TRY(Choices choices, read_every(depth));
    while (take("||")) {
      DROVER_TRY(const Choices other, read_every(depth));
      DROVER_TRY(choices, either(choices, other));
    }
    return choices;
  }

  Result<Choices> read_every(size_t depth) {
    Choices choices;
    do {
      DROVER_TRY(Choices more, read_one(depth));
      std::ranges::move(more, std::back_inserter(choices));
    } while (take("&&"));
    return choices;
  }

  Result<Choices> read_one(size_t depth) {
    if (take("(")) {
      if (depth == kMostNesting) {
        return fail(Fault::over_limit, "parentheses may be {} deep; remove some", kMostNesting);
      }
      DROVER_TRY(Choices inner, read_any(depth + 1));
      return take(")") ? Result<Choices>(std::move(inner))
                       : fail(Fault::invalid, "a ( is never closed; add a )");
    }
    const std::string_view word = take_until("()&|");
    if (!take("(")) {
      return wait_for("done", word, word);
    }
    const std::string_view inside = take_until(")");
    if (!take(")")) {
      return fail(Fault::invalid, "a ( is never closed; add a )");
    }
    return wait_for(word, inside, fmt::format("{}({})", word, inside));
  }

  std::string_view take_until(std::string_view marks) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(marks));
    rest_.remove_prefix(taken.size());
    return trim(taken);
  }

  [[nodiscard]] Result<Choices> wait_for(std::string_view name, std::string_view inside,
                                         std::string_view whole) const {
    const auto [written, test] = cut(inside, ',');
    const auto* condition =
        std::ranges::find(kConditions, name, &decltype(kConditions)::value_type::first);
    if (condition == kConditions.end() || !adds_nothing(name, test) || written.starts_with('!')) {
      return fail(Fault::unsupported,
                  "{} is not supported; use done, ended, exit or started, with && and ||",
                  quote(whole));
    }
    if (trim(written).empty()) {
      return fail(Fault::invalid, "a condition names no job; write it like done(12)");
    }
    const bool is_memberwise = unquoted(written).ends_with("[*]");
    const std::string parent = replace_all(unquoted(written), "[*]", "");
    const Result<JobId> id = parse_job_name(parent);
    DROVER_TRY(std::vector<JobView> jobs,
               id ? std::vector{JobView{*id}}
                  : own_jobs_named(std::string(cut(parent, '[').first), true, *submitter_));
    if (jobs.empty() && submitter_->may_ask_server) {
      return fail(Fault::bad_dependency, "{}: No matching job found", quote(parent));
    }
    const JobId member =
        parse_job_name("1" + parent.substr(std::min(parent.find('['), parent.size())))
            .value_or(JobId{});
    keep_dependency_targets(jobs, submitter_->now);
    Choices choices;
    for (const JobView& job : jobs) {
      choices.push_back({{condition->second, {job.id.number, member.index}, is_memberwise}});
    }
    return choices;
  }

  std::string_view rest_;
  const Submitter* submitter_;
};

}  // namespace

Result<std::vector<Dependency>> parse_dependencies(std::string_view text,
                                                   const Submitter& submitter) {
  DROVER_TRY(Choices choices, ExpressionReader(text, submitter).read_all());
  std::vector<Dependency> dependencies;
  uint32_t groups = 0;
  for (Choice& choice : choices) {
    const uint32_t group = choice.size() > 1 ? ++groups : 0;
    for (Dependency& dependency : choice) {
      dependency.group = group;
      dependencies.push_back(dependency);
    }
  }
  return dependencies;
}

}  // namespace drover::frontend::lsf
