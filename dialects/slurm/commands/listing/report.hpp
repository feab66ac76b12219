#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/slurm/commands/listing/columns.hpp"

// Prints the tables of Slurm's accounting commands: sacct, sstat, sacctmgr and sshare.

namespace drover::frontend::slurm {

template <class Subject>
struct ReportField {
  std::string_view name;
  int width = 0;  ///< A negative width aligns the column to the left.
  /// This is null for something that Drover does not have or measure, whose column stays empty.
  std::string (*value)(const Subject&) = nullptr;
  std::string_view title;  ///< If this is empty, the name is the title.
};

template <class Subject>
class Report {
 public:
  using Fields = std::span<const ReportField<Subject>>;

  /// `format` is a list such as "JobID,State%20", in which names may be shortened. The options
  /// called parsable, parsable2, delimiter and noheader decide the style.
  static Result<Report> from(const ParsedArguments& words, Fields fields, std::string_view format) {
    Report report;
    if (words.has("parsable") || words.has("parsable2")) {
      report.delimiter_ = words.value("delimiter").value_or("|");
    }
    report.ends_with_delimiter_ = !words.has("parsable2");
    report.has_header_ = !words.has("noheader");
    const std::string list = replace_all(format, ",", " ");
    for (const std::string_view item : words_of(list)) {
      if (lowercase(item) == "all") {
        report.fields_.insert(report.fields_.end(), fields.begin(), fields.end());
      } else {
        DROVER_TRY(report.fields_.emplace_back(), parse_field(fields, item));
      }
    }
    return report;
  }

  /// Prints what --helpformat does.
  static void print_names(Fields fields) {
    constexpr size_t kPerLine = 4;
    for (size_t i = 0; i < fields.size(); ++i) {
      const bool ends_line = (i + 1) % kPerLine == 0 || i + 1 == fields.size();
      print(fmt::format("{:<19}{}", fields[i].name, ends_line ? '\n' : ' '));
    }
  }

  [[nodiscard]] bool shows(std::string_view name) const {
    return std::ranges::count(fields_, name, &ReportField<Subject>::name) > 0;
  }

  void print_header() const {
    if (!has_header_) {
      return;
    }
    print_cells([&](const ReportField<Subject>& one) {
      const std::string_view title = one.title.empty() ? one.name : one.title;
      return std::string(width_of(one) == 0 ? title : title.substr(0, width_of(one)));
    });
    if (!delimiter_) {
      print_cells([&](const ReportField<Subject>& one) { return std::string(width_of(one), '-'); });
    }
  }

  void print_line(const Subject& subject) const {
    print_cells([&](const ReportField<Subject>& one) {
      return one.value == nullptr ? std::string() : one.value(subject);
    });
  }

 private:
  static Result<ReportField<Subject>> parse_field(Fields fields, std::string_view item) {
    const auto [written, width] = cut(item, '%');
    const std::string start = lowercase(written);
    const auto name_of = [](const ReportField<Subject>& one) { return lowercase(one.name); };
    auto found = std::ranges::find(fields, start, name_of);
    if (found == fields.end()) {
      found = std::ranges::find_if(
          fields, [&](const std::string& name) { return name.starts_with(start); }, name_of);
    }
    const auto columns = width ? parse_integer<int16_t>(*width) : std::nullopt;
    if (found == fields.end() || start.empty() || (width && !columns)) {
      return fail(Fault::invalid, "Invalid field requested: {}; --helpformat lists them",
                  quote(item));
    }
    ReportField<Subject> field = *found;
    field.width = columns ? *columns : field.width;
    return field;
  }

  [[nodiscard]] size_t width_of(const ReportField<Subject>& field) const {
    return delimiter_ ? 0 : static_cast<size_t>(std::abs(field.width));
  }

  template <class Text>
  void print_cells(const Text& text_of) const {
    std::string line;
    for (const ReportField<Subject>& one : fields_) {
      const std::string text = text_of(one);
      const size_t width = width_of(one);
      if (width > 0 && visible_width(text) > width) {
        Column{.width = width - 1}.append(line, width > 1 ? text : "");
        line += '+';
      } else {
        Column{.width = width, .is_right = one.width > 0}.append(line, text);
      }
      if (ends_with_delimiter_ || &one != &fields_.back()) {
        line += delimiter_ ? std::string_view(*delimiter_) : " ";
      }
    }
    print(line += '\n');
  }

  std::vector<ReportField<Subject>> fields_;
  std::optional<std::string> delimiter_;
  bool ends_with_delimiter_ = true;
  bool has_header_ = true;
};

}  // namespace drover::frontend::slurm
