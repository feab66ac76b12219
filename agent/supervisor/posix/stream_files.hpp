#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job/output_plan.hpp"
#include "os/output_file.hpp"

namespace drover {

/// The files of a job's streams, as its supervisor sees them. A supervisor may open no path of the
/// user's, so the job's first process opens them and passes them back over a socket.
class StreamFiles {
 public:
  /// What the first process says of each file.
  struct Note {
    uint64_t begin = 0;
    Stream stream = Stream::output;
    bool is_spooled = false;
    bool is_whole = true;  ///< Whether the job's file will come to hold just what this one does.
    bool is_on_network = false;
  };

  static Result<StreamFiles> create();

  /// Called in the child. If it fails, the supervisor merely knows less about the output.
  void send(const os::OpenOutput& opened, Note note) const;

  /// Call it now and then while the job runs, so that a disk that fills and is then cleared is
  /// noticed. It asks no network file system, since that could block.
  void sample();

  // Ask these once the job has ended, because a network file system may be slow to answer.

  /// Why some of what was written may be missing, if so. Spooled files should be in `kept`.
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
