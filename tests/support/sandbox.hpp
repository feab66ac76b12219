#pragma once

#include <catch2/catch.hpp>
#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using Catch::Matchers::EndsWith;
using Catch::Matchers::Matches;
using Catch::Matchers::StartsWith;

/// A JSON object with each value as text. A string has no quotes, and any other value is written as
/// JSON.
using Fields = std::map<std::string, std::string>;

Fields parse_object(const std::string& json);
std::vector<Fields> parse_list(const std::string& json);

/// Waits until the condition holds, and returns false if it never does. The time limit is far above
/// what a working program needs.
bool eventually(const std::function<bool()>& condition);

/// Prints the line by which CTest reports a test as skipped.
void skip(const std::string& why);

bool is_alive(pid_t process);

/// A job's id as Torque's commands print it, on a personal cluster.
std::string pbs_id(const std::string& number);

class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const os::Path& path() const { return path_; }

 private:
  os::Path path_;
};

struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

/// A temporary working folder, home and cluster folder, with a shell that has the built programs on
/// its PATH. Every process that was started in it is ended when it is destroyed.
///
/// Jobs can run `await FILE` to wait until the test creates that file in the working folder. The
/// sandbox has a `sendmail` of its own that appends to ../mailbox, so that no mail leaves it.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// Runs a shell command. It may be called from any thread.
  [[nodiscard]] Ran sh(const std::string& command) const;
  /// The trimmed output of a command that must succeed.
  std::string ok(const std::string& command) const;  // NOLINT(*-nodiscard)
  /// The error output of a command that must fail, and print nothing else.
  [[nodiscard]] std::string refused(const std::string& command) const;

  void write(const std::string& name, const std::string& content) const;
  /// Empty if the file is missing.
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] bool exists(const std::string& name) const;
  /// Waits until the file contains this text.
  [[nodiscard]] bool comes_to_hold(const std::string& name, std::string_view text) const;
  /// Waits for a job to write a process id into this file, and returns it.
  [[nodiscard]] pid_t pid_in(const std::string& name) const;

  [[nodiscard]] Fields job(const std::string& id) const;
  [[nodiscard]] std::string state(const std::string& id) const { return job(id).at("state"); }
  /// Waits for the job to end.
  [[nodiscard]] Fields ended(const std::string& id) const;
  [[nodiscard]] bool reaches(const std::string& id, const std::string& wanted) const;

  /// Sends a signal to a daemon, and waits for it to exit.
  void kill(const std::string& daemon, int signal) const;

  [[nodiscard]] std::vector<std::string> environment() const;
  [[nodiscard]] os::Path work() const { return root_.path() / "work"; }
  [[nodiscard]] os::Path home() const { return root_.path() / "home"; }
  [[nodiscard]] os::Path cluster() const { return root_.path() / "cluster"; }

 private:
  TempFolder root_;
};

/// A sandbox whose cluster is up, with 4 cores and 8G.
class Cluster : public Sandbox {
 public:
  explicit Cluster(const std::string& configuration = "");
};

}  // namespace drover::test
