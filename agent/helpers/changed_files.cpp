#include "agent/helpers/changed_files.hpp"

#include <fcntl.h>

#include <filesystem>
#include <map>
#include <string_view>
#include <system_error>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// Returns the name of each file beside `place`, with a line that changes whenever the file does.
Result<std::map<std::string, std::string>> describe_files_beside(const os::Path& place) {
  std::map<std::string, std::string> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(place.parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = os::Path(entry->path().filename()).native();
    if (std::error_code ignored;
        entry->is_regular_file(ignored) && entry->path().filename() != place.filename()) {
      files[name] =
          fmt::format("{} {} {}", entry->last_write_time(ignored).time_since_epoch().count(),
                      entry->file_size(ignored), printable(name));
    }
  }
  if (error) {
    return os::failure("list", "the job's directory", error.value());
  }
  return files;
}

}  // namespace

Result<> list_given_files(const os::Path& place) {
  const os::AsJob rights;
  DROVER_TRY(const auto files, describe_files_beside(place));
  std::string text;
  for (const auto& [name, line] : files) {
    text += line + "\n";
  }
  DROVER_TRY(const os::Fd list, os::open(place, O_WRONLY | O_CREAT | O_TRUNC));
  return os::write_all(list.get(), place.native(), text);
}

Result<> gather_changed_files(const os::Path& place, const std::set<std::string>& others) {
  const os::AsJob rights;
  // If the job has removed the list, every file counts as changed.
  const std::string text = os::read_file(place, limits::kJobsFile).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::set<std::string_view> given(lines.begin(), lines.end());
  DROVER_TRY(const auto files, describe_files_beside(place));
  std::error_code error;
  std::filesystem::remove(place, error);
  DROVER_CHECK(os::make_private_folder(place));
  for (const auto& [name, line] : files) {
    const os::Path path = place.parent_path() / name;
    if (given.contains(line) || given.contains("- " + name) || others.contains(path.native())) {
      continue;
    }
    // A symbolic link would mean nothing on the submit host, so its target is taken.
    const std::filesystem::path target = std::filesystem::canonical(path, error);
    if (std::filesystem::create_hard_link(target, place / name, error); error) {
      std::filesystem::copy_file(path, place / name, error);
    }
    if (error) {
      return os::failure("collect", name, error.value());
    }
  }
  return {};
}

}  // namespace drover::frontend
