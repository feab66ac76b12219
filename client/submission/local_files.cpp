#include "client/submission/local_files.hpp"

#include <filesystem>

#include "os/files.hpp"

namespace drover::frontend {
namespace {

bool may_inspect = true;

}  // namespace

void forbid_inspecting_files() { may_inspect = false; }

bool may_inspect_files() { return may_inspect; }

std::optional<bool> is_folder_here(const std::string& path) {
  return may_inspect ? std::optional(os::facts_of(path, true).value_or(os::FileFacts{}).kind ==
                                     os::FileFacts::Kind::folder)
                     : std::nullopt;
}

std::optional<bool> exists_here(const std::string& path) {
  return may_inspect ? std::optional(os::facts_of(path, true).has_value()) : std::nullopt;
}

std::string PathResolver::with_real_folder(const std::string& pattern) {
  const size_t end_of_folder = pattern.rfind('/', pattern.find('{')) + 1;
  const auto [known, is_new] = folders_.try_emplace(pattern.substr(0, end_of_folder));
  if (is_new && end_of_folder > 0) {
    const os::Path folder = known->first;
    std::error_code error;
    const os::Path real =
        may_inspect ? os::Path(std::filesystem::weakly_canonical(folder, error)) : folder;
    known->second = os::Path(((error ? folder : real) / "").lexically_normal()).native();
  }
  const std::string rest = pattern.substr(end_of_folder);
  return known->second + (rest.find('/') == std::string::npos
                              ? rest
                              : std::string(os::Path(os::Path(rest).lexically_normal()).native()));
}

std::string PathResolver::real_file(const std::string& pattern) {
  constexpr int kMostLinks = 40;  // The kernel's own limit, which also ends a loop of links.
  std::string path = with_real_folder(pattern);
  for (int links = 0; may_inspect && links < kMostLinks; ++links) {
    if (os::facts_of(path, false).value_or(os::FileFacts{}).kind != os::FileFacts::Kind::link) {
      break;
    }
    std::error_code error;
    const os::Path target = std::filesystem::read_symlink(os::Path(path), error);
    if (error) {
      break;
    }
    path = with_real_folder(os::Path(os::Path(path).parent_path() / target).native());
  }
  return path;
}

}  // namespace drover::frontend
