#pragma once

#include <functional>
#include <string>
#include <thread>

#include "config/server/config.hpp"
#include "core/protocol/messages/messages.hpp"
#include "os/files.hpp"
#include "runtime/replication/replica.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Hands the store's notices to drover-scribe, on a thread of its own, so that neither a slow disk
/// nor a slow mail program delays a job.
class Notifier {
 public:
  /// `notice_event` is an eventfd that is signalled when there are new notices. The arguments that
  /// are passed by reference must outlive the notifier. `replica` is null without etcd.
  Notifier(const Reader& reader, const LiveConfig& config, const Welcome& server,
           const os::Fd& notice_event, std::function<void(const NoticesHandled&)> on_handled,
           replication::Replica* replica);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier();

 private:
  void run();
  /// Gives the next batch of notices to drover-scribe. Returns whether there were any.
  Result<bool> run_scribe();
  /// Gives the standbys what drover-scribe has written, and how far it has come.
  Result<> share(const os::Fd& output, const std::optional<std::string>& accounting_folder);
  /// Waits for the event, or for `longest`. Returns false once the notifier is to stop.
  [[nodiscard]] bool wait(int notice_event, Duration longest) const;

  const Reader* reader_;
  const LiveConfig* config_;
  NoticeBatch empty_batch_;
  const os::Fd* notice_event_;
  std::function<void(const NoticesHandled&)> on_handled_;
  replication::Replica* replica_;
  bool has_more_mail_ = false;
  uint64_t next_notice_ = 0;
  os::Fd stop_;
  std::jthread thread_;
};

}  // namespace drover
