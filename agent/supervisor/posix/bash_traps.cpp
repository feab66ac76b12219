#include "agent/supervisor/posix/bash_traps.hpp"

#include <fcntl.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "os/files.hpp"

namespace drover {
namespace {

constexpr std::string_view kTable = "trap_list";

/// Reads up to `count` items. The total size is bounded, because a user may have made the file.
template <class Item>
std::vector<Item> items_at(const os::Fd& file, uint64_t offset, uint64_t count) {
  constexpr uint64_t kMostItems = mebibytes(1).count / sizeof(Item);
  const std::string bytes =
      os::read_at(file, offset, std::min(count, kMostItems) * sizeof(Item)).value_or("");
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::copy_n(bytes.begin(), items.size() * sizeof(Item), reinterpret_cast<char*>(items.data()));
  return items;
}

/// Returns the distance from the program's entry point to bash's table of traps.
std::optional<uintptr_t> find_table(const os::Fd& program) {
  const auto headers = items_at<ElfW(Ehdr)>(program, 0, 1);
  if (headers.empty()) {
    return std::nullopt;
  }
  const auto sections = items_at<ElfW(Shdr)>(program, headers[0].e_shoff, headers[0].e_shnum);
  const auto symbols = std::ranges::find(sections, ElfW(Word){SHT_DYNSYM}, &ElfW(Shdr)::sh_type);
  if (symbols == sections.end() || symbols->sh_link >= sections.size()) {
    return std::nullopt;
  }
  const auto& strings = sections[symbols->sh_link];
  std::vector<char> names = items_at<char>(program, strings.sh_offset, strings.sh_size);
  names.push_back('\0');
  for (const auto& symbol :
       items_at<ElfW(Sym)>(program, symbols->sh_offset, symbols->sh_size / sizeof(ElfW(Sym)))) {
    if (symbol.st_name < names.size() && &names[symbol.st_name] == kTable) {
      return symbol.st_value - headers[0].e_entry;
    }
  }
  return std::nullopt;
}

std::optional<uintptr_t> entry_point(const os::Path& process) {
  constexpr size_t kMostEntries = 128;
  for (const auto& [type, value] : items_at<std::array<uintptr_t, 2>>(
           os::try_open(process / "auxv", O_RDONLY), 0, kMostEntries)) {
    if (type == AT_ENTRY) {
      return value;
    }
  }
  return std::nullopt;
}

/// Returns nothing if the process is not a bash, or cannot be read.
std::optional<bool> has_trap(pid_t pid, int signal) {
  const os::Path process = fmt::format("/proc/{}", pid);
  std::error_code gone;
  if (!std::filesystem::read_symlink(process / "exe", gone)
           .filename()
           .native()
           .starts_with("bash")) {
    return std::nullopt;
  }
  const auto distance = find_table(os::try_open(process / "exe", O_RDONLY));
  const auto entry = entry_point(process);
  if (!distance || !entry) {
    return std::nullopt;
  }
  // The table has a pointer to each trap's command, and null for a signal that has none.
  const auto commands = items_at<uintptr_t>(
      os::try_open(process / "mem", O_RDONLY),
      *entry + *distance + (static_cast<size_t>(signal) * sizeof(uintptr_t)), 1);
  return commands.empty() ? std::nullopt : std::optional(commands[0] != 0);
}

bool catches(const ProcessFacts& process, int signal) {
  return ((process.caught_signals >> static_cast<unsigned>(signal - 1)) & 1U) != 0;
}

}  // namespace

bool handles(const ProcessFacts& process, int signal) {
  const bool may_catch_all = catches(process, SIGSYS) && catches(process, SIGVTALRM);
  return catches(process, signal) &&
         (!may_catch_all || has_trap(process.pid, signal).value_or(true));
}

bool send_to_handlers(const std::vector<ProcessFacts>& processes, int signal) {
  bool has_handler = false;
  for (const ProcessFacts& process : processes) {
    if (handles(process, signal)) {
      ::kill(process.pid, signal);
      has_handler = true;
    }
  }
  return has_handler;
}

}  // namespace drover
