#pragma once

#include <poll.h>

#include <map>
#include <string>
#include <vector>

#include "agent/pmi/messages.hpp"
#include "core/base/framing.hpp"
#include "os/files.hpp"

namespace drover::pmi {

/// The descriptors with which `drover-pmix` starts.
enum class PmixDescriptor : uint8_t {
  link = 3,  ///< It carries frames: first a PmiLayout, and then Messages in both directions.
  listener,
  first_connection,
};

/// The name by which the tasks know their PMIx server.
inline constexpr const char* kPmixServerName = "drover";

/// A step's PMIx server on this node. Until a task connects, it is only a port. Then it starts
/// `drover-pmix`, which takes the port over, so that a step without MPI never loads libpmix.
class PmixProcess {
 public:
  static Result<PmixProcess> listen(const PmiLayout& layout);
  PmixProcess(PmixProcess&&) = default;
  PmixProcess& operator=(PmixProcess&&) = delete;
  /// Gives the process a moment to remove the tasks' shared memory and session files.
  ~PmixProcess();

  void add_variables(uint32_t task, std::map<std::string, std::string>& variables) const;
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  /// The message is kept until the process runs.
  void send(const Message& message);
  /// Moves what it can without waiting, and returns what the process has sent.
  Result<std::vector<Message>> advance();

 private:
  PmixProcess(const PmiLayout& layout, os::Fd listener);
  Result<> start(const os::Fd& first_connection);

  std::string name_;
  std::string node_;
  std::string address_;
  os::Fd listener_;
  os::Fd link_;
  std::string output_;
  FrameReader frames_{kLargestMessage};
};

}  // namespace drover::pmi
