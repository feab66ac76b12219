#include "dialects/pbs/commands/records.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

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
                               [](const SharedVariables& all) {
                                 std::string text;
                                 for (const Variable& one : all->variables) {
                                   text.append(text.empty() ? "" : ",")
                                       .append(escape_bytes(one.name, ",\\"))
                                       .append("=")
                                       .append(escape_bytes(one.value, ",\\"));
                                 }
                                 return text;
                               }},
                    attribute.value);
}

bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; }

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
    const bool fits = column + piece.size() <= kLastColumn;
    if (fits) {
      text += piece;
      column += static_cast<size_t>(std::ranges::count_if(piece, starts_character));
    }
    for (const char c : fits ? "" : piece) {
      // A line never breaks inside a UTF-8 character, since programs decode lines before they join
      // them.
      if (starts_character(c) && column++ > kLastColumn) {
        text += "\n\t";
        column = kAfterTab + 1;
      }
      text += c;
    }
    value.remove_prefix(piece.size());
  }
  return text;
}

std::string_view group_of(const Attribute& attribute) { return cut(attribute.name, '.').first; }

/// Whether the attributes of each group, such as Resource_List, follow each other.
bool is_grouped(std::span<const Attribute> attributes) {
  std::vector<std::string_view> seen;
  for (size_t i = 0; i < attributes.size(); ++i) {
    const auto [group, inner] = cut(attributes[i].name, '.');
    if (inner && (i == 0 || group_of(attributes[i - 1]) != group)) {
      if (std::ranges::count(seen, group) > 0) {
        return false;
      }
      seen.push_back(group);
    }
  }
  return true;
}

/// Most attributes of a job are the same as those of the job before. So this keeps the last text of
/// each group of attributes, and makes a new one only if the group has changed.
class CachingWriter : public RecordWriter {
 protected:
  /// Appends the text of each run of attributes that have the same group.
  void append_groups(std::span<const Attribute> rest, std::string_view separator, std::string& to) {
    for (size_t place = 0; !rest.empty(); ++place) {
      const std::string_view name = group_of(rest.front());
      size_t size = 1;
      while (size < rest.size() && group_of(rest[size]) == name) {
        ++size;
      }
      Group& group = groups_[std::string(name)];
      if (!std::ranges::equal(rest.first(size), group.attributes)) {
        group.attributes.assign(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(size));
        group.text = text_of_group(group.attributes);
      }
      to.append(place == 0 ? "" : separator).append(group.text);
      rest = rest.subspan(size);
    }
  }

  /// The same for a format that has each group only once, wherever its attributes are.
  void append_nested(std::span<const Attribute> all, std::string_view separator, std::string& to) {
    is_grouped(all) ? append_groups(all, separator, to)
                    : static_cast<void>(to += text_of_group(all));
  }

 private:
  struct Group {
    std::vector<Attribute> attributes;
    std::string text;
  };

  [[nodiscard]] virtual std::string text_of_group(std::span<const Attribute> group) const = 0;

  std::unordered_map<std::string, Group> groups_;
};

class TextWriter final : public CachingWriter {
 public:
  TextWriter(std::string title, size_t indent, bool wraps)
      : title_(std::move(title)), indent_(indent), wraps_(wraps) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    record_.assign(title_).append(name).append("\n");
    append_groups(attributes, "", record_);
    print(record_.append("\n"));
  }

 private:
  [[nodiscard]] std::string text_of_group(std::span<const Attribute> group) const override {
    std::string lines;
    for (const Attribute& attribute : group) {
      const size_t start = lines.size();
      lines.append(indent_, ' ').append(escape_bytes(attribute.name)).append(" = ");
      const std::string text = text_of(attribute, false);
      lines.append(wraps_ ? wrapped(text, lines.size() - start) : text).append("\n");
    }
    return lines;
  }

  std::string record_;
  std::string title_;
  size_t indent_;
  bool wraps_;
};

class XmlWriter final : public CachingWriter {
 public:
  XmlWriter(std::string element, std::string name_element)
      : element_(std::move(element)), name_element_(std::move(name_element)) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    open();
    record_.assign("<").append(element_).append(">");
    record_ += text_of_group({{Attribute{name_element_, name}}});
    append_nested(attributes, "", record_);
    print(record_.append("</").append(element_).append(">"));
  }

  void close() override {
    open();
    print("</Data>\n");
  }

 private:
  struct StringOutput final : pugi::xml_writer {
    std::string text;

    void write(const void* data, size_t size) override {
      text.append(static_cast<const char*>(data), size);
    }
  };

  [[nodiscard]] std::string text_of_group(std::span<const Attribute> group) const override {
    pugi::xml_document document;  // NOLINT(misc-const-correctness): its nodes change it.
    for (const Attribute& attribute : group) {
      const auto [outer, inner] = cut(attribute.name, '.');
      const pugi::xml_node node = child_of(document.root(), outer);
      (inner ? child_of(node, *inner) : node).text() = text_of(attribute, true).c_str();
    }
    StringOutput output;
    document.print(output, "", pugi::format_raw);
    return std::move(output.text);
  }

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

  std::string record_;
  std::string element_;
  std::string name_element_;
  bool is_open_ = false;
};

class Json final : public CachingWriter {
 public:
  explicit Json(std::string group) : group_(std::move(group)) {}

  void add(const std::string& name, const std::vector<Attribute>& attributes) override {
    record_ =
        std::exchange(is_open_, true) ? ",\n" : fmt::format("{},\n\"{}\":{{\n", heading(), group_);
    record_.append(json::Json(name).dump()).append(attributes.empty() ? ":{" : ":{\n");
    append_nested(attributes, ",\n", record_);
    print(record_.append(attributes.empty() ? "}" : "\n}"));
  }

  void close() override { print(is_open_ ? "\n}}\n" : heading() + "}\n"); }

 private:
  [[nodiscard]] std::string text_of_group(std::span<const Attribute> group) const override {
    json::Json record = json::Json::object();
    for (const Attribute& attribute : group) {
      const auto [name, inner] = cut(attribute.name, '.');
      if (const auto* variables = std::get_if<SharedVariables>(&attribute.value)) {
        add_variables(record, **variables);
      } else {
        json::Json& outer = record[std::string(name)];
        (inner ? outer[escape_bytes(*inner)] : outer) =
            value_of(inner.value_or(name), text_of(attribute, false));
      }
    }
    // The braces are taken off, each with its newline.
    const std::string object = record.dump(4);
    return object.substr(2, object.size() - 4);
  }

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

  std::string record_;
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
