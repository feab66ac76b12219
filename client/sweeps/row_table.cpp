#include "client/sweeps/row_table.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>

#include "client/sweeps/csv.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/sweep.hpp"
#include "os/files.hpp"

namespace drover::frontend {
namespace {

Result<std::string> read_table_text(const std::string& path) {
  DROVER_TRY(std::string text, path == "-"
                                   ? os::read_all(STDIN_FILENO, "the table", limits::kRequest)
                                   : os::read_file(path, limits::kRequest));
  if (text.starts_with("PK\x03\x04")) {
    return fail(Fault::malformed, "{} is a workbook; save its sheet as CSV in UTF-8", quote(path));
  }
  if (text.find('\0') != std::string::npos || text.starts_with("\xFF\xFE")) {
    return fail(Fault::malformed, "{} is UTF-16, or is not text; save it as CSV or text in UTF-8",
                quote(path));
  }
  return text;
}

/// Visits each line that is not blank, with its number. A line may end in LF, CRLF or CR.
Result<> for_each_line(std::string_view text,
                       const std::function<Result<>(std::string_view)>& visit) {
  const char end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  size_t number = 0;
  for (std::optional<std::string_view> rest = text; rest;) {
    std::string_view line;
    std::tie(line, rest) = cut(*rest, end);
    ++number;
    line = without_bom(line.substr(0, line.find_last_not_of('\r') + 1));
    if (const Result<> visited = trim(line).empty() ? Result<>{} : visit(line); !visited) {
      return fail_at(fmt::format("line {}", number), visited.error());
    }
  }
  return {};
}

/// The separator that a header has most of, outside quotes. A tab goes before the others, since
/// headings may have commas and never have tabs.
char separator_of(std::string_view header, bool is_tsv) {
  constexpr std::string_view kSeparators = ",\t;|";
  std::array<size_t, kSeparators.size()> counts{};
  bool is_quoted = false;
  for (const char c : header) {
    is_quoted = is_quoted != (c == '"');
    if (const size_t kind = kSeparators.find(c); !is_quoted && kind != std::string_view::npos) {
      ++counts.at(kind);
    }
  }
  const auto* most = std::ranges::max_element(counts);
  return counts[1] > 0 || (is_tsv && *most == 0)
             ? '\t'
             : kSeparators[static_cast<size_t>(most - counts.begin())];
}

/// Finds how the fractions among an object's values are spelt, so that 1.10 does not become 1.1.
struct NumberSpellings {
  using Json = nlohmann::json;

  [[nodiscard]] bool number_float(double /*value*/, const std::string& text) const {
    if (depth == 1) {
      (*object)[last_key] = text;
    }
    return true;
  }
  bool key(const std::string& name) {
    last_key = name;
    return true;
  }
  bool start_object(size_t /*size*/) { return ++depth > 0; }
  bool start_array(size_t /*size*/) { return ++depth > 0; }
  bool end_object() { return depth-- > 0; }
  bool end_array() { return depth-- > 0; }
  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool number_integer(int64_t /*value*/) { return true; }
  static bool number_unsigned(uint64_t /*value*/) { return true; }
  static bool string(const std::string& /*value*/) { return true; }
  static bool binary(const Json::binary_t& /*value*/) { return true; }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

  Json* object;
  size_t depth = 0;
  std::string last_key;
};

bool is_utf8(const std::string& text) {
  using Json = nlohmann::json;
  const auto with = [&](Json::error_handler_t handler) {
    return Json(text).dump(-1, ' ', false, handler);
  };
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }) ||
         with(Json::error_handler_t::ignore) == with(Json::error_handler_t::replace);
}

}  // namespace

/// Takes the records of CSV or TSV. Spreadsheets also save empty rows and columns, which it drops.
class RowTable::Delimited {
 public:
  explicit Delimited(RowTable& table) : table_(&table) {}

  Result<> read(std::string_view text, bool is_tsv) {
    text = without_bom(text);
    text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
    const std::string_view first = text.substr(0, text.find_first_of("\r\n"));
    // Excel reads the separator from such a line.
    const bool names_separator = first.size() == 5 && lowercase(first).starts_with("sep=");
    const char separator = names_separator ? first.back() : separator_of(first, is_tsv);
    return read_csv(text.substr(names_separator ? first.size() : 0), separator,
                    std::bind_front(&Delimited::take, this));
  }

 private:
  Result<> take(std::vector<std::string>& fields) {
    if (std::ranges::all_of(fields, &std::string::empty)) {
      return {};
    }
    const Result<> taken = header_.empty() ? take_header(fields) : take_row(fields);
    return taken ? taken
                 : fail_at(rows_ == 0 ? "the header"
                                      : fmt::format("row {} ({})", rows_, quote(fields.front())),
                           taken.error());
  }

  Result<> take_header(const std::vector<std::string>& fields) {
    header_ = fields;
    while (header_.back().empty()) {
      header_.pop_back();
    }
    DROVER_CHECK(check_text(header_));
    if (const auto number = std::ranges::find_if(
            header_,
            [](const std::string& one) { return parse_integer<int64_t>(one).has_value(); });
        number != header_.end()) {
      warn(fmt::format(
          "the heading {} looks like a value; the first line names the columns, and is not run",
          *number));
    }
    return table_->set_columns(header_);
  }

  Result<> take_row(std::vector<std::string>& fields) {
    ++rows_;
    const size_t given = fields.size();
    while (fields.size() > header_.size() && fields.back().empty()) {
      fields.pop_back();
    }
    if (fields.size() != header_.size()) {
      return fail(Fault::malformed,
                  "it has {}, and the header names {}; the first line must name each column, and a "
                  "value with a separator needs quotes",
                  counted(given < header_.size() ? given : fields.size(), "value"),
                  counted(header_.size(), "column"));
    }
    if (std::ranges::equal(fields, header_, [](const std::string& one, const std::string& other) {
          return without_bom(one) == other;
        })) {
      return fail(Fault::malformed, "it repeats the header; remove that line");
    }
    DROVER_CHECK(check_text(fields));
    for (const std::string& value : fields) {
      DROVER_CHECK(table_->add(value));
    }
    return {};
  }

  static Result<> check_text(const std::vector<std::string>& fields) {
    return std::ranges::all_of(fields, is_utf8)
               ? Result<>{}
               : fail(Fault::malformed, "it is not in UTF-8; save the table as 'CSV UTF-8'");
  }

  RowTable* table_;
  std::vector<std::string> header_;
  size_t rows_ = 0;
};

Result<> RowTable::set_columns(const std::vector<std::string>& headings) {
  for (const std::string& heading : headings) {
    const std::string name = column_name(heading);
    // R and pandas write their row names under an empty heading.
    columns_.push_back(name.empty() ? fmt::format("column_{}", columns_.size() + 1) : name);
  }
  return validate(Sweep{columns_});
}

Result<> RowTable::add(std::string_view value) {
  // A value takes at least two more bytes in the request.
  if (ends_.size() == size_t{limits::kArrayMembers} * columns_.size() ||
      text_.size() + value.size() + (2 * ends_.size()) > limits::kRequest.count) {
    return fail(Fault::over_limit, "a table may have {} rows, and take {}; submit it in parts",
                limits::kArrayMembers, format_size(limits::kRequest));
  }
  ends_.push_back(static_cast<uint32_t>(text_.append(value).size()));
  return {};
}

Result<> RowTable::add_object(const nlohmann::json& object) {
  if (!object.is_object() || object.empty()) {
    return fail(Fault::malformed, R"(each row must be an object, as in {{"sample":"a"}})");
  }
  if (columns_.empty()) {
    for (const auto& [key, value] : object.items()) {
      keys_.push_back(key);
    }
    DROVER_CHECK(set_columns(keys_));
  }
  for (const std::string& key : keys_) {
    const auto value = object.find(key);
    if (value == object.end() || object.size() != keys_.size()) {
      return fail(Fault::malformed,
                  "its keys are not those of the first row, which has {}; give null for no value",
                  printable(join(keys_, ", ")));
    }
    DROVER_CHECK(value->is_string() ? add(value->get_ref<const std::string&>())
                                    : add(value->is_null() ? "" : value->dump()));
  }
  return {};
}

Result<> RowTable::read_json_lines(std::string_view text) {
  return for_each_line(text, [this](std::string_view line) -> Result<> {
    // Writing a nested value out again recurses, and this keeps that within the stack.
    constexpr ptrdiff_t kMostBrackets = 1000;
    if (line.size() > 2 * limits::kRow.count ||
        std::ranges::count_if(line, [](char c) { return c == '[' || c == '{'; }) > kMostBrackets) {
      return fail(Fault::over_limit,
                  "a row may take {}, and have {} brackets; put its data in a file",
                  format_size(limits::kRow), kMostBrackets);
    }
    nlohmann::json object = nlohmann::json::parse(line, nullptr, false);
    if (object.is_object() && std::ranges::any_of(object, &nlohmann::json::is_number_float)) {
      NumberSpellings spellings{&object};
      nlohmann::json::sax_parse(line, &spellings);
    }
    return object.is_discarded()
               ? fail(Fault::malformed,
                      "it is not valid JSON in UTF-8; each row is one object on one line")
               : add_object(object);
  });
}

Result<RowTable> RowTable::finish(std::string_view name) && {
  if (ends_.empty()) {
    return fail(Fault::invalid, "{} has no rows{}", name,
                columns_.empty() || columns_ == std::vector<std::string>{"line"}
                    ? ""
                    : " below its header");
  }
  return std::move(*this);
}

Result<RowTable> RowTable::read(const std::string& path) {
  DROVER_TRY(const std::string text, read_table_text(path));
  RowTable table;
  const std::string_view start = trim(without_bom(text));
  if (start.starts_with("[{") || start.starts_with("[\n") || start.starts_with("[\r")) {
    return fail(Fault::malformed,
                "{} is a JSON list; write one object on each line, as jq -c '.[]' does",
                quote(path));
  }
  const Result<> read = start.starts_with('{')
                            ? table.read_json_lines(text)
                            : Delimited(table).read(text, lowercase(path).ends_with(".tsv"));
  return read ? std::move(table).finish(quote(path)) : fail_at(printable(path), read.error());
}

Result<RowTable> RowTable::read_lines(const std::string& path) {
  DROVER_TRY(const std::string text, read_table_text(path));
  RowTable table;
  table.columns_ = {"line"};
  const Result<> read = for_each_line(text, std::bind_front(&RowTable::add, &table));
  return read ? std::move(table).finish(quote(path)) : fail_at(printable(path), read.error());
}

Result<RowTable> RowTable::of_objects(const nlohmann::json& list) {
  RowTable table;
  for (size_t number = 0; const nlohmann::json& object : list) {
    ++number;
    const bool is_flat = std::ranges::none_of(object, &nlohmann::json::is_structured);
    if (const Result<> added =
            is_flat ? table.add_object(object)
                    : fail(Fault::unsupported,
                           "its values must be strings, numbers, true, false or null");
        !added) {
      return fail_at(fmt::format("row {}", number), added.error());
    }
  }
  return std::move(table).finish(R"("each")");
}

void RowTable::get(uint32_t position, std::vector<std::string>& values) const {
  values.resize(columns_.size());
  for (size_t cell = position * columns_.size(); std::string & value : values) {
    const uint32_t begin = cell == 0 ? 0 : ends_[cell - 1];
    value.assign(text_, begin, ends_[cell++] - begin);
  }
}

}  // namespace drover::frontend
