#include "agent/node/windows/probe.hpp"

#include <thread>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"

// This header must come after windows.h.
#include <shlobj.h>

namespace drover {
namespace {

using namespace std::chrono_literals;

int say(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  return 0;
}

int echo(std::span<const std::string> words) {
  for (const std::string& word : words) {
    say("[" + word + "]");
  }
  return say("[" + os::variable("PROBE").value_or("") + "]\n");
}

int tell_rights() {
  const char* of_a_user = ::IsUserAnAdmin() != 0 ? "administrator" : "ordinary";
  return say(os::user_of(os::own_token().get()) == os::kSystemSid ? "system" : of_a_user);
}

/// Setting a file's length needs the same right as writing anywhere in it, so it tests that right.
int try_output() {
  return say(::SetEndOfFile(::GetStdHandle(STD_OUTPUT_HANDLE)) != 0 ? "writable" : "append-only");
}

int try_profile() {
  const std::wstring keys = os::wide(os::user_of(os::own_token().get()) + R"(\Software)");
  const bool is_fresh = ::RegGetValueW(HKEY_USERS, keys.c_str(), L"DroverProbe", RRF_RT_ANY,
                                       nullptr, nullptr, nullptr) != ERROR_SUCCESS;
  if (::RegSetKeyValueW(HKEY_USERS, keys.c_str(), L"DroverProbe", REG_NONE, nullptr, 0) !=
          ERROR_SUCCESS ||
      !os::facts_of(os::variable("APPDATA").value_or(""), true)) {
    return say("missing");
  }
  return say(is_fresh ? "fresh" : "used");
}

int touch(const os::Path& path) {
  const os::Handle opened(::CreateFileW(
      path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
      OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  const char* if_not = ::GetLastError() == ERROR_ACCESS_DENIED ? "closed" : "missing";
  return say(opened ? "open" : if_not);
}

int hog(uint64_t size) {
  const std::string memory(mebibytes(size).count, 'x');
  int64_t found = 0;
  for (const auto end = os::steady_now() + 3s; os::steady_now() < end;) {
    found += std::ranges::count(memory, 'y');
  }
  return static_cast<int>(found);
}

int grow(const std::string& verb, const std::string& file) {
  if (verb != "leaf" && !os::start(os::Launch::of_sibling(
                            "drover-agent", {"probe", verb == "tree" ? "branch" : "leaf", file}))) {
    return 1;
  }
  for (; verb != "branch"; std::this_thread::sleep_for(100ms)) {
    if (verb == "leaf") {
      (void)os::write_all(os::try_open(file, O_WRONLY | O_CREAT | O_APPEND).get(), file, ".");
    }
  }
  return 0;
}

}  // namespace

int probe(std::span<const std::string> words) {
  const std::string verb = words.empty() ? "" : words.front();
  const std::string word = words.size() < 2 ? "" : words[1];
  if (verb == "echo") {
    return echo(words.subspan(1));
  }
  if (verb == "exit") {
    return static_cast<int>(parse_integer<uint32_t>(word, 16).value_or(1));
  }
  if (verb == "rights") {
    return tell_rights();
  }
  if (verb == "account") {
    return say(os::user_of(os::own_token().get()));
  }
  if (verb == "output") {
    return try_output();
  }
  if (verb == "profile") {
    return try_profile();
  }
  if (verb == "touch") {
    return touch(word);
  }
  if (verb == "hog") {
    return hog(parse_integer<uint64_t>(word).value_or(1));
  }
  if (verb == "nudge") {
    ::mouse_event(MOUSEEVENTF_MOVE, 1, 1, 0, 0);
    return 0;
  }
  return is_one_of(verb, "tree branch leaf")
             ? grow(verb, std::filesystem::absolute(os::Path(word)).string())
             : 2;
}

}  // namespace drover
