#include "dialects/condor/language/sources.hpp"

#include <algorithm>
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

Result<std::string> Sources::read_anew(std::string_view source, Bytes limit) const {
  if (!source.ends_with('|')) {
    return os::read_file(folder_ / std::string(source), limit);
  }
  DROVER_TRY(auto command, split_arguments(trim(source.substr(0, source.size() - 1))));
  if (command.empty()) {
    return fail(Fault::invalid, "there is no command before the |");
  }
  return output_of(std::move(command), folder_.empty() ? os::Path(".") : folder_, limit);
}

Result<std::string> Sources::read(std::string_view source, Bytes limit) {
  DROVER_CHECK(check_may_look());
  if (!remembers_) {
    return read_anew(source, limit);
  }
  const std::pair<std::string, std::string> key(folder_.native(), source);
  auto known = texts_.find(key);
  if (known == texts_.end()) {
    DROVER_TRY(std::string text, read_anew(source, limit));
    text.shrink_to_fit();
    known = texts_.emplace(key, std::move(text)).first;
  }
  searches_ += source.ends_with('|') ? 1 : 0;
  bytes_read_.count += known->second.size();
  return known->second;
}

bool Sources::is_missing(const std::string& path) {
  const bool is_absent = exists_here(os::Path(folder_ / path).native()) == false;
  searches_ += is_absent ? 1 : 0;
  return is_absent;
}

Result<std::vector<std::string>> Sources::find_paths(const std::vector<std::string>& patterns) {
  DROVER_CHECK(check_may_look());
  ++searches_;
  std::vector<std::string> paths;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    if (paths.size() > limits::kJobsPerSubmission) {
      break;
    }
    const std::string whole = os::Path(folder_ / pattern).native();
    for (const std::string& path : os::paths_matching(whole)) {
      if (seen.insert(path).second) {
        const bool needs_slash = is_folder_here(path) == true && !path.ends_with('/');
        const size_t start = std::min(whole.size() - pattern.size(), path.size());
        paths.push_back(path.substr(start) + (needs_slash ? "/" : ""));
      }
    }
  }
  return paths;
}

}  // namespace drover::frontend::condor
