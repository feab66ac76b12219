#include "dialects/import/maui_file.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/import/sources.hpp"
#include "os/files.hpp"

namespace drover::frontend::import {
namespace {

void add_entries(std::vector<MauiEntry>& entries, const std::string& place, std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  const auto [name, id] = cut(words.front(), '[');
  MauiEntry entry{place, std::string(line), uppercase(name),
                  std::string(cut(id.value_or(""), ']').first)};
  entry.value = join({words.begin() + 1, words.end()}, " ");
  if (entry.name.starts_with("SR") && entry.name != "SRCFG") {
    entry.attribute = std::exchange(entry.name, "SRCFG").substr(2);
  }
  if (!entry.name.ends_with("CFG") || !entry.attribute.empty() || words.size() == 1) {
    entries.push_back(std::move(entry));
    return;
  }
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto [attribute, value] = cut(*word, '=');
    // A word with no equals sign continues a list that has blanks in it.
    if (!value && word != words.begin() + 1) {
      entries.back().value += fmt::format(" {}", *word);
      entries.back().text += fmt::format(" {}", *word);
      continue;
    }
    // The user's name in MAXPROC[USER:ann] keeps its case.
    const size_t colon = std::min(attribute.find(':'), attribute.size());
    entries.push_back({place, fmt::format("{} {}", words.front(), *word), entry.name, entry.id,
                       uppercase(attribute.substr(0, colon)) + std::string(attribute.substr(colon)),
                       std::string(value.value_or(""))});
  }
}

}  // namespace

Result<std::vector<MauiEntry>> read_maui_entries(const std::string& path, size_t depth) {
  constexpr size_t kDeepest = 4;
  constexpr size_t kMostEntries = 200'000;
  DROVER_TRY(const std::string text, read_text(path, limits::kScript));
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<MauiEntry> entries;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string place = fmt::format("{}:{}", path, i + 1);
    if (const std::vector<std::string_view> words = words_of(lines[i]);
        words.size() == 2 && words[0] == "#INCLUDE") {
      const auto included =
          depth < kDeepest && entries.size() < kMostEntries
              ? read_maui_entries(os::Path(path).parent_path() / words[1], depth + 1)
              : fail(Fault::over_limit, "files are included too deeply, or too often");
      if (!included) {
        return fail_at(place, included.error());
      }
      entries.insert(entries.end(), included->begin(), included->end());
    }
    std::string line(trim(cut(lines[i], '#').first));
    while (line.ends_with('\\') && i + 1 < lines.size()) {
      line.back() = ' ';
      line += trim(cut(lines[++i], '#').first);
    }
    if (!trim(line).empty()) {
      add_entries(entries, place, line);
    }
  }
  return entries;
}

std::vector<std::string> maui_list(std::string_view value) {
  const std::string blanks = replace_all(replace_all(value, ":", " "), ",", " ");
  const std::vector<std::string_view> items = words_of(blanks);
  return {items.begin(), items.end()};
}

}  // namespace drover::frontend::import
