#include "client/sweeps/csv.hpp"

#include <csv.h>

#include <memory>

namespace drover::frontend {
namespace {

struct CsvState {
  const RecordVisitor* visit = nullptr;
  std::vector<std::string> fields;
  Result<> result;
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
}

}  // namespace

Result<> read_csv(std::string_view text, char separator, const RecordVisitor& visit) {
  constexpr size_t kPiece = 1U << 16U;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owned(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, kPiece);
  CsvState state{&visit};
  for (; !text.empty() && state.result; text.remove_prefix(std::min(kPiece, text.size()))) {
    const size_t size = std::min(kPiece, text.size());
    if (csv_parse(&parser, text.data(), size, on_field, on_record, &state) != size) {
      return fail(Fault::system, "{}", csv_strerror(csv_error(&parser)));
    }
  }
  if (state.result && csv_fini(&parser, on_field, on_record, &state) != 0) {
    return fail(Fault::malformed, R"(a quote is never closed; inside quotes, write a quote as "")");
  }
  return state.result;
}

}  // namespace drover::frontend
