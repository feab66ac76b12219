#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace drover::cli {

/// A job script as a Unix node needs it: no byte-order mark, and lines that end in LF alone.
struct Script {
  std::string path;  ///< "-" for standard input.
  std::string text;

  [[nodiscard]] std::string base_name() const;
  /// The text with its #! line first, where the kernel looks for it.
  [[nodiscard]] std::string runnable() const;
};

Result<Script> read_script(const std::string& path);
Result<Script> make_script(std::string path, std::string_view bytes);

struct Directive {
  std::string place;  ///< "job.sh:3".
  std::vector<std::string> words;
};

/// The lines that start with `prefix`, above the script's first command. Lines that look meant as
/// directives but are not, add to `warnings`.
Result<std::vector<Directive>> scan_directives(const Script& script, std::string_view prefix,
                                               std::vector<std::string>& warnings);

}  // namespace drover::cli
