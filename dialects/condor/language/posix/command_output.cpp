#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/language/sources.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::frontend::condor {

Result<std::string> output_of(std::vector<std::string> command, const os::Path& folder,
                              Bytes limit) {
  const std::string name = command.front();
  std::error_code error;
  const std::optional<os::Path> program =
      name.find('/') == std::string::npos
          ? os::find_program(name, os::variable("PATH").value_or("") + ":" +
                                       os::Path(std::filesystem::absolute(folder, error)).native())
          : os::Path(name);
  if (!program) {
    return fail(Fault::invalid, "there is no program {} on the PATH", quote(name));
  }
  command.front() = program->native();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return os::failure("run", name);
  }
  const os::Fd reader(ends[0]);
  os::Fd writer(ends[1]);
  DROVER_TRY(const pid_t child, os::spawn({.arguments = std::move(command),
                                           .descriptors = {-1, writer.get(), STDERR_FILENO},
                                           .directory = folder}));
  writer = os::Fd();
  Result<std::string> output = os::read_all(reader.get(), "the output of " + quote(name), limit);
  if (!output) {
    ::kill(-child, SIGKILL);
  }
  if (const std::optional<int> code = os::reap(child, true); output && code != 0) {
    return fail(Fault::invalid, "{} exited with {}, so its output may not be whole", quote(name),
                code.value_or(1));
  }
  return output;
}

}  // namespace drover::frontend::condor
