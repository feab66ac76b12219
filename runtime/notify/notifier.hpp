#pragma once

#include <functional>
#include <string>
#include <thread>

#include "config/server/config.hpp"
#include "core/protocol/messages.hpp"
#include "os/files.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Hands the store's notices to drover-scribe, on a thread of its own, so that neither a slow disk
/// nor a slow mail program delays a job.
class Notifier {
 public:
  /// `bell` is an eventfd, rung when there are new notices. All must outlive the herald.
  Notifier(const Reader& reader, const LiveConfig& config, const Welcome& server,
           const os::Fd& bell, std::function<void(const NoticesHandled&)> on_noted);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier();

 private:
  void run();
  /// Returns whether there were any.
  Result<bool> hand_over();
  /// Returns false once the herald is to stop.
  [[nodiscard]] bool rest(int bell, Duration longest) const;

  const Reader* reader_;
  const LiveConfig* config_;
  NoticeBatch heading_;
  const os::Fd* bell_;
  std::function<void(const NoticesHandled&)> on_noted_;
  uint64_t next_notice_ = 0;
  os::Fd stop_;
  std::jthread thread_;
};

}  // namespace drover
