#include "core/model/job/placeholders.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

struct Placeholder {
  std::string_view name;
  std::string (*value)(const Placeholders&);
};

using P = const Placeholders&;

template <class Describe>
std::string list_shares(P values, std::string_view separator, Describe describe) {
  std::vector<std::string> items;
  std::ranges::transform(values.shares, std::back_inserter(items), describe);
  return join(items, separator);
}

std::string node_of_each_slot(P values) {
  // The kernel would not start a program with a longer variable.
  constexpr size_t kLongest = kibibytes(100).count;
  const std::string list = list_shares(values, " ", [](const NodeShare& share) {
    return join(std::vector(share.slots, share.node), " ");
  });
  return list.size() > kLongest ? "" : list;
}

std::string host_ranges(P values) {
  std::vector<std::string> names;
  std::ranges::transform(values.shares, std::back_inserter(names), &NodeShare::node);
  return compress_hosts(names);
}

/// Lists a number for each node, with repeats counted, as in "2(x3),1".
template <class NumberOf>
std::string list_runs(P values, NumberOf number_of) {
  std::vector<uint32_t> counts;
  std::ranges::transform(values.shares, std::back_inserter(counts), number_of);
  return compress_counts(counts);
}

std::string gpu_ids(P values) {
  std::vector<std::string> ids;
  std::ranges::transform(values.gpu_ids, std::back_inserter(ids),
                         [](uint32_t id) { return std::to_string(id); });
  return join(ids, ",");
}

std::string unix_time(Time time) { return std::to_string(whole_seconds(time.time_since_epoch())); }

constexpr auto kPlaceholders = std::to_array<Placeholder>({
    {"id", [](P p) { return to_string(p.attempt.job); }},
    {"job", [](P p) { return to_string(JobId{p.attempt.job.number}); }},
    {"number", [](P p) { return to_string(JobId{p.number.value_or(p.attempt.job.number)}); }},
    {"index", [](P p) { return p.attempt.job.index ? std::to_string(*p.attempt.job.index) : ""; }},
    {"attempt", [](P p) { return std::to_string(p.attempt.number); }},
    {"restarts",
     [](P p) { return p.attempt.number > 1 ? std::to_string(p.attempt.number - 1) : ""; }},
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
    {"batch", [](P p) { return to_string(JobId{p.first_of_submission}); }},
    {"programs", [](P p) { return p.programs; }},
    {"node_list", [](P p) { return list_shares(p, ",", &NodeShare::node); }},
    {"slot_list",
     [](P p) {
       return list_shares(p, ",", [](const NodeShare& one) { return std::to_string(one.slots); });
     }},
    {"core_list",
     [](P p) {
       return list_shares(p, ",",
                          [](const NodeShare& one) { return std::to_string(one.resources.cores); });
     }},
    {"nodes_and_slots",
     [](P p) {
       return list_shares(
           p, " ", [](const NodeShare& one) { return fmt::format("{} {}", one.node, one.slots); });
     }},
    {"node_of_each_slot", node_of_each_slot},
    {"time_limit",
     [](P p) { return p.time_limit ? std::to_string(whole_seconds(*p.time_limit)) : ""; }},
    // An agent of release 0.1.0 knows none of the rest, so fill_for_old_agent() must list each.
    {"script", [](P p) { return p.script; }},
    {"restarted", [](P p) { return std::string(p.attempt.number > 1 ? "1" : "0"); }},
    {"host_ranges", host_ranges},
    {"slot_runs", [](P p) { return list_runs(p, [](const NodeShare& one) { return one.slots; }); }},
    {"core_runs",
     [](P p) { return list_runs(p, [](const NodeShare& one) { return one.resources.cores; }); }},
    {"gpu_ids", gpu_ids},
    {"gpus", [](P p) { return p.gpus > 0 ? std::to_string(p.gpus) : ""; }},
    {"start_time", [](P p) { return unix_time(p.started); }},
    {"end_time", [](P p) { return p.time_limit ? unix_time(p.started + *p.time_limit) : ""; }},
    // Only a job that needs a current agent can have these.
    {"repeats", [](P p) { return std::to_string(p.failures); }},
    {"result", [](P p) { return p.result ? std::to_string(*p.result) : ""; }},
});

/// Walks through a template, and reports its plain text, its placeholders and its columns. It stops
/// at a brace that opens none of those, and returns the text from that brace on.
template <class OnText, class OnPlaceholder, class OnColumn>
std::string_view scan(std::string_view text, OnText on_text, OnPlaceholder on_placeholder,
                      OnColumn on_column) {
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
    const auto [written, rest] = cut(*opened, '}');
    if (rest && written.find_first_of("=^@") == 0) {
      on_column(written.front(), written.substr(1));
      text = *rest;
      continue;
    }
    const auto [name, digits] = cut(written, ':');
    const auto width = parse_integer<uint8_t>(digits.value_or("0"));
    const auto* known = std::ranges::find(kPlaceholders, name, &Placeholder::name);
    if (!rest || !width || known == kPlaceholders.end()) {
      return text.substr(plain.size());
    }
    on_placeholder(*known, *width);
    text = *rest;
  }
}

std::string as_written(const Placeholder& placeholder, size_t width) {
  return fmt::format("{{{}{}}}", placeholder.name, width == 0 ? "" : fmt::format(":{}", width));
}

/// Returns a callback for scan() that leaves each column in `text` as it is.
auto copy_columns_to(std::string& text) {
  return [&text](char sign, std::string_view name) { text += fmt::format("{{{}{}}}", sign, name); };
}

constexpr auto kIgnore = [](const auto&... /*parts*/) {};

}  // namespace

Result<> validate_template(std::string_view text) {
  if (const std::string_view bad = scan(text, kIgnore, kIgnore, kIgnore); !bad.empty()) {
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
      [&](const Placeholder& found, size_t width) {
        filled +=
            width == 0 ? found.value(values) : fmt::format("{:0>{}}", found.value(values), width);
      },
      copy_columns_to(filled));
  return filled;
}

std::string fill_path(std::string_view text, Placeholders values) {
  std::ranges::replace(values.name, '/', '_');
  return fill_template(text, values);
}

std::string literal_template(std::string_view text) { return replace_all(text, "{", "{{"); }

std::string with_placeholder(std::string_view text, std::string_view name, std::string_view value) {
  std::string changed;
  scan(
      text, [&](std::string_view plain) { changed += literal_template(plain); },
      [&](const Placeholder& found, size_t width) {
        changed += found.name == name ? literal_template(fmt::format("{:0>{}}", value, width))
                                      : as_written(found, width);
      },
      copy_columns_to(changed));
  return changed;
}

bool uses_placeholder(std::string_view text, std::string_view name) {
  bool used = false;
  scan(
      text, kIgnore,
      [&](const Placeholder& found, size_t /*width*/) { used = used || found.name == name; },
      kIgnore);
  return used;
}

std::vector<std::string> columns_in(std::string_view text) {
  std::vector<std::string> names;
  scan(text, kIgnore, kIgnore,
       [&](char /*sign*/, std::string_view name) { names.emplace_back(name); });
  return names;
}

std::string with_row(std::string_view text, std::span<const std::string> columns,
                     std::span<const std::string> values) {
  std::string changed;
  const auto fill = [&](char sign, std::string_view name) {
    const auto position = static_cast<size_t>(std::ranges::find(columns, name) - columns.begin());
    if (position >= std::min(columns.size(), values.size())) {
      copy_columns_to(changed)(sign, name);
      return;
    }
    std::string_view value = values[position];
    if (sign == '^') {
      value = value.substr(0, value.find_last_not_of('/') + 1);
      value.remove_prefix(value.rfind('/') + 1);
    } else if (sign == '@' && value.starts_with('/')) {
      changed.clear();
    }
    changed += literal_template(value);
  };
  scan(
      text, [&](std::string_view plain) { changed += literal_template(plain); },
      [&](const Placeholder& found, size_t width) { changed += as_written(found, width); }, fill);
  return changed;
}

}  // namespace drover
