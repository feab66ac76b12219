#include <algorithm>
#include <map>

#include "core/base/host_ranges.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/import/sources.hpp"
#include "dialects/pbs/site/settings.hpp"
#include "os/files.hpp"

namespace drover::frontend::import {
namespace {

using pbs::Object;
using pbs::Verb;

Result<ImportResult> execute(const pbs::Statement& statement, ConfigEditor& site) {
  if (statement.verb != Verb::create && statement.verb != Verb::set &&
      statement.verb != Verb::unset) {
    return without_effect("it sets nothing");
  }
  ImportResult result;
  for (const std::string& name :
       statement.object == Object::server ? pbs::Values{""} : statement.names) {
    const pbs::ObjectRef target{statement.object, statement.object == Object::node
                                                      ? std::string(cut(name, '.').first)
                                                      : name};
    if (statement.verb == Verb::create) {
      DROVER_CHECK(pbs::create(site, target));
    } else if (statement.object != Object::server && !site.has_section(target.section())) {
      return fail(Fault::invalid, "{} has not been created", quote(name));
    }
    for (const pbs::Assignment& assignment : statement.assignments) {
      DROVER_TRY(const std::string why_no_effect, pbs::assign(site, target, assignment));
      result = why_no_effect.empty() ? carried_over() : without_effect(why_no_effect);
    }
  }
  return result;
}

/// When a destination is full, Torque keeps further jobs in the routing queue and refuses none.
/// Drover routes at submission, so the destination's limits become soft ones, beyond which jobs
/// wait.
void soften_limits_of_destinations(ConfigEditor& site, ImportReport& import_report) {
  for (const std::string& router : site.children({"queues"})) {
    for (const std::string& name : site.words({"queues", router, "routes"})) {
      for (const auto& [hard, soft] :
           {std::pair("max_jobs", "limits.queued"), {"max_jobs_per_user", "user_limits.queued"}}) {
        const SettingKey queue = {"queues", name};
        if (const Setting* found = site.find(queue / hard);
            found != nullptr && found->value != "0") {
          const Setting limit = *found;
          site.remove(limit.key);
          site.set_source(limit.source);
          site.set_bare(queue / soft, fmt::format(R"([{}, "none"])", limit.value));
          import_report.revise(limit.source,
                               carried_over("as a soft limit: further jobs wait for a place in "
                                            "line, as they did in the routing queue"));
        }
      }
    }
  }
}

Result<ImportResult> add_node(const std::string& name, std::span<const std::string_view> words,
                              ConfigEditor& site) {
  const std::string brief(cut(name, '.').first);
  const pbs::ObjectRef node{Object::node, site.has_section({"nodes", brief}) ? name : brief};
  DROVER_CHECK(pbs::create(site, node));
  site.set_bare(node.section() / "cores", "1");
  Result<ImportResult> result = carried_over();
  for (const std::string_view word : words) {
    const auto [key, value] = cut(word, '=');
    const pbs::Assignment assignment{value ? lowercase(key) : "properties",
                                     value ? pbs::Change::set : pbs::Change::add,
                                     {std::string(value.value_or(word))}};
    if (is_one_of(assignment.name, "mom_service_port mom_manager_port")) {
      continue;  // Agents connect to the server and listen on no port.
    }
    if (const auto done =
            validate_plain_name(key).and_then([&] { return pbs::assign(site, node, assignment); });
        !done) {
      result = fail(Fault::unsupported, "the node is carried over, but {}", done.error().message);
    }
  }
  return result;
}

}  // namespace

Result<std::string> read_text(const std::string& path, Bytes limit) {
  DROVER_TRY(const std::string bytes, os::read_file(path, limit));
  if (bytes.find('\0') != std::string::npos) {
    return fail(Fault::invalid, "{} is not text, or is UTF-16; save it as UTF-8", quote(path));
  }
  return replace_all(replace_all(without_bom(bytes), "\r\n", "\n"), "\r", "\n");
}

Result<> read_qmgr(const std::string& path, ConfigEditor& site, ImportReport& import_report) {
  DROVER_TRY(const std::string text, read_text(path, limits::kScript));
  std::optional<std::string> first_queue;
  for (const auto& [line, raw] : pbs::split_statements(text)) {
    const std::string place = fmt::format("{}:{}", path, line);
    site.set_source(place);
    import_report.add(
        place, raw, pbs::parse_statement(raw).and_then([&](const pbs::Statement& statement) {
          const bool names_a_queue = statement.object == Object::queue && !statement.names.empty();
          first_queue = names_a_queue && !first_queue ? statement.names.front() : first_queue;
          return execute(statement, site);
        }));
  }
  if (site.children({"queues"}).empty()) {
    return fail(Fault::invalid, "{} creates no queue; give the output of: qmgr -c 'print server'",
                quote(path));
  }
  soften_limits_of_destinations(site, import_report);
  if (const SettingKey usual = {"queues", "*", "default_memory"};
      site.find(usual) == nullptr && text.find("resources_max.mem") != std::string::npos) {
    site.set_source("a job that asks for no memory does not take resources_max.mem");
    site.set_text(usual, "0");
  }
  site.set_source("as under Torque");
  site.set_text({"accounting"}, "accounting");
  if (site.find({"private_jobs"}) == nullptr) {
    site.set_bare({"private_jobs"}, "true");
  }
  if (site.find({"default_queue"}) == nullptr && first_queue) {
    site.set_source("the first queue, since Torque had no default");
    site.set_text({"default_queue"}, *first_queue);
  }
  return {};
}

Result<> read_nodes(const std::string& path, ConfigEditor& site, ImportReport& import_report) {
  DROVER_TRY(const std::string text, read_text(path, limits::kScript));
  if (trim(text).empty() || text.find("create queue ") != std::string::npos) {
    return fail(Fault::invalid, "{} lists no nodes; give server_priv/nodes", quote(path));
  }
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::string place = fmt::format("{}:{}", path, ++number);
    const std::vector<std::string_view> words = words_of(cut(line, '#').first);
    if (words.empty()) {
      continue;
    }
    site.set_source(place);
    import_report.add(
        place, std::string(line),
        expand_hosts(words.front()).and_then([&](const std::vector<std::string>& names) {
          Result<ImportResult> result = carried_over();
          for (const std::string& name : names) {
            Result<ImportResult> own = add_node(name, std::span(words).subspan(1), site);
            result = own ? result : std::move(own);
          }
          return result;
        }));
  }
  return {};
}

}  // namespace drover::frontend::import
