#include "client/text/local_files.hpp"

#include "os/files.hpp"

namespace drover::cli {
namespace {

bool may_look = true;

}  // namespace

void stop_looking_at_files() { may_look = false; }

bool may_look_at_files() { return may_look; }

std::optional<bool> is_folder_here(const std::string& path) {
  return may_look ? std::optional(os::facts_of(path, true).value_or(os::FileFacts{}).kind ==
                                  os::FileFacts::Kind::folder)
                  : std::nullopt;
}

std::optional<bool> exists_here(const std::string& path) {
  return may_look ? std::optional(os::facts_of(path, true).has_value()) : std::nullopt;
}

}  // namespace drover::cli
