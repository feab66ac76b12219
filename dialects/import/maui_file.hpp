#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"

namespace drover::frontend::import {

/// One parameter of maui.cfg, or one attribute in a line such as "USERCFG[ann] MAXJOB=4
/// PRIORITY=1".
struct MauiEntry {
  std::string place;
  std::string text;
  std::string name;  ///< In upper case, as is the attribute.
  std::string id;
  std::string attribute;
  std::string value;
};

/// Reads a maui.cfg and the files that it includes. Old spellings are converted: SRDAYS[x] becomes
/// SRCFG[x] DAYS=.
Result<std::vector<MauiEntry>> read_maui_entries(const std::string& path, size_t depth = 0);

/// Splits a value at colons, commas and blanks.
std::vector<std::string> maui_list(std::string_view value);

}  // namespace drover::frontend::import
