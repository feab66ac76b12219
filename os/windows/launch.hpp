#pragma once

#include <map>
#include <optional>

#include "os/windows/win32.hpp"

namespace drover::os {

Path own_program();

/// Environment variables. Their names are compared without regard to letter case.
class Variables {
 public:
  /// Returns the system's variables, without those of any user.
  static Variables of_system() { return of_user(nullptr); }
  /// Returns the system's variables and those of a logon whose profile is loaded.
  static Variables of_user(HANDLE token);

  void unset(std::string_view name);
  void set(std::string_view name, std::string value);
  [[nodiscard]] std::string get(std::string_view name) const;
  [[nodiscard]] std::wstring block() const;

 private:
  std::map<std::string, std::pair<std::string, std::string>> by_upper_case_name_;
};

/// Returns a command line that a program will split into exactly these words.
std::string command_line_of(const std::vector<std::string>& words);

/// How to start a process. The caller still owns the handles.
struct Launch {
  Path program;
  std::string command_line;
  std::optional<Variables> variables;  ///< If this is absent, it gets this process's environment.
  std::optional<Path> directory;
  HANDLE input = nullptr;
  HANDLE output = nullptr;
  HANDLE error = nullptr;
  /// It inherits these and the three standard handles, and no others.
  std::vector<HANDLE> inherited;
  HANDLE token = nullptr;
  HANDLE job = nullptr;  ///< The Job Object that it joins before it runs its first instruction.
  std::optional<std::string> desktop;
  bool has_console = false;

  /// Returns the launch of one of Drover's own programs.
  static Launch of_sibling(std::string_view name, std::vector<std::string> arguments);
};

Result<Handle> start(const Launch& what);

bool has_ended(const Handle& process);

/// Makes a Job Object whose processes end when it is closed, or when its holder dies.
Result<Handle> make_job(JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {});

}  // namespace drover::os
