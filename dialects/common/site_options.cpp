#include "dialects/common/site_options.hpp"

#include <algorithm>
#include <vector>

#include "core/base/text.hpp"

namespace drover::frontend {

void add_recipients(const Option& option, Mail& mail, Warnings& warnings) {
  const std::string list = replace_all(option.value, ",", " ");
  for (const std::string_view address : words_of(list)) {
    if (!validate_mail_address(address)) {
      warnings.push_back(fmt::format("{}: {} is not an address, so it gets no mail", option.place,
                                     quote(address)));
    } else if (std::ranges::count(mail.to, address) == 0) {
      mail.to.emplace_back(address);
    }
  }
}

void set_process_limit(Command& command, std::string_view name, std::optional<uint64_t> value) {
  std::erase_if(command.limits, [&](const ProcessLimit& old) { return old.name == name; });
  command.limits.push_back({std::string(name), value});
}

std::string host_term(std::string_view host) {
  const bool has_domain = host.find('.') != std::string_view::npos;
  return fmt::format("{}{}", has_domain ? "host=" : "", host);
}

Shebang shebang_of(std::string_view script) {
  if (!script.starts_with("#!")) {
    return {};
  }
  const std::vector<std::string_view> words = words_of(cut(script.substr(2), '\n').first);
  if (words.empty()) {
    return {};
  }
  const auto program =
      words.begin() + (words.size() > 1 && words.front().ends_with("/env") ? 1 : 0);
  return {std::string(*program), join({program + 1, words.end()}, " ")};
}

bool is_shell(std::string_view program) {
  return is_one_of(program.substr(program.rfind('/') + 1), "sh bash dash ksh ksh93 zsh csh tcsh");
}

}  // namespace drover::frontend
