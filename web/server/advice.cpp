#include "web/server/advice.hpp"

#include <algorithm>
#include <array>
#include <regex>
#include <utility>

#include "client/options/job_options.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::web {

std::string in_api_terms(std::string message) {
  static const std::array<std::pair<std::regex, const char*>, 9> kOperations = {
      {{std::regex("'drover (nodes|queues|status|reservations|fairshare|config)'"), "GET /$1"},
       {std::regex("'drover jobs --all'"), "GET /jobs?all=true"},
       {std::regex("'drover jobs'"), "GET /jobs"},
       {std::regex("'drover balance'"), "GET /budgets"},
       {std::regex("'drover server list'"), "GET /servers"},
       {std::regex(R"('drover why ([\d\[\]]{1,40})')"), "GET /jobs/$1/why"},
       {std::regex(R"('drover (release|hold|cancel|requeue|retry|resubmit) ([\d\[\]]{1,40})')"),
        "POST /jobs/$2/$1"},
       {std::regex(R"('drover (resume|drain|abandon) ([\w.-]{1,64})')"), "POST /nodes/$2/$1"},
       {std::regex("'drover submit --help'"), "/openapi.json"}}};
  for (const auto& [command, operation] : kOperations) {
    message = std::regex_replace(message, command, operation);
  }
  // An option in a script's directive stays as its author wrote it.
  if (message.find("line ") != std::string::npos || message.starts_with("script:")) {
    return message;
  }
  std::string result;
  for (const std::string_view word : split(message, ' ')) {
    const std::string_view name =
        word.starts_with("--") ? word.substr(2, word.find_first_of(",;:.=", 2) - 2) : "";
    const bool is_key =
        !name.empty() && std::ranges::count(job_options(), name, &JobOption::name) > 0;
    result +=
        is_key ? replace_all(name, "-", "_") + std::string(word.substr(2 + name.size())) : word;
    result += ' ';
  }
  result.pop_back();
  return result;
}

}  // namespace drover::frontend::web
