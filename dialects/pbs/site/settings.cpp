#include "dialects/pbs/site/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/connection/local_host.hpp"
#include "core/base/assert.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/pbs/site/table.hpp"

namespace drover::frontend::pbs {
namespace {

Result<bool> parse_flag(std::string_view text) {
  const bool is_true = is_one_of(lowercase(text), "true t yes y 1");
  if (!is_true && !is_one_of(lowercase(text), "false f no n 0")) {
    return fail(Fault::bad_resource, "{} is neither True nor False", quote(text));
  }
  return is_true;
}

std::string flag_text(bool is_true) { return is_true ? "True" : "False"; }

/// Reads a value such as "2:ppn=8", and returns the number of nodes and the cores on each.
Result<std::pair<uint32_t, uint32_t>> parse_nodes(std::string_view text) {
  const auto [count, rest] = cut(text, ':');
  const auto [key, cores] = cut(rest.value_or("ppn=1"), '=');
  if (key != "ppn" || !parse_count(count) || !parse_count(cores.value_or(""))) {
    return unsupported(fmt::format("{}, which is not like 1 or 1:ppn=4,", quote(text)));
  }
  return std::pair(*parse_count(count), *parse_count(*cores));
}

/// Converts one value from Torque's notation to that of the setting. attribute_word() converts it
/// back.
Result<std::string> setting_word(ValueForm form, const std::string& value) {
  switch (form) {
    case ValueForm::flag:
    case ValueForm::opposite_flag:
      return parse_flag(value).map(
          [&](bool is_true) { return fmt::to_string(is_true == (form == ValueForm::flag)); });
    case ValueForm::number:
      if (const auto number = parse_integer<int64_t>(value)) {
        return std::to_string(*number);
      }
      return fail(Fault::bad_resource, "{} is not a whole number", quote(value));
    case ValueForm::size:
      return parse_size(value).map(size_text);
    case ValueForm::clock:
    case ValueForm::seconds:
      return parse_duration(value).map(format_clock);
    case ValueForm::node_count:
    case ValueForm::node_shape: {
      DROVER_TRY(const auto nodes, parse_nodes(value));
      DROVER_CHECK(form == ValueForm::node_count || nodes.first == 1
                       ? Result<>{}
                       : unsupported("a default of several nodes"));
      DROVER_CHECK(form == ValueForm::node_shape || nodes.second == 1
                       ? Result<>{}
                       : unsupported("a bound on ppn"));
      return std::to_string(form == ValueForm::node_count ? nodes.first : nodes.second);
    }
    case ValueForm::text:
    case ValueForm::list:
    case ValueForm::people:
    case ValueForm::queue_type:
    case ValueForm::access:
    case ValueForm::no_effect:
      return value;
  }
  DROVER_UNREACHABLE();
}

std::string attribute_word(ValueForm form, const std::string& word) {
  switch (form) {
    case ValueForm::flag:
    case ValueForm::opposite_flag:
      return flag_text((word == "true") == (form == ValueForm::flag));
    case ValueForm::size:
      return parse_size(word).map(size_text).value_or(word);
    case ValueForm::clock:
      return parse_duration(word).map(format_clock).value_or(word);
    case ValueForm::seconds:
      return std::to_string(whole_seconds(parse_duration(word).value_or(Duration(0))));
    case ValueForm::people:
      return word.starts_with('@') ? word : word + "@" + local_host_settings().server_name;
    case ValueForm::number:
    case ValueForm::text:
    case ValueForm::list:
    case ValueForm::node_count:
    case ValueForm::node_shape:
    case ValueForm::queue_type:
    case ValueForm::access:
    case ValueForm::no_effect:
      return word;
  }
  DROVER_UNREACHABLE();
}

/// Maps a queue's acl_ attributes to its one setting `allow`. Torque lets a list be set but not
/// enabled, and such a list is kept in the queue's notes until it is.
class AccessLists {
 public:
  AccessLists(const ConfigEditor& site, SettingKey queue) : queue_(std::move(queue)) {
    const bool is_limited = site.find(queue_ / "allow") != nullptr;
    for (const std::string& entry : site.words(queue_ / "allow")) {
      const bool is_group = entry.starts_with('@');
      values_[is_group ? "acl_groups" : "acl_users"].push_back(entry.substr(is_group ? 1 : 0));
    }
    for (const auto& [flag, names] : kLists) {
      if (values_.contains(names) || (is_limited && !site.words(note(flag)).empty())) {
        values_[flag] = {"True"};
      } else if (!site.words(note(names)).empty()) {
        values_[names] = site.words(note(names));
      }
    }
    if (is_limited && !is_on("acl_group_enable")) {
      values_["acl_user_enable"] = {"True"};
    }
  }

  [[nodiscard]] Values get(std::string_view name) const {
    if (name == "acl_logic_or") {
      return is_on("acl_user_enable") && is_on("acl_group_enable") ? Values{"True"} : Values{};
    }
    const auto found = values_.find(std::string(name));
    return found == values_.end() ? Values{} : found->second;
  }

  Result<> set(ConfigEditor& site, std::string_view name, Values values) {
    if (!name.ends_with('s')) {
      DROVER_TRY(const bool is_true, values.empty() ? false : parse_flag(values.back()));
      values = is_true ? Values{"True"} : Values{};
    }
    for (std::string& value : values) {
      value = cut(value, '@').first;
      DROVER_CHECK(value.find_first_of("*+-") == 0
                       ? unsupported("a wildcard or a sign in an access list")
                       : Result<>{});
    }
    const bool is_either = name == "acl_logic_or" ? !values.empty()
                                                  : !get("acl_logic_or").empty() ||
                                                        !site.words(note("acl_logic_or")).empty();
    values_[std::string(name)] = std::move(values);
    if (is_on("acl_user_enable") && is_on("acl_group_enable") && !is_either) {
      return fail(Fault::unsupported,
                  "a queue cannot ask for both a user and a group; use one list, or set "
                  "acl_logic_or first");
    }
    keep(site, "acl_logic_or", is_either ? Values{"True"} : Values{});
    write(site);
    return {};
  }

 private:
  static constexpr auto kLists = std::to_array<std::pair<const char*, const char*>>(
      {{"acl_user_enable", "acl_users"}, {"acl_group_enable", "acl_groups"}});

  [[nodiscard]] SettingKey note(std::string_view name) const { return queue_ / "notes" / name; }
  [[nodiscard]] bool is_on(std::string_view flag) const { return !get(flag).empty(); }

  void keep(ConfigEditor& site, std::string_view name, const Values& values) const {
    values.empty() ? site.remove(note(name)) : site.set_list(note(name), values);
  }

  void write(ConfigEditor& site) const {
    Values allowed;
    for (const auto& [flag, names] : kLists) {
      keep(site, names, is_on(flag) ? Values{} : get(names));
      keep(site, flag, get(names).empty() ? get(flag) : Values{});
      for (const std::string& name : is_on(flag) ? get(names) : Values{}) {
        allowed.push_back((names == kLists[1].second ? "@" : "") + name);
      }
    }
    is_on("acl_user_enable") || is_on("acl_group_enable") ? site.set_list(queue_ / "allow", allowed)
                                                          : site.remove(queue_ / "allow");
  }

  SettingKey queue_;
  std::map<std::string, Values> values_;
};

/// Reads and writes one attribute of one server, queue or node, through the setting that it maps
/// to.
class AttributeBinding {
 public:
  AttributeBinding(const ObjectRef& target, const AttributeRule& rule)
      : target_(&target), rule_(&rule) {}

  [[nodiscard]] Values get(const ConfigEditor& site) const {
    const ValueForm form = rule_->form;
    if (form == ValueForm::access) {
      return AccessLists(site, target_->section()).get(rule_->name);
    }
    if (form == ValueForm::queue_type) {
      return {site.find(key()) == nullptr ? "Execution" : "Route"};
    }
    if (form == ValueForm::no_effect) {
      return site.words(note());
    }
    const bool is_always_shown =
        is_one_of(rule_->name, "scheduling default_queue enabled started query_other_jobs");
    if (site.find(key()) == nullptr && !is_always_shown) {
      return {};
    }
    if (!is_primary_name()) {
      return is_noted(site) ? site.words(note()) : Values{};
    }
    if (std::ranges::any_of(aliases(),
                            [&](const AttributeBinding& other) { return other.is_noted(site); })) {
      return {};
    }
    Values values = site.words(key());
    // Where the setting has a soft and a hard limit, only the hard one is shown, since Torque has
    // no other.
    values.erase(values.begin(),
                 values.end() - (is_list() || values.empty() ? std::ssize(values) : 1));
    std::ranges::transform(values, values.begin(),
                           [&](const std::string& word) { return attribute_word(form, word); });
    return values;
  }

  Result<> set(ConfigEditor& site, const Values& values) const {
    const ValueForm form = rule_->form;
    if (form == ValueForm::access) {
      return AccessLists(site, target_->section()).set(site, rule_->name, values);
    }
    if (form == ValueForm::queue_type) {
      return set_type(site, lowercase(join(values, ",")));
    }
    if (values.empty()) {
      site.remove(note());
      if (form != ValueForm::no_effect && rule_->name != "route_destinations") {
        site.remove(key());
      } else if (form != ValueForm::no_effect && site.find(key()) != nullptr) {
        site.set_list(key(), {});
      }
      return {};
    }
    if (is_list()) {
      return set_list(site, values);
    }
    DROVER_TRY(const std::string word, setting_word(form, join(values, ",")));
    if (form == ValueForm::no_effect || !is_primary_name()) {
      site.set_text(note(), join(values, ","));
    }
    if (form != ValueForm::no_effect) {
      const bool is_text = form == ValueForm::size || form == ValueForm::clock ||
                           form == ValueForm::seconds || form == ValueForm::text;
      is_text ? site.set_text(key(), word) : site.set_bare(key(), word);
    }
    return {};
  }

  [[nodiscard]] bool is_list() const {
    return rule_->form == ValueForm::list || rule_->form == ValueForm::people ||
           is_one_of(rule_->name, "acl_users acl_groups");
  }

 private:
  [[nodiscard]] SettingKey key() const {
    const bool is_shared = target_->object == Object::server && is_for_every_queue(*rule_);
    return (is_shared ? SettingKey{"queues", std::string(kEveryOther)} : target_->section()) /
           rule_->key;
  }

  [[nodiscard]] SettingKey note() const {
    SettingKey key = target_->section() / "notes";
    key.emplace_back(rule_->name);
    return key;
  }

  /// All the attributes that map to the same setting as this one, including itself.
  [[nodiscard]] std::vector<AttributeBinding> aliases() const {
    std::vector<AttributeBinding> all;
    for (const AttributeRule& rule : rules_for(target_->object)) {
      if (rule.key == rule_->key && rule.form != ValueForm::queue_type) {
        all.emplace_back(*target_, rule);
      }
    }
    return all;
  }

  [[nodiscard]] bool is_primary_name() const { return aliases().front().rule_ == rule_; }

  /// Whether the setting was made through this attribute, as its note records, and has not been
  /// changed since.
  [[nodiscard]] bool is_noted(const ConfigEditor& site) const {
    return site.find(note()) != nullptr &&
           setting_word(rule_->form, site.word(note())) == site.word(key());
  }

  Result<> set_type(ConfigEditor& site, const std::string& type) const {
    if (type.empty() || (!std::string_view("execution").starts_with(type) &&
                         !std::string_view("route").starts_with(type))) {
      return fail(Fault::bad_resource, "a queue's type is Execution or Route");
    }
    type.starts_with('e') ? site.remove(key()) : site.add_to_list(key(), {});
    return {};
  }

  Result<> set_list(ConfigEditor& site, const Values& values) const {
    Values items;
    for (const std::string& value : values) {
      // The host after a name is dropped: a role holds on every admin host, and queues and
      // properties belong to no host.
      const std::string item =
          rule_->key.starts_with("hosts.") ? value : value.substr(0, value.find('@', 1));
      DROVER_CHECK(rule_->form == ValueForm::people && item.starts_with('*')
                       ? unsupported("a role for everyone")
                       : Result<>{});
      for (const std::string_view part : split(item, ':')) {
        if (std::ranges::count(items, part) == 0) {
          items.emplace_back(part);
        }
      }
    }
    site.set_list(key(), items);
    return {};
  }

  const ObjectRef* target_;
  const AttributeRule* rule_;
};

}  // namespace

SettingKey ObjectRef::section() const {
  return object == Object::server ? SettingKey{}
                                  : SettingKey{object == Object::queue ? "queues" : "nodes", name};
}

Result<std::string> assign(ConfigEditor& site, const ObjectRef& target,
                           const Assignment& assignment) {
  const auto rules = rules_for(target.object);
  const auto rule = std::ranges::find(rules, lowercase(assignment.name),
                                      [](const AttributeRule& one) { return lowercase(one.name); });
  if (rule == rules.end()) {
    const bool asks_nothing =
        assignment.name == "acl_host_enable" && parse_flag(join(assignment.values, ",")) == false;
    return asks_nothing || (assignment.name == "ntype" && assignment.values == Values{"cluster"})
               ? Result<std::string>("that is always so")
               : unsupported("the attribute " + quote(assignment.name));
  }
  const AttributeBinding binding(target, *rule);
  Values values = assignment.values;
  if (assignment.change != Change::set) {
    DROVER_CHECK(binding.is_list() ? Result<>{} : unsupported("+= or -= on what is not a list"));
    const auto bare = [&](const std::string& value) { return value.substr(0, value.find('@', 1)); };
    values = binding.get(site);
    for (const std::string& value : assignment.values) {
      std::erase_if(values, [&](const std::string& old) { return bare(old) == bare(value); });
      assignment.change == Change::add ? values.push_back(value) : void();
    }
  }
  DROVER_CHECK(binding.set(site, values));
  return std::string(rule->form == ValueForm::no_effect ? rule->key : "");
}

Result<> create(ConfigEditor& site, const ObjectRef& target) {
  DROVER_CHECK(target.object == Object::server ? unsupported("making a server")
                                               : validate_plain_name(target.name));
  if (site.has_section(target.section())) {
    return fail(Fault::conflict, "{} already exists", quote(target.name));
  }
  site.add_section(target.section());
  if (target.object == Object::queue) {
    site.set_bare(target.section() / "enabled", "false");
    site.set_bare(target.section() / "started", "false");
  }
  return {};
}

SiteAttributes attributes_in(const ConfigEditor& site, const ObjectRef& target) {
  SiteAttributes attributes;
  for (const AttributeRule& rule : rules_for(target.object)) {
    if (Values values = AttributeBinding(target, rule).get(site); !values.empty()) {
      attributes.emplace_back(rule.name, std::move(values));
    }
  }
  return attributes;
}

std::vector<Attribute> listed(const SiteAttributes& attributes) {
  std::vector<Attribute> lines;
  for (const auto& [name, values] : attributes) {
    lines.push_back({name, join(values, ",")});
  }
  return lines;
}

}  // namespace drover::frontend::pbs
