#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "os/files.hpp"

// Starts and waits for processes. Windows has only sibling_program(), c_strings() and
// own_environment() from here, and uses os/windows/launch.hpp for the rest.
namespace drover::os {

/// Returns the path of a program that is installed beside the running one.
Path sibling_program(std::string_view name);

/// Returns the first program of that name in a list of folders such as PATH. An absolute path is
/// taken as it is.
std::optional<Path> find_program(const std::string& name, std::string_view folders);

/// Returns the null-terminated list that exec needs. It points into `strings`.
std::vector<char*> c_strings(std::span<const std::string> strings);

struct Spawn {
  std::vector<std::string> arguments;
  /// These become the program's descriptors 0, 1, 2 and so on, and it inherits no others. A -1
  /// stands for /dev/null.
  std::vector<int> descriptors;
  /// If this is absent, the program gets this process's environment.
  std::optional<std::vector<std::string>> environment;
  Path directory = "/";
  /// This becomes the controlling terminal, and replaces /dev/null for the descriptors that are -1.
  std::optional<Path> terminal;
};

/// Starts a program in a session of its own, with every signal at its default.
Result<pid_t> spawn(const Spawn& what);

/// Returns a child's exit code, or 128 plus the signal that ended it. Without `block`, it returns
/// nothing if the child is still running.
std::optional<int> reap(pid_t child, bool block);

/// Like reap(), but if `timeout` passes or `stop` becomes readable first, it kills the child's
/// process group and returns nothing.
std::optional<int> reap_within(pid_t child, Duration timeout, int stop = -1);
/// Returns any child that has ended, with its exit code as reap() gives it. It does not wait.
std::optional<std::pair<pid_t, int>> reap_any();

/// Returns this process's environment variables, each as NAME=value.
std::vector<std::string> own_environment();

/// Sends a signal to any process and waits for it to end. Returns whether it did in time.
bool signal_and_await(pid_t process, int signal, Duration timeout);

/// Blocks these signals, and returns a descriptor that becomes readable when one arrives. Call it
/// before any thread starts, so that all threads inherit the block.
Fd signal_descriptor(std::initializer_list<int> signals);

/// Returns the next signal that has arrived at a descriptor from signal_descriptor().
std::optional<int> next_signal(const Fd& signals);

/// Raises this process's limit on open files to the hard limit. Returns the limit that the process
/// started with.
uint64_t raise_open_file_limit();

/// Prepares a daemon: its new files are private, it may open as many files as allowed, and it
/// ignores SIGPIPE. The result becomes readable when the daemon is told to stop.
Fd become_daemon();

}  // namespace drover::os
