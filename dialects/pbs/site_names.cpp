#include "dialects/pbs/site_names.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "client/connection/job_names.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {

Result<> set_queue(const Option& option, JobSpec& spec, Warnings& warnings) {
  const auto [queue, server] = cut(option.value, '@');
  spec.queue = queue;
  if (!server || is_our_server(*server)) {
    return {};
  }
  if (!is_directive(option.place)) {
    return unsupported("the server " + quote(*server));
  }
  warnings.push_back(fmt::format("{}: the job goes to this cluster, not to the server {}",
                                 option.place, quote(*server)));
  return {};
}

Result<> set_recipients(const Option& option, Mail& mail, Warnings& warnings) {
  const Result<std::vector<std::string>> all = parse_recipients(option.value);
  if (all || !is_directive(option.place) || all.error().fault == Fault::over_limit) {
    return all.map([&](const auto& to) { mail.to = to; });
  }
  // Scripts that are passed around often hold a stand-in for an address, which stops no job.
  mail.to.clear();
  for (const std::string_view address : split(option.value, ',')) {
    if (validate_mail_address(trim(address))) {
      mail.to.emplace_back(trim(address));
    }
  }
  warnings.push_back(
      fmt::format("{}: an address is left out, because {}", option.place, all.error().message));
  return {};
}

Result<> check_user(const Option& option, const Submitter& submitter, Warnings& warnings) {
  if (std::ranges::all_of(split(option.value, ','), [&](std::string_view entry) {
        return cut(entry, '@').first == submitter.account.name;
      })) {
    return {};
  }
  if (!is_directive(option.place)) {
    return unsupported("running as another user");
  }
  warnings.push_back(
      fmt::format("{}: the job runs as you, not as {}", option.place, quote(option.value)));
  return {};
}

Result<std::string> parse_directory(const Option& option, const Submitter& submitter,
                                    Warnings& warnings) {
  Result<std::string> folder = submitter.existing_folder(option.value);
  if (folder || !is_directive(option.place)) {
    return folder;
  }
  if (option.value.starts_with('~') || option.value.find('$') != std::string::npos) {
    return fail(Fault::invalid, "{} is not expanded in a directive; write the path out",
                quote(option.value));
  }
  // The directory may exist only on the nodes, or be made by a job that this one waits for.
  const std::string path = (submitter.directory / option.value).native();
  warnings.push_back(
      fmt::format("{}: the directory {} does not exist; create it before the job starts",
                  option.place, quote(path)));
  return literal_template(path);
}

}  // namespace drover::frontend::pbs
