#include "cli/local_files.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace drover::cli {
namespace {

bool may_look = true;

}  // namespace

void stop_looking_at_files() { may_look = false; }

std::optional<bool> is_folder_here(const std::string& path) {
  struct stat facts{};
  return may_look ? std::optional(::stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode))
                  : std::nullopt;
}

std::optional<bool> exists_here(const std::string& path) {
  return may_look ? std::optional(::access(path.c_str(), F_OK) == 0) : std::nullopt;
}

}  // namespace drover::cli
