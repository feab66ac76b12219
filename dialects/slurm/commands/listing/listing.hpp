#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/options.hpp"
#include "dialects/slurm/commands/listing/columns.hpp"
#include "dialects/slurm/commands/listing/sort_keys.hpp"

// Sorts and prints the lines of squeue and sinfo. A Subject is what one line is about.

namespace drover::frontend::slurm {

template <class Subject>
struct Field {
  char letter = 0;
  std::string_view name;
  std::string_view title;
  std::string (*value)(const Subject&) = nullptr;
  Ordering ordering = Ordering::numbers;
  Overflow overflow = Overflow::cut;
  std::string_view when_unused;

  /// A field for a feature that Drover lacks. It shows what Slurm shows if the feature is not used.
  static constexpr Field unused(char letter, std::string_view name, std::string_view title,
                                std::string_view text) {
    return {letter, name, title, nullptr, Ordering::text, Overflow::cut, text};
  }

  [[nodiscard]] std::string of(const Subject& subject) const {
    return value == nullptr ? std::string(when_unused) : value(subject);
  }
};

/// Finds a field by its letter or its name. Returns null if there is none.
template <class Subject>
const Field<Subject>* find_field(std::span<const Field<Subject>> fields, std::string_view key) {
  const auto found = std::ranges::find_if(fields, [&](const Field<Subject>& one) {
    return key.size() == 1 ? one.letter == key.front() : one.name == key;
  });
  return found == fields.end() ? nullptr : &*found;
}

template <class Subject>
class Listing {
 public:
  using Fields = std::span<const Field<Subject>>;

  /// Takes the columns from --Format or --format, and the order from --sort.
  static Result<Listing> from(const ParsedArguments& words, Fields fields,
                              std::string_view usual_format, std::string_view usual_order) {
    Listing listing;
    const std::string format = words.value('o').value_or(std::string(usual_format));
    DROVER_TRY(listing.columns_, words.has('O')     ? parse_name_format(*words.value('O'))
                                 : format == "%all" ? parse_letter_format(every_letter(fields))
                                                    : parse_letter_format(format));
    for (Column& column : listing.columns_) {
      DROVER_TRY(listing.fields_.emplace_back(),
                 column.field.empty() ? nullptr : known_field(fields, column.field));
      column.overflow = column.field.empty() ? Overflow::cut : listing.fields_.back()->overflow;
    }
    for (const auto& [key, is_reversed] :
         parse_sort_keys(words.value('S').value_or(std::string(usual_order)))) {
      DROVER_TRY(const Field<Subject>* field, known_field(fields, key));
      listing.order_.emplace_back(field, is_reversed);
    }
    return listing;
  }

  /// The field of each column, which is null for a column that has only text.
  [[nodiscard]] const std::vector<const Field<Subject>*>& fields() const { return fields_; }

  /// Whether any of these fields is shown or sorted by.
  [[nodiscard]] bool uses(std::string_view names) const {
    const auto is_named = [&](const Field<Subject>* one) {
      return one != nullptr && is_one_of(one->name, names);
    };
    return std::ranges::any_of(fields_, is_named) ||
           std::ranges::any_of(order_, is_named, &Key::first);
  }

  /// Sets the widths that depend on the values. Call it before add().
  void fit(std::span<const Subject> subjects) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].fits_values) {
        columns_[i].width = std::max(columns_[i].width, fields_[i]->title.size());
        for (const Subject& subject : subjects) {
          columns_[i].width = std::max(columns_[i].width, fields_[i]->of(subject).size());
        }
      }
    }
  }

  /// Lines with equal keys are ordered by `rank`, and then as they were added.
  void add(const Subject& subject, int64_t rank = 0) {
    for (const auto& [field, is_reversed] : order_) {
      keys_.push_back(sort_key(field->of(subject), field->ordering));
    }
    const size_t start = text_.size();
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].append(text_, fields_[i] == nullptr ? "" : fields_[i]->of(subject));
    }
    text_ += '\n';
    lines_.push_back({rank, start, text_.size() - start});
  }

  void print_header() const {
    std::string header;
    for (size_t i = 0; i < columns_.size(); ++i) {
      Column column = columns_[i];
      column.overflow = column.overflow == Overflow::show ? Overflow::cut : column.overflow;
      column.append(header, fields_[i] == nullptr ? "" : fields_[i]->title);
    }
    print(header + "\n");
  }

  void print_lines() const {
    std::vector<size_t> positions(lines_.size());
    std::iota(positions.begin(), positions.end(), 0);
    const auto precedes = [this](size_t one, size_t other) { return comes_first(one, other); };
    if (!std::ranges::is_sorted(positions, precedes)) {
      std::ranges::sort(positions, precedes);
    }
    for (const size_t position : positions) {
      print(std::string_view(text_).substr(lines_[position].start, lines_[position].size));
    }
  }

 private:
  using Key = std::pair<const Field<Subject>*, bool>;
  struct Line {
    int64_t rank = 0;
    size_t start = 0;
    size_t size = 0;
  };

  static Result<const Field<Subject>*> known_field(Fields fields, std::string_view key) {
    if (const auto* field = find_field(fields, key)) {
      return field;
    }
    return fail(Fault::invalid, "Invalid job format specification: there is no field {}",
                quote(key));
  }

  static std::string every_letter(Fields fields) {
    std::string format;
    for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyz"
                                              "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
      if (find_field(fields, {&letter, 1}) != nullptr) {
        format += fmt::format("{}%{}", format.empty() ? "" : "|", letter);
      }
    }
    return format;
  }

  [[nodiscard]] bool comes_first(size_t one, size_t other) const {
    const size_t count = order_.size();
    for (size_t i = 0; i < count; ++i) {
      const auto& [field, is_reversed] = order_[i];
      if (const int order =
              compare_keys(keys_[(one * count) + i], keys_[(other * count) + i], field->ordering);
          order != 0) {
        return (order < 0) != is_reversed;
      }
    }
    return std::pair(lines_[one].rank, one) < std::pair(lines_[other].rank, other);
  }

  std::vector<Column> columns_;
  std::vector<const Field<Subject>*> fields_;
  std::vector<Key> order_;
  std::vector<Line> lines_;
  std::vector<std::string> keys_;  ///< Each line has one for each item of `order_`.
  std::string text_;
};

}  // namespace drover::frontend::slurm
