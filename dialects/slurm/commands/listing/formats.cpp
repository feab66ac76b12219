#include "dialects/slurm/commands/listing/formats.hpp"

#include <grp.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/values.hpp"
#include "os/accounts.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kUnitLetters = " KMGTP";

/// The strftime pattern that SLURM_TIME_FORMAT=relative has for a time.
const char* relative_pattern(Time time) {
  const auto day_of = [](Time one) { return os::period_around(one, os::Period::day).start; };
  const auto days = std::chrono::round<std::chrono::days>(day_of(time) - day_of(os::now())).count();
  if (std::abs(days) > 365) {
    return "%-d %b %Y";
  }
  if (days < -1 || days > 6) {
    return "%-d %b %H:%M";
  }
  constexpr std::array kNear = {"Ystday %H:%M", "%H:%M:%S", "Tomorr %H:%M"};
  return days > 1 ? "%a %H:%M" : kNear.at(static_cast<size_t>(days + 1));
}

}  // namespace

std::string format_time(Time time) {
  static const std::string kChosen = os::variable("SLURM_TIME_FORMAT").value_or("");
  if (kChosen == "relative") {
    return format_local(time, relative_pattern(time));
  }
  return kChosen.find('%') == std::string::npos ? format_date(time)
                                                : format_local(time, kChosen.c_str());
}

std::string time_or(const std::optional<Time>& time, std::string_view otherwise) {
  return time ? format_time(*time) : std::string(otherwise);
}

std::string span_or(const std::optional<Duration>& span, std::string_view otherwise,
                    bool is_padded) {
  return span ? format_span(*span, is_padded) : std::string(otherwise);
}

std::string text_or(std::string_view text, std::string_view otherwise) {
  return text.empty() ? std::string(otherwise) : escape_bytes(text);
}

const std::string& user_number(const std::string& name) {
  static std::map<std::string, std::string> known;
  const auto [entry, is_new] = known.try_emplace(name, "N/A");
  if (const auto identity = is_new ? os::find_identity(name) : std::nullopt) {
    entry->second = std::to_string(identity->uid);
  }
  return entry->second;
}

const std::string& group_number(const std::string& name) {
  static std::map<std::string, std::string> known;
  const auto [entry, is_new] = known.try_emplace(name, "N/A");
  if (const group* found = is_new ? ::getgrnam(name.c_str()) : nullptr) {
    entry->second = std::to_string(found->gr_gid);
  }
  return entry->second;
}

Result<Units> Units::from(const ParsedArguments& words) {
  Units units;
  units.converts_ = !words.has("noconvert");
  if (const auto letter = words.value("units")) {
    units.unit_ = letter->empty() ? 0 : kUnitLetters.find(uppercase(*letter).front());
    if (units.unit_ == 0 || units.unit_ == std::string_view::npos) {
      return fail(Fault::invalid, "Invalid unit type {}; write K, M, G, T or P", quote(*letter));
    }
  }
  return units;
}

std::string Units::megabytes(Bytes size) const {
  const uint64_t each = mebibytes(1).count;
  return format((size.count + each - 1) / each, kUnitLetters.find('M'));
}

std::string Units::bytes(Bytes size) const { return format(size.count, 0); }

std::string Units::format(uint64_t count, size_t unit) const {
  if (count == 0) {
    return "0";
  }
  constexpr int kBitsPerUnit = 10;
  auto amount = static_cast<double>(count);
  if (unit_) {
    amount = std::ldexp(amount, (static_cast<int>(unit) - static_cast<int>(*unit_)) * kBitsPerUnit);
    unit = *unit_;
  }
  while (converts_ && !unit_ && unit + 1 < kUnitLetters.size() && amount >= 1024 &&
         static_cast<uint64_t>(amount) % 512 == 0) {
    amount /= 1024;
    ++unit;
  }
  return fmt::format("{:.{}f}{}", amount, amount == std::floor(amount) ? 0 : 2,
                     trim(kUnitLetters.substr(unit, 1)));
}

std::vector<std::string> Tres::items(const Units& units) const {
  std::vector<std::string> items;
  const auto add = [&](std::string_view name, uint64_t amount) {
    if (amount > 0) {
      items.push_back(fmt::format("{}={}", name, amount));
    }
  };
  add("cpu", resources.cores);
  if (resources.memory.count > 0) {
    items.push_back("mem=" + units.megabytes(resources.memory));
  }
  add("node", nodes);
  add("billing", has_billing ? resources.cores : 0);

  add("gres/gpu", resources.others.of(kGpus));
  for (const auto& [name, amount] : resources.others.amounts) {
    add("gres/" + name, name == kGpus || name.starts_with(kGpuTypePrefix) ? 0 : amount);
  }
  return items;
}

std::string Tres::text() const { return join(items({}), ","); }

std::string Tres::sorted_text(const Units& units) const {
  std::vector<std::string> sorted = items(units);
  std::ranges::sort(sorted);
  return join(sorted, ",");
}

std::string format_gres(const NamedAmounts& amounts, std::string_view prefix) {
  std::vector<std::string> items;
  uint64_t untyped = amounts.of(kGpus);
  for (const auto& [name, amount] : amounts.amounts) {
    if (name.starts_with(kGpuTypePrefix)) {
      untyped -= std::min(untyped, amount);
      items.push_back(
          fmt::format("{}gpu:{}:{}", prefix, name.substr(kGpuTypePrefix.size()), amount));
    } else if (name != kGpus) {
      items.push_back(fmt::format("{}{}:{}", prefix, name, amount));
    }
  }
  if (untyped > 0) {
    items.insert(items.begin(), fmt::format("{}gpu:{}", prefix, untyped));
  }
  return join(items, ",");
}

void print_record(const std::vector<std::string>& lines, bool is_one_line) {
  print(is_one_line ? join(lines, " ") + "\n" : join(lines, "\n   ") + "\n\n");
}

}  // namespace drover::frontend::slurm
