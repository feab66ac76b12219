#include "client/options/failure_options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/options/option_values.hpp"
#include "client/text/check_choice.hpp"
#include "core/base/limits.hpp"

namespace drover::frontend {
namespace {

RetryRules& retry_rules_of(Draft& draft) {
  std::optional<RetryRules>& rules = draft.spec.retry_rules;
  return rules ? *rules : rules.emplace();
}

}  // namespace

std::optional<double> number_before(char sign, std::string_view text) {
  const std::string word = lowercase(trim(text));
  double number = 0;
  const auto [end, error] =
      std::from_chars(word.data(), word.data() + word.size(), number, std::chars_format::fixed);
  const bool is_right = error == std::errc{} && end == &word.back() && *end == sign &&
                        std::isfinite(number) && number > 0;
  return is_right ? std::optional(number) : std::nullopt;
}

Result<> set_retries(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  draft.late.has_retries = true;
  return assign(draft.spec.retries, whole_number(text, 0U, limits::kRetries));
}

Result<> set_retry_on(Draft& draft, const std::string& list, const Submitter& /*submitter*/) {
  // The other reasons are no failures of the job's, or never get a retry.
  constexpr std::string_view kReasons =
      "exited signalled time_limit memory_limit cpu_limit bad_directory bad_output bad_command "
      "stage_in scratch_limit";
  draft.late.has_retry_on = true;
  RetryRules& rules = retry_rules_of(draft);
  for (const std::string_view item : split(list, ',')) {
    const auto code = parse_integer<int32_t>(trim(item));
    const Result<Reason> reason = parse_reason(item);
    if (code.value_or(0) != 0) {
      rules.exit_codes.push_back(*code);
    } else if (!reason || !is_one_of(to_string(*reason), kReasons)) {
      return fail(Fault::invalid, "{} is neither an exit code other than 0, nor one of {}",
                  quote(item), replace_all(kReasons, " ", ", "));
    } else if (std::ranges::count(rules.reasons, *reason) == 0) {
      rules.reasons.push_back(*reason);
    }
  }
  return {};
}

Result<> set_retry_delay(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  draft.late.has_retry_delay = true;
  return assign(retry_rules_of(draft).delay, parse_duration(text));
}

Result<> set_retry_memory(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  RetryRules& rules = retry_rules_of(draft);
  rules.memory_factor = number_before('x', text);
  return rules.memory_factor
             ? validate(rules)
             : fail(Fault::invalid, "{} is not a factor; write it like 2x or 1.5x", quote(text));
}

Result<> set_max_failures(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  constexpr double kAll = 100;
  const std::optional<double> percent = number_before('%', text);
  const std::optional<uint32_t> count = parse_integer<uint32_t>(trim(text));
  if (count.value_or(0) == 0 && (!percent || *percent > kAll)) {
    return fail(Fault::invalid,
                "{} is neither a number of members above 0, nor a part of them such as 5%",
                quote(text));
  }
  draft.late.max_failures = count;
  draft.late.max_failed_part = percent ? std::optional(*percent / kAll) : std::nullopt;
  return {};
}

Result<> set_keep_output(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  const std::string which = lowercase(trim(text));
  draft.spec.command.output_rules.keeps_only_failed = which == "failed";
  return check_choice(which, "all failed");
}

Result<> set_stage_out_on(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  const std::string when = lowercase(trim(text));
  draft.late.stages_out_on_success = when == "success";
  return check_choice(when, "always success");
}

}  // namespace drover::frontend
