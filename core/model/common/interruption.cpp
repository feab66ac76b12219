#include "core/model/common/interruption.hpp"

#include "core/base/choice.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

Result<Signal> parse_catchable_signal(std::string_view text) {
  DROVER_TRY(const Signal signal, parse_signal(text));
  if (signal == Signal::kill || signal == Signal::stop) {
    return fail(Fault::invalid, "no program can act on {}; use USR1, USR2 or TERM", quote(text));
  }
  return signal;
}

}  // namespace

Result<Signal> parse_signal(std::string_view text) {
  text = trim(text);
  for (size_t i = 0; i < kSignalNames.size(); ++i) {
    if (parse_integer<int>(text) == number_of(static_cast<Signal>(i))) {
      return static_cast<Signal>(i);
    }
  }
  return parse_choice<Signal>(text.substr(lowercase(text).starts_with("sig") ? 3 : 0),
                              kSignalNames);
}

Result<Warning> parse_warning(std::string_view text) {
  const auto [first, second] = cut(text, '@');
  Warning warning;
  DROVER_TRY(warning.signal, second ? parse_catchable_signal(first) : Signal::usr1);
  const Result<Duration> lead = parse_duration(second.value_or(first));
  if (!lead || *lead == Duration(0)) {
    return fail(Fault::invalid, "{} does not say when to warn; write it like 5m, or USR2@5m",
                quote(text));
  }
  warning.lead = *lead;
  return warning;
}

Result<Checkpointing> parse_checkpointing(std::string_view text) {
  const auto [name, code_text] = cut(text, ':');
  const auto code = parse_integer<uint8_t>(trim(code_text.value_or("")));
  if (code.value_or(0) == 0) {
    return fail(Fault::invalid, "{} needs a signal and an exit code from 1 to 255, as in USR1:85",
                quote(text));
  }
  DROVER_TRY(const Signal signal, parse_catchable_signal(name));
  return Checkpointing{signal, *code};
}

}  // namespace drover
