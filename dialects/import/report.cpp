#include "dialects/import/report.hpp"

#include <algorithm>
#include <array>

#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::import {
namespace {

constexpr std::array kVerdicts = {"carried over", "without effect", "unsupported"};

}  // namespace

void ImportReport::add(std::string place, const std::string& text,
                       const Result<ImportResult>& result) {
  const std::vector<std::string_view> words = words_of(text);
  all_.push_back({std::move(place), join({words.begin(), words.end()}, " "),
                  result ? *result
                         : ImportResult{ImportVerdict::unsupported,
                                        replace_all(result.error().message, "; remove it", "")}});
}

void ImportReport::revise(const std::string& place, const ImportResult& result) {
  for (ReportEntry& entry : all_) {
    if (entry.place == place && entry.result.verdict == ImportVerdict::carried_over) {
      entry.result = result;
    }
  }
}

void ImportReport::print(bool as_json) const {
  constexpr std::array kColours = {Colour::green, Colour::dim, Colour::red};
  json::List list;
  std::array<size_t, kVerdicts.size()> counts{};
  for (const auto& [place, text, result] : all_) {
    const size_t verdict = value_of(result.verdict);
    ++counts.at(verdict);
    as_json ? list.add(json::Object()
                           .add("place", place)
                           .add("text", text)
                           .add("verdict", kVerdicts.at(verdict))
                           .add("note", json::unless_empty(result.note))
                           .text())
            : frontend::print(fmt::format(
                  "{}: {}: {}{}\n", escape_bytes(place),
                  paint(kVerdicts.at(verdict), kColours.at(verdict)), escape_bytes(text),
                  result.note.empty() ? "" : " (" + escape_bytes(result.note) + ")"));
  }
  as_json ? list.close()
          : frontend::print(fmt::format("\n{} carried over, {} without effect, {} unsupported.\n",
                                        counts[0], counts[1], counts[2]));
}

}  // namespace drover::frontend::import
