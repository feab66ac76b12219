#include "dialects/condor/language/sources.hpp"

#include <set>
#include <utility>

#include "client/submission/local_files.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/language/arguments.hpp"
#include "os/files.hpp"

namespace drover::frontend::condor {
namespace {

Result<> check_may_look() {
  if (!may_inspect_files()) {
    return fail(Fault::forbidden,
                "a submit file may not read files or run commands here; use 'drover submit'");
  }
  return {};
}

}  // namespace

Result<std::string> read_source(std::string_view source, Bytes limit) {
  DROVER_CHECK(check_may_look());
  if (!source.ends_with('|')) {
    return os::read_file(std::string(source), limit);
  }
  DROVER_TRY(auto command, split_arguments(trim(source.substr(0, source.size() - 1))));
  if (command.empty()) {
    return fail(Fault::invalid, "there is no command before the |");
  }
  return output_of(std::move(command), limit);
}

Result<std::vector<std::string>> find_paths(const std::vector<std::string>& patterns) {
  DROVER_CHECK(check_may_look());
  std::vector<std::string> paths;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    if (paths.size() > limits::kJobsPerSubmission) {
      break;
    }
    for (const std::string& path : os::paths_matching(pattern)) {
      if (seen.insert(path).second) {
        paths.push_back(is_folder_here(path) == true && !path.ends_with('/') ? path + "/" : path);
      }
    }
  }
  return paths;
}

}  // namespace drover::frontend::condor
