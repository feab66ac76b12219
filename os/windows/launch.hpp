#pragma once

#include <map>
#include <optional>

#include "os/windows/win32.hpp"

namespace drover::os {

Path own_program();

/// Variables by name, in any letter case.
class Variables {
 public:
  /// Those of the system, with none of any user's.
  static Variables of_system() { return of_user(nullptr); }
  /// With those of a logon whose profile is loaded.
  static Variables of_user(HANDLE token);

  void unset(std::string_view name);
  void set(std::string_view name, std::string value);
  [[nodiscard]] std::string get(std::string_view name) const;
  [[nodiscard]] std::wstring block() const;

 private:
  std::map<std::string, std::pair<std::string, std::string>> by_capitals_;
};

/// The command line from which a program gets exactly these words back.
std::string command_line_of(const std::vector<std::string>& words);

/// Handles are only borrowed.
struct Launch {
  Path program;
  std::string command_line;
  std::optional<Variables> variables;  ///< Absent: this process's.
  std::optional<Path> directory;
  HANDLE input = nullptr;
  HANDLE output = nullptr;
  HANDLE error = nullptr;
  std::vector<HANDLE> inherited;  ///< It gets these and those three, and no others.
  HANDLE token = nullptr;
  HANDLE job = nullptr;  ///< Which it is in before its first instruction.
  std::optional<std::string> desktop;
  bool has_console = false;

  /// For one of Drover's own programs.
  static Launch of_sibling(std::string_view name, std::vector<std::string> arguments);
};

Result<Handle> start(const Launch& what);

bool has_ended(const Handle& process);

/// A Job Object whose processes end when it is closed, or its holder dies.
Result<Handle> make_job(JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {});

}  // namespace drover::os
