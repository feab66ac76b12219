#include "core/model/job/mail.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {

Result<> validate_mail_address(std::string_view address) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._+-@='").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (address.empty() || address.size() > limits::kName.count || address.starts_with('-') ||
      !std::ranges::all_of(address, is_plain)) {
    return fail(Fault::invalid, "{} is not a mail address; write it like ann or ann@example.org",
                quote(address));
  }
  return {};
}

Result<> validate(const Mail& mail) {
  if (mail.to.size() > limits::kRecipients) {
    return fail(Fault::over_limit, "mail may go to {} addresses; use a mailing list",
                limits::kRecipients);
  }
  for (const std::string& address : mail.to) {
    DROVER_CHECK(validate_mail_address(address));
  }
  return {};
}

Result<std::vector<std::string>> parse_recipients(std::string_view list) {
  Mail mail;
  for (const std::string_view address : split(list, ',')) {
    mail.to.emplace_back(trim(address));
  }
  DROVER_CHECK(validate(mail));
  return mail.to;
}

}  // namespace drover
