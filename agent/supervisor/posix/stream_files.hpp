#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job/output_plan.hpp"
#include "os/output_file.hpp"

namespace drover {

/// Gives a supervisor the files that a job's output goes to, so that it can check them. A
/// supervisor runs as root and must not open a user's paths. So the job's first process opens the
/// files, and passes their descriptors back over a socket.
class StreamFiles {
 public:
  /// What the first process sends along with each file.
  struct Note {
    uint64_t begin = 0;
    Stream stream = Stream::output;
    bool is_spooled = false;
    /// Whether the job's final output file will hold exactly what this file holds.
    bool is_whole = true;
    bool is_on_network = false;
  };

  static Result<StreamFiles> create();

  /// The child calls this, with the parts of an os::OpenOutput. It allocates nothing. If it fails,
  /// the supervisor merely knows less about the output.
  void send(const os::Fd& file, const os::Path& path, const os::Fd& share, Note note) const;

  /// Call it at intervals while the job runs, so that a disk that fills and is then cleared is
  /// noticed. It skips network file systems, because asking one could block.
  void sample();

  // Call these only once the job has ended, because a network file system may be slow to answer.

  /// If some of the output may be missing, returns why. Spooled files are expected to be in `kept`.
  std::optional<std::string> loss(const os::Path& kept);
  WrittenOutput fingerprints();

 private:
  struct File {
    Note note;
    os::Fd readable;
    os::Fd share;
    bool has_been_full = false;
  };

  StreamFiles(os::Fd sender, os::Fd receiver)
      : sender_(std::move(sender)), receiver_(std::move(receiver)) {}
  std::vector<File>& files();

  os::Fd sender_;
  os::Fd receiver_;
  std::vector<File> files_;
};

}  // namespace drover
