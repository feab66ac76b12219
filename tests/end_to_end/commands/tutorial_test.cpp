#include <fmt/format.h>

#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "tests/support/sandbox.hpp"

// Follows a page of the manual as a reader would. It saves the scripts that the page says to
// save, types the commands in its "console" blocks, and compares what they print with the page.
// The sandbox stands in for the tutorial's first block, which sets PATH and DROVER_DIR.

namespace drover::test {
namespace {

struct TutorialBlock {
  std::string introduction;  ///< The prose since the previous block, on one line.
  std::string language;
  std::string text;
};

struct TutorialCommand {
  std::string typed;
  std::string shown;
};

std::vector<TutorialBlock> code_blocks_of(std::string_view page) {
  constexpr std::string_view kFence = "```";
  std::vector<TutorialBlock> blocks;
  TutorialBlock block;
  bool is_inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (!line.starts_with(kFence)) {
      (is_inside ? block.text : block.introduction).append(line).push_back(is_inside ? '\n' : ' ');
      continue;
    }
    if (is_inside) {
      blocks.push_back(block);
      block = {};
    } else {
      block.language = line.substr(kFence.size());
    }
    is_inside = !is_inside;
  }
  return blocks;
}

std::vector<TutorialCommand> commands_in(std::string_view transcript) {
  std::vector<TutorialCommand> commands;
  for (const std::string_view line : split(transcript, '\n')) {
    if (line.starts_with("$ ")) {
      commands.push_back({std::string(line.substr(2)), ""});
    } else {
      REQUIRE(!commands.empty());
      commands.back().shown.append(line).push_back('\n');
    }
  }
  return commands;
}

/// On the page, "..." stands for any text within a line. Runs of blanks may differ in length,
/// because the width of a table's columns depends on such text.
bool is_as_shown(std::string_view printed, std::string_view shown) {
  std::string pattern(trim(shown));
  pattern = std::regex_replace(pattern, std::regex(R"([.^$|()[\]{}*+?\\])"), R"(\$&)");
  pattern = std::regex_replace(pattern, std::regex(R"((\\\.){3})"), ".+");
  pattern = std::regex_replace(pattern, std::regex(" +"), " +");
  return std::regex_match(std::string(trim(printed)), std::regex(pattern));
}

void type_and_compare(const Sandbox& sandbox, const TutorialCommand& command) {
  Ran ran;
  const auto prints_what_is_shown = [&] {
    ran = sandbox.sh("exec 2>&1; " + command.typed);
    return ran.status == 0 && is_as_shown(ran.out, command.shown);
  };
  // The test types faster than a reader, so it may look before a job has started.
  const bool only_looks =
      command.typed.starts_with("drover jobs") || command.typed.starts_with("drover why");
  const bool agrees = only_looks ? eventually(prints_what_is_shown) : prints_what_is_shown();
  INFO(fmt::format("$ {}\nThe page shows:\n{}\nIt exited with {}, and printed:\n{}", command.typed,
                   command.shown, ran.status, ran.out));
  REQUIRE(agrees);
}

/// Returns how many commands it typed.
int follow(const std::string& name) {
  const Sandbox sandbox;
  const std::string page = sandbox.read(DROVER_TEST_SOURCES "/../docs/users/" + name);
  const std::regex saving("Save this as `([^`]+)`: *$");
  int typed = 0;
  for (const TutorialBlock& block : code_blocks_of(page)) {
    if (std::smatch file; std::regex_search(block.introduction, file, saving)) {
      sandbox.write(file[1].str(), block.text);
    } else if (block.language == "console") {
      for (const TutorialCommand& command : commands_in(block.text)) {
        type_and_compare(sandbox, command);
        ++typed;
      }
    }
  }
  return typed;
}

}  // namespace

// A page that has moved, or whose blocks are marked differently, must not pass unread.
TEST_CASE("the tutorial's commands print what the page shows") {
  CHECK(follow("tutorial.md") >= 30);
}

// Its recipe for conda and modules is run by tests/modules, and that for Python by tests/python.
TEST_CASE("the guide's recipes print what the page shows") { CHECK(follow("guide.md") >= 12); }

}  // namespace drover::test
