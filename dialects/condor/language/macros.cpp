#include "dialects/condor/language/macros.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/condor/language/macro_functions.hpp"
#include "os/system.hpp"

namespace drover::frontend::condor {
namespace {

constexpr char kMarkerBegin = '\x01';
constexpr char kMarkerEnd = '\x02';
/// Stands for $(DOLLAR) until the end, so that its value starts no reference.
constexpr std::string_view kDollar = "\x03";

constexpr size_t kMostSubstitutions = 2000;
constexpr size_t kDeepestFunctions = 32;

bool is_macro_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/';
}

/// Returns the size of the "name" or "name:default" that the text starts with, if a closing
/// parenthesis follows. HTCondor leaves a reference with any other character as it stands.
std::optional<size_t> plain_body_size(std::string_view text) {
  bool is_default = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == ')') {
      return at;
    }
    is_default = is_default || c == ':';
    if (is_default && c == '(') {
      at = std::min(text.find(')', at), text.size());
    } else if (!is_macro_character(c) && c != kMarkerBegin && c != kMarkerEnd &&
               (!is_default || std::string_view("$ ,\\:").find(c) == std::string_view::npos)) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string marker(std::string_view placeholder) {
  return fmt::format("{}{}{}", kMarkerBegin, placeholder, kMarkerEnd);
}

bool has_marker(std::string_view text) { return text.find(kMarkerBegin) != std::string_view::npos; }

std::string without_markers(std::string_view text) {
  std::string plain;
  for (const std::string_view piece : split(text, kMarkerBegin)) {
    plain += cut(piece, kMarkerEnd).second.value_or(piece);
  }
  return plain;
}

Result<> check_no_marker(std::string_view text) {
  if (std::ranges::any_of(text, [](char c) { return c >= 0 && c <= kDollar.front(); })) {
    return fail(Fault::invalid, "{} has a control character; remove it", quote(text));
  }
  return {};
}

Result<> check_known(std::string_view text) {
  if (has_marker(text)) {
    return fail(Fault::unsupported,
                "this is needed before the job has a number or a node; remove $(Cluster), "
                "$(RETRY) and $$(...) from it");
  }
  return {};
}

std::string template_of(std::string_view text) {
  std::string result = literal_template(text);
  std::ranges::replace(result, kMarkerBegin, '{');
  std::ranges::replace(result, kMarkerEnd, '}');
  return result;
}

Macros predefined_macros(const std::string& file, const Submitter& submitter) {
  const auto today = [&](const char* format) { return format_local(submitter.now, format); };
  return {{"arch", {std::string(kOwnArchitecture)}},
          {"opsys", {os::kIsWindows ? "WINDOWS" : "LINUX"}},
          {"islinux", {os::kIsWindows ? "0" : "1"}},
          {"iswindows", {os::kIsWindows ? "1" : "0"}},
          {"submit_file", {file}},
          {"submit_time", {std::to_string(whole_seconds(submitter.now.time_since_epoch()))}},
          {"year", {today("%Y")}},
          {"month", {today("%m")}},
          {"day", {today("%d")}},
          {"jobid", {"$(ClusterId).$(ProcId)"}},
          {"dollar", {std::string(kDollar)}}};
}

bool is_macro_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_macro_character);
}

std::optional<Reference> find_reference(std::string_view text, size_t from) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; };
  // No reference can start after the last closing parenthesis.
  text = text.substr(0, text.rfind(')') + 1);
  for (size_t at = text.find('$', from); at != std::string_view::npos;
       at = text.find('$', at + 1)) {
    const std::string_view rest = text.substr(at + 1);
    const std::string_view function(rest.begin(), std::ranges::find_if_not(rest, is_letter));
    if (rest.starts_with("$(")) {
      ++at;
    } else if (rest[function.size()] == '(' && (function.empty() || is_macro_function(function))) {
      const std::string_view inside = rest.substr(function.size() + 1);
      const bool is_plain = function.empty() || function == "ENV";
      if (const auto size = is_plain ? plain_body_size(inside) : inside.find(')')) {
        return Reference{at, text.size() - inside.size() + *size + 1, function,
                         inside.substr(0, *size)};
      }
    }
  }
  return std::nullopt;
}

Expander::Expander(const Macros& macros, const JobMacros& own, const Submitter& submitter,
                   std::optional<uint64_t> seed)
    : macros_(&macros), own_(&own), submitter_(&submitter) {
  if (seed) {
    random_.emplace(*seed);
  }
}

std::optional<std::string_view> Expander::find(std::string_view name) const {
  if (const auto own = own_->find(name); own != own_->end()) {
    return own->second;
  }
  const auto found = macros_->find(name);
  return found == macros_->end() ? std::nullopt
                                 : std::optional<std::string_view>(found->second.value);
}

Result<std::string> Expander::expand(std::string_view text) {
  steps_ = depth_ = 0;
  DROVER_TRY(const std::string result, substitute(std::string(text)));
  return replace_all(result, kDollar, "$");
}

Result<std::string> Expander::value_or_itself(std::string_view word) {
  ++depth_;
  Result<std::string> value = substitute(std::string(find(lowercase(word)).value_or(word)));
  --depth_;
  return value;
}

Result<uint64_t> Expander::draw(uint64_t count) {
  if (!random_) {
    return fail(Fault::unsupported, "each job must draw its own random values");
  }
  return std::uniform_int_distribution<uint64_t>(0, count - 1)(*random_);
}

/// Starts again after each substitution, since that may have completed a name, as in $(a$(b)).
Result<std::string> Expander::substitute(std::string text) {
  while (const std::optional<Reference> reference = find_reference(text)) {
    if (++steps_ > kMostSubstitutions || depth_ > kDeepestFunctions ||
        text.size() > limits::kArguments.count) {
      return fail(Fault::over_limit, "{} is defined by itself, or grows too long",
                  quote(reference->body));
    }
    DROVER_TRY(const std::string value, value_of(*reference));
    text.replace(reference->begin, reference->end - reference->begin, value);
  }
  return text;
}

Result<std::string> Expander::value_of(const Reference& reference) {
  if (!reference.function.empty()) {
    return call_macro_function(reference.function, reference.body, *this);
  }
  const auto [name, otherwise] = cut(reference.body, ':');
  DROVER_CHECK(check_known(name));
  const std::string_view value = find(lowercase(name)).value_or("");
  return std::string(value.empty() ? otherwise.value_or("") : value);
}

}  // namespace drover::frontend::condor
