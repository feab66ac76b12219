#include "os/posix/container_command.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover {

Container filled(Container container, const Placeholders& values) {
  container.image = fill_template(container.image, values);
  container.directory = fill_template(container.directory, values);
  for (std::string& mount : container.mounts) {
    mount = fill_template(mount, values);
  }
  return container;
}

std::vector<std::string> container_command(const Container& container) {
  std::vector<std::string> words = {os::sibling_program("drover-courier"), "contain"};
  for (const std::string& mount : container.mounts) {
    words.push_back("--mount=" + mount);
  }
  for (const auto& [is_wanted, word] :
       {std::pair(!container.directory.empty(), "--directory=" + container.directory),
        {container.uses_entry_point, "--entry-point"},
        {container.hides_home, "--no-home"}}) {
    if (is_wanted) {
      words.push_back(word);
    }
  }
  words.push_back(container.image);
  return words;
}

Result<Container> read_container_command(std::span<const std::string>& words) {
  Container container;
  for (; !words.empty() && words.front().starts_with("--"); words = words.subspan(1)) {
    const auto [name, value] = cut(words.front(), '=');
    if (name == "--mount") {
      container.mounts.emplace_back(value.value_or(""));
    }
    container.directory = name == "--directory" ? value.value_or("") : container.directory;
    container.uses_entry_point = container.uses_entry_point || name == "--entry-point";
    container.hides_home = container.hides_home || name == "--no-home";
  }
  if (!words.empty()) {
    container.image = words.front();
    words = words.subspan(1);
  }
  return validate(container).map([&] { return container; });
}

std::vector<std::string> in_container(std::vector<std::string> command,
                                      const std::optional<Container>& container) {
  std::vector<std::string> words =
      container ? container_command(*container) : std::vector<std::string>{};
  if (const auto own =
          container ? std::nullopt : os::variable(std::string(kContainerCommand).c_str())) {
    std::ranges::transform(split(*own, '\n'), std::back_inserter(words),
                           [](std::string_view word) { return std::string(word); });
    std::erase(words, "--entry-point");  // That is only for the job's own program.
  }
  std::ranges::move(command, std::back_inserter(words));
  return words;
}

}  // namespace drover
