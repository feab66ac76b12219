#include "core/placeholders.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace drover {
namespace {

struct Placeholder {
  std::string_view name;
  std::string (*value)(const Placeholders&);
};

using P = const Placeholders&;
constexpr auto kPlaceholders = std::to_array<Placeholder>({
    {"id", [](P p) { return to_string(p.attempt.job); }},
    {"job", [](P p) { return to_string(JobId{p.attempt.job.number}); }},
    {"index", [](P p) { return p.attempt.job.index ? std::to_string(*p.attempt.job.index) : ""; }},
    {"attempt", [](P p) { return std::to_string(p.attempt.number); }},
    {"name", [](P p) { return p.name; }},
    {"queue", [](P p) { return p.queue; }},
    {"user", [](P p) { return p.user; }},
    {"home", [](P p) { return p.home; }},
    {"shell", [](P p) { return p.shell; }},
    {"server", [](P p) { return p.server; }},
    {"node", [](P p) { return p.node; }},
    {"node_file", [](P p) { return p.node_file; }},
    {"cores", [](P p) { return std::to_string(p.cores); }},
    {"scratch", [](P p) { return p.scratch; }},
    {"gpu_file", [](P p) { return p.gpu_file; }},
    {"nodes", [](P p) { return std::to_string(p.nodes); }},
    {"node_index", [](P p) { return std::to_string(p.node_index); }},
    {"node_slots", [](P p) { return std::to_string(p.node_slots); }},
    {"slots", [](P p) { return std::to_string(p.slots); }},
    {"time_limit",
     [](P p) { return p.time_limit ? std::to_string(whole_seconds(*p.time_limit)) : ""; }},
});

/// Walks a template. Stops at a brace that opens no placeholder, and returns the text from there.
template <class OnText, class OnPlaceholder>
std::string_view scan(std::string_view text, OnText on_text, OnPlaceholder on_placeholder) {
  while (true) {
    const auto [plain, opened] = cut(text, '{');
    on_text(plain);
    if (!opened) {
      return {};
    }
    if (opened->starts_with('{')) {
      on_text("{");
      text = opened->substr(1);
      continue;
    }
    const auto [name, rest] = cut(*opened, '}');
    const auto* known = std::ranges::find(kPlaceholders, name, &Placeholder::name);
    if (!rest || known == kPlaceholders.end()) {
      return text.substr(plain.size());
    }
    on_placeholder(*known);
    text = *rest;
  }
}

constexpr auto kIgnore = [](const auto& /*part*/) {};

}  // namespace

Result<> validate_template(std::string_view text) {
  if (const std::string_view bad = scan(text, kIgnore, kIgnore); !bad.empty()) {
    return fail(Fault::invalid,
                "unknown placeholder at {}; use {{id}}, {{job}}, {{index}}, {{attempt}}, {{name}}, "
                "{{queue}}, {{user}} or {{node}}, or write {{{{ for a brace",
                quote(bad));
  }
  return {};
}

std::string fill_template(std::string_view text, const Placeholders& values) {
  std::string filled;
  scan(
      text, [&](std::string_view plain) { filled += plain; },
      [&](const Placeholder& placeholder) { filled += placeholder.value(values); });
  return filled;
}

std::string fill_path(std::string_view text, Placeholders values) {
  std::ranges::replace(values.name, '/', '_');
  return fill_template(text, values);
}

std::string literal_template(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped.append(c == '{' ? 2 : 1, c);
  }
  return escaped;
}

bool uses_placeholder(std::string_view text, std::string_view name) {
  bool used = false;
  scan(text, kIgnore, [&](const Placeholder& found) { used = used || found.name == name; });
  return used;
}

bool should_truncate(std::string_view path, const JobId& job, bool is_first_run) {
  return is_first_run &&
         (!job.index || uses_placeholder(path, "index") || uses_placeholder(path, "id"));
}

}  // namespace drover
