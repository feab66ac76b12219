#include "core/base/units.hpp"

#include <array>
#include <cmath>
#include <optional>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;
constexpr std::string_view kSizePrefixes = "kmgtpe";

/// Removes and returns the longest prefix of `text` made of `alphabet`.
std::string_view take(std::string_view& text, std::string_view alphabet) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(alphabet));
  text = trim(text.substr(taken.size()));
  return taken;
}

std::optional<double> take_number(std::string_view& text) {
  const std::string_view digits = take(text, "0123456789.");
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> clock_seconds(std::string_view text) {
  constexpr std::array kFieldSeconds = {1.0, kMinute, kHour, kDay};
  std::vector<std::string_view> fields = split(text, ':');
  if (const auto [days, hours] = cut(fields.front(), '-'); hours && fields.size() == 3) {
    fields.front() = *hours;
    fields.insert(fields.begin(), days);
  }
  if (fields.size() > kFieldSeconds.size()) {
    return std::nullopt;
  }
  double seconds = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string_view field = fields[fields.size() - 1 - i];
    const auto value = take_number(field);
    if (!value || !field.empty()) {
      return std::nullopt;
    }
    seconds += *value * kFieldSeconds.at(i);
  }
  return seconds;
}

std::optional<double> unit_seconds(std::string_view unit) {
  struct Unit {
    std::string_view spellings;
    double seconds;
  };
  constexpr std::array kUnits = {Unit{"ms", 0.001},
                                 Unit{"s sec secs second seconds", 1},
                                 Unit{"m min mins minute minutes", kMinute},
                                 Unit{"h hr hrs hour hours", kHour},
                                 Unit{"d day days", kDay},
                                 Unit{"w week weeks", 7 * kDay}};
  for (const Unit& known : kUnits) {
    for (const std::string_view spelling : split(known.spellings, ' ')) {
      if (spelling == unit) {
        return known.seconds;
      }
    }
  }
  return std::nullopt;
}

std::optional<double> worded_seconds(std::string_view text) {
  double seconds = 0;
  while (!text.empty()) {
    const auto value = take_number(text);
    const auto unit = unit_seconds(take(text, "abcdefghijklmnopqrstuvwxyz"));
    if (!value || !unit) {
      return std::nullopt;
    }
    seconds += *value * *unit;
  }
  return seconds;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const bool is_clock = lower.find_first_not_of("0123456789.:-") == std::string::npos;
  const auto seconds = is_clock ? clock_seconds(lower) : worded_seconds(lower);
  if (!seconds) {
    return fail(Fault::invalid, "{} is not a duration; write it like 90m, 1h30m or 1:30:00",
                quote(text));
  }
  if (*seconds > static_cast<double>(whole_seconds(limits::kDuration))) {
    return fail(Fault::invalid, "{} is too long; the limit is {}", quote(text),
                format_duration(limits::kDuration));
  }
  return Duration(std::llround(*seconds * 1000));
}

Result<Bytes> parse_size(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  std::string_view unit = lower;
  const auto number = take_number(unit);
  double scale = 1;
  if (const size_t power = unit.empty() ? std::string_view::npos : kSizePrefixes.find(unit[0]);
      power != std::string_view::npos) {
    scale = std::pow(1024.0, power + 1);
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!number || !(unit.empty() || unit == "b" || unit == "w")) {
    return fail(Fault::invalid, "{} is not a size; write it like 512M or 1.5G", quote(text));
  }
  const double bytes = std::ceil(*number * scale * (unit == "w" ? 8 : 1));
  if (bytes > static_cast<double>(limits::kAmount)) {
    return fail(Fault::invalid, "{} is too large; the limit is {}", quote(text),
                format_size({limits::kAmount}));
  }
  return Bytes{static_cast<uint64_t>(bytes)};
}

std::string format_duration(Duration duration) {
  const int64_t seconds = whole_seconds(duration);
  if (seconds < 10 && duration.count() % 1000 != 0) {
    return fmt::format("{:.3g}s", static_cast<double>(duration.count()) / 1000);
  }
  const std::array parts = {seconds / 86'400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60};
  constexpr std::string_view kLetters = "dhms";
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    if (parts.at(i) != 0) {
      const int64_t next = parts.at(i + 1);
      return fmt::format("{}{}", parts.at(i), kLetters[i]) +
             (next == 0 ? "" : fmt::format("{}{}", next, kLetters[i + 1]));
    }
  }
  return fmt::format("{}s", seconds);
}

std::string format_size(Bytes size) {
  constexpr std::string_view kLetters = "BKMGTPE";
  auto value = static_cast<double>(size.count);
  size_t power = 0;
  for (; value >= 1024; ++power) {
    value /= 1024;
  }
  return fmt::format("{:g}{}", std::round(value * 10) / 10, kLetters[power]);
}

std::string format_clock(Duration duration) {
  const int64_t seconds = whole_seconds(duration);
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace drover
