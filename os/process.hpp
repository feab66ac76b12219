#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/files.hpp"

// Windows has sibling_program(), c_strings() and own_environment(). In place of the rest it has
// os/windows/launch.hpp.
namespace drover::os {

/// A program that is installed beside the running one.
Path sibling_program(std::string_view name);

/// The first program of that name in a list of folders such as PATH. A path stands for itself.
std::optional<Path> find_program(const std::string& name, std::string_view folders);

/// The null-terminated list that exec wants. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

struct Spawn {
  std::vector<std::string> arguments;
  /// Become the program's descriptors 0, 1, 2 and so on; -1 stands for /dev/null. It gets no
  /// others.
  std::vector<int> descriptors;
  std::optional<std::vector<std::string>> environment;  ///< Absent: this process's.
  Path directory = "/";
  /// Becomes the controlling terminal, and each descriptor that is given as -1.
  std::optional<Path> terminal;
};

/// Starts a program in a session of its own, with every signal at its default.
Result<pid_t> spawn(const Spawn& what);

/// The exit code of a child, or 128 + the signal that ended it. Without `block`, nothing if it
/// runs.
std::optional<int> reap(pid_t child, bool block);

/// As reap(), but it kills the child and gives nothing once `patience` is over or `stop` is
/// readable.
std::optional<int> reap_within(pid_t child, Duration patience, int stop = -1);
/// A child that has ended, with its exit code as reap() gives it.
std::optional<std::pair<pid_t, int>> reap_any();

/// This process's variables, as NAME=value.
std::vector<std::string> own_environment();

/// Sends a signal to any process and waits for it to end. Returns whether it did in time.
bool signal_and_await(pid_t process, int signal, Duration patience);

/// Blocks these signals, and makes the descriptor readable when one comes. Call before any thread
/// starts, since threads inherit the block.
Fd signal_descriptor(std::initializer_list<int> signals);

/// The next signal that has come to such a descriptor.
std::optional<int> next_signal(const Fd& signals);

/// Allows this process as many descriptors as it may have. Returns the limit that it started with.
uint64_t raise_open_file_limit();

/// Sets up a daemon: private files, as many descriptors as allowed, and no death by SIGPIPE. The
/// result becomes readable when it is told to stop.
Fd become_daemon();

}  // namespace drover::os
