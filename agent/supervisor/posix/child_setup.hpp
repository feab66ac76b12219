#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/supervisor/posix/program.hpp"
#include "agent/supervisor/posix/vfork.hpp"
#include "os/output_file.hpp"

namespace drover {

/// What the child reports through a pipe when a step before exec fails.
struct SetupFailure {
  enum class Step : uint8_t {
    setup,
    directory,
    input,
    spool_file,
    kept_bound,
    output,
    error,
    limits,
    exec
  } step;
  int error;
};

/// The steps that a child process takes before exec. It is constructed in the supervisor, so that
/// the child has nothing to allocate for the usual job.
class ChildSetup final : public VforkTask {
 public:
  /// A SetupFailure is written to `report`.
  ChildSetup(const Program& program, int report);

  /// Whether run_in_shared_memory() is worth trying.
  [[nodiscard]] bool suits_shared_memory() const;
  /// It gives up, before it commits, unless each output file is a new one.
  void run_in_shared_memory() override;
  [[noreturn]] void run_after_fork();

 private:
  using Step = SetupFailure::Step;

  /// The paths of one stream.
  struct Paths {
    explicit Paths(const std::optional<OutputTarget>& to);
    os::Path file;
    os::Path folder;
    os::Path spool_folder;
  };
  struct NewFile {
    os::Fd file;
    const os::Path* path = nullptr;
    bool is_spooled = false;
  };

  void require(Step step, bool worked) const;
  void enter(bool (*become)(const os::Identity&)) const;
  void connect_descriptors() const;
  void connect_streams() const;
  void redirect(Stream stream, const OutputTarget& to, const Paths& paths) const;
  [[nodiscard]] os::OpenOutput open_spool_file(const OutputTarget& to, const Paths& paths) const;
  [[nodiscard]] static NewFile create(const OutputTarget& to, const Paths& paths);
  void adopt(Stream stream, const OutputTarget& to, const NewFile& created) const;
  [[noreturn]] void execute();

  const Program* program_;
  int report_;
  pid_t supervisor_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  std::string_view search_path_ = "/bin:/usr/bin";
  Paths output_;
  Paths error_;
  std::array<char, 32> own_pid_{};
};

}  // namespace drover
