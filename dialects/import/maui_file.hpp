#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"

namespace drover::cli::import {

/// A parameter of maui.cfg, or one attribute of such a line as "USERCFG[ann] MAXJOB=4 PRIORITY=1".
struct MauiEntry {
  std::string place;
  std::string text;
  std::string name;  ///< This and the attribute are in upper case.
  std::string id;
  std::string attribute;
  std::string value;
};

/// With those of the files that it includes. Old spellings such as SRDAYS[x] become SRCFG[x] DAYS=.
Result<std::vector<MauiEntry>> read_maui_entries(const std::string& path, size_t depth = 0);

/// The items of a value, which colons, commas or blanks part.
std::vector<std::string> maui_list(std::string_view value);

}  // namespace drover::cli::import
