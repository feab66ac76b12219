#include "client/connection/job_names.hpp"

#include "client/connection/local_host.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {

bool is_this_host(std::string_view host) {
  const std::string name = lowercase(cut(host, '.').first);
  return name == "localhost" || name == lowercase(os::host_name()) ||
         lowercase(host) == lowercase(local_host_settings().name);
}

bool is_our_server(std::string_view host) {
  const auto first_label = [](std::string_view name) { return lowercase(cut(name, '.').first); };
  return first_label(host) == first_label(local_host_settings().server_name) ||
         (!local_host_settings().is_shared() && is_this_host(host));
}

Result<JobId> parse_job_name(std::string_view text) {
  const auto [full, destination] =
      cut(trim(text), '@');  // Toil passes on the newline that qsub printed.
  const auto [bare, server] = cut(full, '.');
  const auto [array, index] = cut(bare, '_');
  const bool is_slurms = index && starts_with_digit(array) && parse_integer<MemberIndex>(*index);
  DROVER_TRY(const JobId id,
             parse_job_id(is_slurms ? fmt::format("{}[{}]", array, *index) : std::string(bare)));
  for (const auto& host : {server, destination}) {
    if (host && !is_our_server(*host)) {
      return fail(Fault::unknown_job, "{} is a job of another server; this one is {}", quote(text),
                  local_host_settings().server_name);
    }
  }
  return id;
}

Result<JobRange> parse_job_range(std::string_view text) {
  const auto [number, opened] = cut(trim(text), '[');
  const auto [indexes, rest] = cut(opened.value_or(""), ']');
  if (!rest || indexes.find_first_of("-,:") == std::string_view::npos ||
      indexes.find('%') != std::string_view::npos) {
    return parse_job_name(text).map([](const JobId& id) { return JobRange{id}; });
  }
  DROVER_TRY(const JobId id, parse_job_name(fmt::format("{}{}", number, *rest)));
  DROVER_TRY(ArraySpec array, parse_array(indexes));
  return JobRange{id, std::move(array.indexes)};
}

Result<std::vector<JobId>> parse_job_names(const std::vector<std::string>& texts) {
  std::vector<JobId> ids;
  for (const std::string& text : texts) {
    DROVER_TRY(ids.emplace_back(), parse_job_name(text));
  }
  return ids;
}

}  // namespace drover::frontend
