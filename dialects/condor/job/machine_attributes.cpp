#include "dialects/condor/job/machine_attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/condor/job/name_patterns.hpp"

namespace drover::frontend::condor {
namespace {

using AttributeKind = MachineAttribute::Kind;

struct KnownAttribute {
  std::string_view names;
  std::string_view key;
  AttributeKind kind = AttributeKind::property;
  double unit = 1;
};

constexpr double kMega = 1 << 20;

constexpr auto kMachineAttributes = std::to_array<KnownAttribute>({
    {"machine utsnamenodename", "host", AttributeKind::text},
    {"arch", "arch", AttributeKind::text},
    {"cpus totalcpus totalslotcpus detectedcpus", "cores", AttributeKind::amount},
    {"memory totalmemory totalslotmemory detectedmemory", "memory", AttributeKind::amount, kMega},
    {"disk totaldisk totalslotdisk", "disk", AttributeKind::amount, 1024},
    {"gpus totalgpus totalslotgpus", "gpus", AttributeKind::amount},
    {"opsysmajorver", "os_version", AttributeKind::major_version},
    {"opsysname opsysshortname", "os_id", AttributeKind::distribution},
    {"opsysandver", "os_id", AttributeKind::release},
    {"cudacapability gpus_capability", "gpu_capability"},
    {"cudaglobalmemorymb gpus_globalmemorymb", "gpu_memory", AttributeKind::property, kMega},
    {"cudadevicename gpus_devicename", "gpu_name"},
    {"cudadriverversion gpus_driverversion", "gpu_driver"},
    {"cudamaxsupportedversion gpus_maxsupportedversion", "gpu_driver", AttributeKind::property,
     0.001},
});

/// These change from minute to minute, or describe parts of HTCondor that Drover lacks.
constexpr std::string_view kUnknowable =
    "loadavg totalloadavg condorloadavg keyboardidle consoleidle state activity clockmin clockday "
    "currenttime mycurrenttime slotid virtualmachineid name slottype partitionableslot dynamicslot "
    "totalslots condorversion condorplatform opsysver opsyslongname virtualmemory availablegpus "
    "assignedgpus remoteowner remoteuser";

/// HTCondor's name for each distribution, and its ID in /etc/os-release.
constexpr auto kDistributions =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"almalinux", "almalinux"},
                                                                  {"amazonlinux", "amzn"},
                                                                  {"centos", "centos"},
                                                                  {"debian", "debian"},
                                                                  {"fedora", "fedora"},
                                                                  {"opensuse", "opensuse*"},
                                                                  {"redhat", "rhel"},
                                                                  {"rocky", "rocky"},
                                                                  {"sl", "scientific"},
                                                                  {"ubuntu", "ubuntu"}});
constexpr int kNewestRelease = 50;

std::string id_of_distribution(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kDistributions, [&](const auto& one) { return one.first == name; });
  return std::string(found == kDistributions.end() ? name : found->second);
}

/// Writes an amount briefly where that is exact, since users see it.
std::string amount_text(double amount) {
  const bool is_size =
      amount >= kMega && amount < kMega * kMega * kMega && std::fmod(amount, kMega) == 0;
  return is_size ? fmt::format("{:.0f}M", amount / kMega) : fmt::format("{:.15g}", amount);
}

Nodes with_major_version(std::string_view sign, double number) {
  const std::string from = fmt::format("os_version>={}", amount_text(std::ceil(number)));
  const std::string beyond = amount_text(std::floor(number) + 1);
  if (sign == "==") {
    return fmt::format("{}&os_version<{}", from, beyond);
  }
  if (sign == ">=" || sign == "<") {
    return fmt::format("os_version{}{}", sign, amount_text(std::ceil(number)));
  }
  return fmt::format("os_version{}{}", sign == ">" ? ">=" : "<", beyond);
}

}  // namespace

Nodes both(const Nodes& one, const Nodes& other) {
  if (!one || !other) {
    return std::nullopt;
  }
  if (one->empty() || other->empty()) {
    return *one + *other;
  }
  const auto as_factor = [](const std::string& text) {
    int depth = 0;
    const bool has_choice = std::ranges::any_of(text, [&](char c) {
      depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
      return c == '|' && depth == 0;
    });
    return has_choice ? "(" + text + ")" : text;
  };
  return as_factor(*one) + "&" + as_factor(*other);
}

Nodes either(const Nodes& one, const Nodes& other) {
  if (!one || !other) {
    return one ? one : other;
  }
  return one->empty() || other->empty() ? "" : *one + "|" + *other;
}

Nodes all_but(const Nodes& nodes) {
  if (!nodes || nodes->empty()) {
    return nodes ? std::nullopt : Nodes("");
  }
  return nodes->find_first_of("&|") == std::string::npos ? "!" + *nodes : "!(" + *nodes + ")";
}

Result<MachineAttribute> MachineAttribute::named(const Expression& attribute, bool is_of_gpu) {
  const std::string name = (is_of_gpu ? "gpus_" : "") + attribute.name;
  if (is_one_of(name, kUnknowable)) {
    return fail(
        Fault::unsupported,
        "Drover cannot judge {}; remove that term, or choose nodes by Machine or by a property",
        quote(attribute.written));
  }
  const auto* known = std::ranges::find_if(
      kMachineAttributes, [&](const KnownAttribute& one) { return is_one_of(name, one.names); });
  const KnownAttribute found =
      known == kMachineAttributes.end() ? KnownAttribute{name, name} : *known;
  MachineAttribute result;
  result.key_ = found.key;
  result.written_ = attribute.written;
  result.kind_ = found.kind;
  result.unit_ = found.unit;
  return result;
}

Nodes MachineAttribute::where_defined() const { return kind_ == Kind::property ? key_ + "=*" : ""; }

Verdict MachineAttribute::verdict_of(const Nodes& yes) const {
  return {yes, both(where_defined(), all_but(yes))};
}

Nodes MachineAttribute::equal_to(const std::string& text) const {
  if (kind_ == Kind::release) {
    const size_t digit = std::min(text.find_first_of("0123456789"), text.size());
    const auto major = parse_integer<uint16_t>(text.substr(digit));
    return major && digit > 0 ? both("os_id=" + id_of_distribution(text.substr(0, digit)),
                                     with_major_version("==", *major))
                              : std::nullopt;
  }
  return key_ + "=" + (kind_ == Kind::distribution ? id_of_distribution(text) : text);
}

Nodes MachineAttribute::in_range(std::string_view sign, double number) const {
  if (kind_ == Kind::major_version) {
    return with_major_version(sign, number);
  }
  return fmt::format("{}{}{}", key_, sign == "==" ? "=" : sign, amount_text(number * unit_));
}

Result<Verdict> MachineAttribute::compared(std::string_view sign, const Value& value) const {
  if (sign == "!=") {
    return compared("==", value).map([](const Verdict& one) { return Verdict{one.no, one.yes}; });
  }
  const bool has_number = kind_ == Kind::amount || kind_ == Kind::major_version;
  if (value.is<bool>() && sign == "==" && kind_ == Kind::property) {
    return verdict_of(key_ + "=" + to_string(value));
  }
  if (value.is<std::string>() && !has_number) {
    if (sign != "==") {
      return fail(Fault::unsupported,
                  "Drover cannot judge {} {} text; use == or !=", quote(written_), sign);
    }
    return verdict_of(equal_to(property_value(to_string(value))));
  }
  // HTCondor gives ERROR for a comparison of text with a number.
  return value.number() && (has_number || kind_ == Kind::property)
             ? verdict_of(in_range(sign, *value.number()))
             : Verdict{};
}

Result<Verdict> MachineAttribute::matching(const std::vector<std::string>& patterns) const {
  const auto fits = [&](const std::string& text) {
    return std::ranges::any_of(patterns, [&](const auto& one) { return fits_pattern(text, one); });
  };
  Nodes yes;
  if (kind_ == Kind::property || kind_ == Kind::text) {
    for (const std::string& pattern : patterns) {
      yes = either(yes, key_ + "=" + pattern);
    }
    return verdict_of(yes);
  }
  if (kind_ != Kind::distribution && kind_ != Kind::release) {
    return fail(Fault::unsupported, "{} is a number; compare it with one", quote(written_));
  }
  for (const auto& [name, id] : kDistributions) {
    Nodes releases = fits(std::string(name)) ? Nodes("") : std::nullopt;
    for (int major = 1; kind_ == Kind::release && major <= kNewestRelease; ++major) {
      releases =
          either(releases, fits(fmt::format("{}{}", name, major)) ? with_major_version("==", major)
                                                                  : std::nullopt);
    }
    yes = either(yes, both(fmt::format("os_id={}", id), releases));
  }
  return verdict_of(yes);
}

}  // namespace drover::frontend::condor
