#include "client/sweeps/csv.hpp"

#include <csv.h>

#include <memory>

namespace drover::frontend {
namespace {

struct CsvState {
  const RecordVisitor* visit = nullptr;
  std::vector<std::string> fields;
  Result<> result;
  size_t rows = 0;  ///< The complete ones, with the header.
};

void on_field(void* bytes, size_t size, void* state) {
  static_cast<CsvState*>(state)->fields.emplace_back(
      size == 0 ? "" : static_cast<const char*>(bytes), size);
}

void on_record(int /*terminator*/, void* opaque) {
  CsvState& state = *static_cast<CsvState*>(opaque);
  if (state.result) {
    state.result = (*state.visit)(state.fields);
  }
  state.fields.clear();
  ++state.rows;
}

bool has_quoted_field(std::string_view text, char separator) {
  for (size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    const size_t before = text.substr(0, at).find_last_not_of(' ');
    if (before == std::string_view::npos || text[before] == separator || text[before] == '\n' ||
        text[before] == '\r') {
      return true;
    }
  }
  return false;
}

}  // namespace

Result<> read_csv(std::string_view text, char separator, const RecordVisitor& visit) {
  constexpr size_t kPiece = 1U << 16U;
  csv_parser parser{};
  // A stray quote could swallow rows, unless the table quotes nothing, as with a value 5" in TSV.
  csv_init(&parser, has_quoted_field(text, separator) ? CSV_STRICT | CSV_STRICT_FINI : 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owned(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, kPiece);
  CsvState state{&visit};
  const auto stray_quote = [&](std::string_view what) {
    return fail(Fault::malformed,
                R"(row {}: {}; put the value in quotes, and write its own quotes as "")",
                state.rows, what);
  };
  for (; !text.empty() && state.result; text.remove_prefix(std::min(kPiece, text.size()))) {
    const size_t size = std::min(kPiece, text.size());
    if (csv_parse(&parser, text.data(), size, on_field, on_record, &state) != size) {
      DROVER_CHECK(state.result);
      return csv_error(&parser) == CSV_EPARSE
                 ? stray_quote("a quote is out of place")
                 : fail(Fault::system, "{}", csv_strerror(csv_error(&parser)));
    }
  }
  if (state.result && csv_fini(&parser, on_field, on_record, &state) != 0) {
    return stray_quote("a quote is never closed");
  }
  return state.result;
}

}  // namespace drover::frontend
