#include "dialects/pbs/commands/records.hpp"

#include <pugixml.hpp>

#include <iostream>

#include "client/connection/local_host.hpp"
#include "client/json/json_object.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr const char* kDate = "%a %b %e %H:%M:%S %Y";

/// Formats an attribute's value. Commas and backslashes in variables are escaped, so that two
/// different lists never give the same text.
std::string text_of(const Attribute& attribute, bool dates_as_seconds) {
  return std::visit(Overloaded{[](const std::string& text) { return escape_bytes(text); },
                               [&](Time time) {
                                 return dates_as_seconds
                                            ? std::to_string(whole_seconds(time.time_since_epoch()))
                                            : format_local(time, kDate);
                               },
                               [](const Environment& all) {
                                 std::vector<std::string> items;
                                 items.reserve(all.variables.size());
                                 for (const Variable& one : all.variables) {
                                   items.push_back(escape_bytes(one.name + "=" + one.value, ",\\"));
                                 }
                                 return join(items, ",");
                               }},
                    attribute.value);
}

/// Wraps a value as Torque does: at its commas, and also within a piece that is still too long.
/// Programs undo this by deleting each newline with its tab.
std::string wrapped(std::string_view value, size_t column) {
  constexpr size_t kLastColumn = 77;
  constexpr size_t kAfterTab = 9;
  std::string text;
  while (!value.empty()) {
    const std::string_view piece = value.substr(0, std::min(value.find(','), value.size() - 1) + 1);
    if (!text.empty() && column + piece.size() >= kLastColumn) {
      text += "\n\t";
      column = kAfterTab;
    }
    for (const char c : piece) {
      // A line never breaks inside a UTF-8 character, since programs decode lines before they join
      // them.
      if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80U && column++ > kLastColumn) {
        text += "\n\t";
        column = kAfterTab + 1;
      }
      text += c;
    }
    value.remove_prefix(piece.size());
  }
  return text;
}

class TextWriter final : public RecordWriter {
 public:
  TextWriter(std::string title, size_t indent, bool wraps)
      : title_(std::move(title)), indent_(indent), wraps_(wraps) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    print(title_ + name + "\n");
    for (const Attribute& attribute : attributes) {
      const std::string label =
          fmt::format("{:{}}{} = ", "", indent_, escape_bytes(attribute.name));
      const std::string text = text_of(attribute, false);
      print(label + (wraps_ ? wrapped(text, label.size()) : text) + "\n");
    }
    print("\n");
  }

 private:
  std::string title_;
  size_t indent_;
  bool wraps_;
};

class XmlWriter final : public RecordWriter {
 public:
  XmlWriter(std::string element, std::string name_element)
      : element_(std::move(element)), name_element_(std::move(name_element)) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    open();
    pugi::xml_document document;
    pugi::xml_node element = document.append_child(element_.c_str());
    element.append_child(name_element_.c_str()).text() = name.c_str();
    for (const Attribute& attribute : attributes) {
      const auto [group, inner] = cut(attribute.name, '.');
      const pugi::xml_node node = child_of(element, group);
      (inner ? child_of(node, *inner) : node).text() = text_of(attribute, true).c_str();
    }
    element.print(std::cout, "", pugi::format_raw);
  }

  void close() override {
    open();
    print("</Data>\n");
  }

 private:
  /// Finds or adds a child element. Owners choose the names of their jobs' labels, so names are
  /// made into valid tags, or one job could break another user's document.
  static pugi::xml_node child_of(pugi::xml_node parent, std::string_view name) {
    std::string tag =
        name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0 ? "_" : "";
    for (const unsigned char c : name) {
      tag += std::isalnum(c) != 0 || c == '-' || c == '.' ? static_cast<char>(c) : '_';
    }
    const pugi::xml_node found = parent.child(tag.c_str());
    return found.empty() ? parent.append_child(tag.c_str()) : found;
  }

  void open() {
    if (!std::exchange(is_open_, true)) {
      print("<?xml version=\"1.0\"?>\n<Data>");
    }
  }

  std::string element_;
  std::string name_element_;
  bool is_open_ = false;
};

class Json final : public RecordWriter {
 public:
  explicit Json(std::string group) : group_(std::move(group)) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    json::Json record = json::Json::object();
    for (const Attribute& attribute : attributes) {
      const auto [group, inner] = cut(attribute.name, '.');
      if (const auto* variables = std::get_if<Environment>(&attribute.value)) {
        add_variables(record, *variables);
      } else {
        json::Json& outer = record[std::string(group)];
        (inner ? outer[escape_bytes(*inner)] : outer) =
            value_of(inner.value_or(group), text_of(attribute, false));
      }
    }
    print(std::exchange(is_open_, true) ? ",\n"
                                        : fmt::format("{},\n\"{}\":{{\n", heading(), group_));
    print(json::Json(name).dump() + ":" + record.dump(4));
  }

  void close() override { print(is_open_ ? "\n}}\n" : heading() + "}\n"); }

 private:
  static std::string heading() {
    std::string text = json::Object()
                           .add("timestamp", whole_seconds(os::now().time_since_epoch()))
                           .add("pbs_version", "23.06")
                           .add("pbs_server", local_host_settings().server_name)
                           .text();
    text.pop_back();
    return text;
  }

  /// Only known counts become numbers. Whatever a user has named stays text, even if it looks like
  /// a number.
  static json::Json value_of(std::string_view name, const std::string& text) {
    const auto number = parse_integer<int64_t>(text);
    const bool is_count =
        name.ends_with(" Jobs") ||
        is_one_of(name,
                  "Exit_status Priority ncpus ngpus nodect pcpus run_count array_index total_jobs");
    if (name == "jobs") {
      std::vector<std::string_view> ids =
          text.empty() ? std::vector<std::string_view>{} : split(text, ',');
      return std::vector<std::string>(ids.begin(), ids.end());
    }
    return number && is_count ? json::Json(*number) : json::Json(text);
  }

  /// JSON cannot hold bytes that are not UTF-8. Variables with such bytes are escaped, and listed
  /// under Escaped_Variables.
  static void add_variables(json::Json& record, const Environment& all) {
    json::Json values = json::Json::object();
    std::vector<std::string> escaped;
    for (const auto& [name, value, is_template, is_unset_if_empty] : all.variables) {
      if (is_utf8(name) && is_utf8(value)) {
        values[name] = value;
      } else {
        values[escaped.emplace_back(escape_bytes(name, "\\"))] = escape_bytes(value, "\\");
      }
    }
    record["Variable_List"] = std::move(values);
    if (!escaped.empty()) {
      record["Escaped_Variables"] = escaped;
    }
  }

  std::string group_;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<RecordWriter> text_records(std::string title, size_t indent, bool wraps) {
  return std::make_unique<TextWriter>(std::move(title), indent, wraps);
}

std::unique_ptr<RecordWriter> xml_records(std::string element, std::string name_element) {
  return std::make_unique<XmlWriter>(std::move(element), std::move(name_element));
}

std::unique_ptr<RecordWriter> json_records(std::string group) {
  return std::make_unique<Json>(std::move(group));
}

}  // namespace drover::frontend::pbs
