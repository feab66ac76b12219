#pragma once

#include <string>

namespace drover::frontend {

/// Quotes a value for CSV. One that a spreadsheet would take for a formula gets an apostrophe
/// before it.
std::string csv_text(const std::string& text);

}  // namespace drover::frontend
