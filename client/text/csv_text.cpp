#include "client/text/csv_text.hpp"

#include "core/base/text.hpp"

namespace drover::frontend {

std::string csv_text(const std::string& text) {
  const std::string safe = (text.find_first_of("=+-@") == 0 ? "'" : "") + printable(text);
  return safe.find_first_of("\",; ") == std::string::npos
             ? safe
             : '"' + replace_all(safe, "\"", "\"\"") + '"';
}

}  // namespace drover::frontend
