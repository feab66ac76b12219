#include "dialects/condor/job/policy.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/condor/job/situation.hpp"

namespace drover::frontend::condor {
namespace {

using std::chrono::seconds;
using Status = Situation::Status;

/// Times and sizes beyond this count as having no limit.
constexpr int64_t kFarthest = int64_t{1} << 28;
constexpr uint16_t kLastSignal = 64;
constexpr int64_t kMostMemorySteps = 20;

// HTCondor's HoldReasonCode for each cause.
constexpr int64_t kHeldByPolicy = 3;
constexpr int64_t kHeldOnSubmission = 15;
constexpr int64_t kHeldForMemory = 34;
constexpr int64_t kHeldForTime = 47;

/// Returns the least number up to `most` for which the test is true. The test must stay true from
/// there on.
std::optional<int64_t> least(int64_t most, const std::function<bool(int64_t)>& test) {
  if (test(0)) {
    return 0;
  }
  if (!test(most)) {
    return std::nullopt;
  }
  int64_t low = 0;
  int64_t high = 1;
  for (; high < most && !test(high); high = std::min(high * 2, most)) {
    low = high;
  }
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (test(middle) ? high : low) = middle;
  }
  return high;
}

/// What becomes of a job after an attempt.
struct Fate {
  enum class Kind : uint8_t { ends, repeats, is_held };
  Kind kind = Kind::ends;
  int64_t delay = 0;
};

class PolicyAnalysis {
 public:
  explicit PolicyAnalysis(JobCommands& commands) : commands_(&commands) {}

  Result<JobPolicy> run() {
    for (const char* command : {"on_exit_hold", "on_exit_remove", "periodic_hold",
                                "periodic_release", "periodic_remove", "retry_until"}) {
      DROVER_TRY(auto expression, commands_->expression(command));
      if (expression) {
        expressions_[command] = std::move(*expression);
      }
    }
    DROVER_TRY(success_code_, commands_->integer("success_exit_code"));
    DROVER_TRY(most_retries_, commands_->integer("max_retries"));
    if (!most_retries_ && (success_code_ || expressions_.contains("retry_until"))) {
      most_retries_ = 2;
    }
    DROVER_CHECK(find_limits());
    DROVER_CHECK(find_memory());
    find_exit_rules();
    if (error_) {
      commands_->blame(failed_command_);
      return tl::unexpected(*error_);
    }
    return policy_;
  }

 private:
  /// Keeps the first error for run(), so that the searches need not pass it along.
  Value value_of(const char* command, const Expression& expression, const Situation& situation) {
    const Result<Value> value = commands_->value_of(
        expression, [&](const Expression& use) { return situation.attribute(use); });
    if (!value && !error_) {
      error_ = value.error();
      failed_command_ = command;
    }
    return value.value_or(Value{});
  }

  std::optional<bool> truth(const char* command, const Situation& situation) {
    const auto found = expressions_.find(command);
    return found == expressions_.end() ? std::nullopt
                                       : value_of(command, found->second, situation).truth();
  }
  bool is_removed(const Situation& now) { return truth("periodic_remove", now) == true; }
  bool is_held(const Situation& now) { return truth("periodic_hold", now) == true; }
  bool is_stopped(const Situation& now) { return is_removed(now) || is_held(now); }

  /// Returns the amount of something beyond which a job in this situation is stopped.
  std::optional<int64_t> limit_of(Situation situation, int64_t Situation::* amount) {
    const auto first = least(kFarthest, [&](int64_t value) {
      situation.*amount = value;
      return is_stopped(situation);
    });
    return first ? std::optional(std::max<int64_t>(*first - 1, 1)) : std::nullopt;
  }

  tl::unexpected<Error> refuse(std::string_view why) {
    commands_->blame(expressions_.contains("periodic_hold") ? "periodic_hold" : "periodic_remove");
    return fail(Fault::unsupported, "{}; compare the run time, CPU time or memory with a constant",
                why);
  }

  Result<> find_limits() {
    const Situation waiting{.status = Status::idle};
    const Situation running{.status = Status::running, .starts = 1};
    if (is_stopped(waiting) || is_stopped(running)) {
      return refuse("this would stop the job at once");
    }
    const auto wait = limit_of(waiting, &Situation::time);
    const auto time = limit_of(running, &Situation::time);
    const auto cpu = limit_of(running, &Situation::cpu);
    memory_limit_ = limit_of(running, &Situation::memory);
    // The limits must be independent: a job within all of them runs on, and one beyond any does
    // not.
    Situation fullest = running;
    fullest.time = time.value_or(kFarthest) - 1;
    fullest.cpu = cpu.value_or(kFarthest) - 1;
    fullest.memory = memory_limit_.value_or(kFarthest) - 1;
    if (is_stopped(fullest) || (time && limit_of(fullest, &Situation::time) != time)) {
      return refuse("this stops the job by several measures at once, which is not supported");
    }
    const auto duration = [](std::optional<int64_t> count) {
      return count ? std::optional<Duration>(seconds(*count)) : std::nullopt;
    };
    policy_.longest_wait = duration(wait);
    policy_.cpu_limit = duration(cpu);
    policy_.time_limit = duration(time);
    fullest.time = time.value_or(0) + 1;
    std::optional<int64_t> hold_code =
        time && is_held(fullest) ? std::optional(kHeldByPolicy) : std::nullopt;
    for (const char* command : {"allowed_execute_duration", "allowed_job_duration"}) {
      DROVER_TRY(const auto allowed, commands_->integer(command));
      if (allowed > 0 &&
          (!policy_.time_limit || duration(std::min(*allowed, kFarthest)) < policy_.time_limit)) {
        policy_.time_limit = duration(std::min(*allowed, kFarthest));
        hold_code = kHeldForTime;
      }
    }
    policy_.retries = hold_code ? releases(*hold_code) : 0;
    policy_.is_rerunnable = after_requeue({.starts = 1}).kind == Fate::Kind::repeats;
    if (const Fate fate = after_hold({.hold_code = kHeldOnSubmission});
        fate.kind == Fate::Kind::repeats) {
      policy_.release_after = seconds(fate.delay);
    }
    return {};
  }

  /// Drover cannot give a later attempt more memory, so the job gets the last amount from the
  /// start.
  Result<> find_memory() {
    DROVER_TRY(const auto request, commands_->size("request_memory", kMebibyte));
    int64_t megabytes = 0;
    if (request &&
        (request->kind != Expression::Kind::literal || !request->value.is<Undefined>())) {
      DROVER_TRY(megabytes, commands_->integer_of(*request));
      const int64_t steps = releases(kHeldForMemory);
      for (int64_t starts = 1; starts <= steps && megabytes < kFarthest; ++starts) {
        const Situation held{.status = Status::idle,
                             .starts = starts,
                             .memory = megabytes,
                             .hold_code = kHeldForMemory};
        const int64_t next = value_of("request_memory", *request, held).whole_number().value_or(0);
        if (next > megabytes && starts > kMostMemorySteps) {
          return fail(
              Fault::unsupported,
              "the request grows with each release; limit NumJobStarts in periodic_release");
        }
        megabytes = std::max(megabytes, next);
      }
    }
    DROVER_TRY(const std::string later, commands_->text("retry_request_memory"));
    if (!later.empty()) {
      DROVER_TRY(const Bytes last, parse_megabytes(replace_all(split(later, ',').back(), " ", "")));
      megabytes = std::max(megabytes, static_cast<int64_t>(last.count / kMebibyte.count));
    }
    megabytes = megabytes > 0 ? std::min(megabytes, memory_limit_.value_or(megabytes))
                              : memory_limit_.value_or(0);
    if (megabytes > 0) {
      policy_.memory = mebibytes(std::min(megabytes, kFarthest));
    }
    return {};
  }

  /// How often a job that is held for this cause is released again.
  uint32_t releases(int64_t hold_code) {
    return least(limits::kRetries,
                 [&](int64_t before) {
                   return after_hold({.starts = before + 1, .hold_code = hold_code}).kind !=
                          Fate::Kind::repeats;
                 })
        .value_or(limits::kRetries);
  }

  Fate after_hold(Situation situation) {
    situation.status = Status::held;
    const auto first_time = [&](const char* command) {
      return least(kFarthest, [&](int64_t time) {
        situation.time = time;
        return truth(command, situation) == true;
      });
    };
    const auto release = first_time("periodic_release");
    const auto removal = first_time("periodic_remove");
    if (removal && removal <= release.value_or(kFarthest)) {
      return {};
    }
    return release ? Fate{Fate::Kind::repeats, *release} : Fate{Fate::Kind::is_held};
  }

  Fate after_requeue(Situation situation) {
    for (const Status status : {Status::idle, Status::running}) {
      situation.status = status;
      situation.starts += status == Status::running ? 1 : 0;
      if (is_stopped(situation)) {
        return {is_held(situation) ? Fate::Kind::is_held : Fate::Kind::ends};
      }
    }
    return {Fate::Kind::repeats};
  }

  bool leaves_queue(const Situation& exit) {
    if (!most_retries_) {
      return truth("on_exit_remove", exit) != false;
    }
    const auto until = expressions_.find("retry_until");
    const bool is_code = until != expressions_.end() && until->second.value.is<int64_t>();
    return exit.starts > *most_retries_ || exit.ending == success_code_.value_or(0) ||
           (is_code ? exit.ending == until->second.value.whole_number()
                    : truth("retry_until", exit) == true) ||
           truth("on_exit_remove", exit) == true;
  }

  Fate after_exit(uint16_t ending, int64_t starts) {
    Situation exit{.status = Status::exited, .starts = starts, .ending = ending};
    if (truth("on_exit_hold", exit) != true) {
      return leaves_queue(exit) ? Fate{} : after_requeue(exit);
    }
    exit.hold_code = kHeldByPolicy;
    const Fate fate = after_hold(exit);
    return fate.kind == Fate::Kind::repeats ? Fate{after_requeue(exit).kind, fate.delay} : fate;
  }

  ExitRule rule_for(uint16_t ending) {
    const int64_t retries = least(limits::kRetries, [&](int64_t before) {
                              return after_exit(ending, before + 1).kind != Fate::Kind::repeats;
                            }).value_or(limits::kRetries);
    return {.retries = static_cast<uint32_t>(retries),
            .delay = seconds(retries > 0 ? after_exit(ending, 1).delay : 0),
            .holds = after_exit(ending, retries + 1).kind == Fate::Kind::is_held};
  }

  void find_exit_rules() {
    if (expressions_.empty() && !success_code_ && !policy_.time_limit) {
      policy_.retries = std::clamp<int64_t>(most_retries_.value_or(0), 0, limits::kRetries);
      return;
    }
    std::vector<ExitRule>& rules = policy_.exit_rules;
    for (uint16_t ending = 0; ending <= ExitRule::kSignalled + kLastSignal; ++ending) {
      const ExitRule rule = rule_for(ending);
      const auto is_alike = [&](const ExitRule& other) {
        return rule.retries == other.retries && rule.delay == other.delay &&
               rule.holds == other.holds;
      };
      if (ending != ExitRule::kSignalled &&
          !is_alike({.retries = ending == 0 ? 0 : policy_.retries})) {
        const auto found = std::ranges::find_if(rules, is_alike);
        (found == rules.end() ? rules.emplace_back(rule) : *found).endings.push_back(ending);
      }
    }
  }

  JobCommands* commands_;
  std::map<std::string, Expression, std::less<>> expressions_;
  std::optional<int64_t> success_code_;
  std::optional<int64_t> most_retries_;
  std::optional<int64_t> memory_limit_;
  std::optional<Error> error_;
  const char* failed_command_ = "";
  JobPolicy policy_;
};

}  // namespace

Result<JobPolicy> PolicyReader::read(JobCommands& commands) {
  const auto is_unchanged = [&](const auto& source) {
    return commands.text(source.first) == source.second;
  };
  for (const Known& known : known_) {
    if (std::ranges::all_of(known.sources, is_unchanged)) {
      return known.policy;
    }
  }
  constexpr size_t kMostKnown = 16;
  commands.take_read();
  DROVER_TRY(JobPolicy policy, PolicyAnalysis(commands).run());
  known_.push_front({commands.take_read(), policy});
  known_.resize(std::min(known_.size(), kMostKnown));
  return policy;
}

}  // namespace drover::frontend::condor
